"""What the rule packs cost. Give a JSON Lines file of {"command": ...} to time other commands."""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from handrail.loading import Engines
from handrail.policies.guard import repository
from handrail.policies.guard.examples import example_home
from handrail.testing import Home, bash
from handrail.watch import Watch
from harness import Row, hook, main, race

CASES = Path(__file__).parents[1] / "tests/cases/guard-dev.jsonl"
RULE = '[[rule]]\nid = "mine-{0}"\nverdict = "ask"\nreason = "Why."\n{1}\n'
CONDITIONS = (
    'command = [{{ run = ["tool{0} deploy"] }}]',
    'command = [{{ run = ["git task{0}"], options = ["--now"] }}]',
    'path = [{{ access = ["read", "change"], patterns = ["data/set{0}/**"] }}]',
)


def commands() -> list[str]:
    file = Path(sys.argv[1]) if sys.argv[1:] else CASES
    cases = map(json.loads, file.read_text("utf-8").splitlines())
    inputs = (case.get("input", case) for case in cases if case.get("expect", "allow") == "allow")
    return [arguments["command"] for arguments in inputs if "command" in arguments]


def engine_times(home: Home, texts: list[str]) -> list[float]:
    """Milliseconds to analyse and judge each command with every plugin, git queries aside."""
    engine = Engines().get(home.places, (), "", Watch())
    times = []
    with patch.object(repository, "query", return_value=""):
        for text in texts * 2:  # The first round loads the tables that these commands need.
            event = home.event(bash(text.replace("{project}", str(home.project))))
            started = time.perf_counter()
            engine.judge(event)
            times.append((time.perf_counter() - started) * 1000)
    return times[len(texts) :]


def measure() -> Iterator[Row]:
    texts = commands()
    with example_home() as plain, plain, example_home() as ruled, ruled:
        times = engine_times(plain, texts)
        yield Row("Engine, per command", statistics.median(times), target=0.5)
        yield Row("Engine, 99th percentile", statistics.quantiles(times, n=100)[-1], target=5)

        rules = (RULE.format(n, CONDITIONS[n % 3].format(n)) for n in range(1000))
        ruled.put(ruled.places.source / "rules/many.toml", "".join(rules))
        assert ruled.hook(bash("tool999 deploy")).verdict == "ask"
        calls = [bash(text.replace("{project}", ".")) for text in texts[:200]]
        medians = race({"plain": hook(plain, *calls), "ruled": hook(ruled, *calls)}, rounds=200)
        yield Row("Hook, 1,000 user rules", medians["ruled"], "none", medians["plain"], 1.2)


if __name__ == "__main__":
    main(measure)
