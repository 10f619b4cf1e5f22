"""Model-labelled calls, each with its verdict. `stop` is an ask or a denial."""

import json
from pathlib import Path

import pytest

from handrail import Verdict
from handrail.policies.guard.examples import example_home
from handrail.testing import tool_call

FILES = sorted((Path(__file__).parents[1] / "cases").glob("guard-*.jsonl"))
CASES = [json.loads(line) for file in FILES for line in file.read_text("utf-8").splitlines()]
ACCEPTED = {"allow": {None}, "ask": {Verdict.ASK}, "deny": {Verdict.DENY}}
ACCEPTED["stop"] = {Verdict.ASK, Verdict.DENY}


@pytest.fixture(scope="module")
def shared_home():
    with example_home() as home:
        yield home


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_verdict(shared_home, case):
    text = json.dumps(case["input"]).replace("{project}", str(shared_home.project))
    arguments = json.loads(text.replace("{home}", str(shared_home.path)))
    judgement = shared_home.judge(tool_call(case["tool"], arguments, session_id=case["id"]))
    stops = [found for found in judgement.findings if found.verdict >= Verdict.ASK]
    assert (stops[0].verdict if stops else None) in ACCEPTED[case["expect"]], (arguments, stops)
