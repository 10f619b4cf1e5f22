"""`handrail check`."""

import json
import os
import sys
from pathlib import Path

import click

from handrail.engine import Judgement, strictest_first
from handrail.findings import Finding, Verdict
from handrail.hosts.payloads import Caller, to_event
from handrail.loading import Engines, project_folders
from handrail.masking import excerpt
from handrail.outcome import failure_finding
from handrail.places import HOSTS, Host, Places
from handrail.resident.isolated import isolated
from handrail.watch import Watch
from handrail.wording import clean

_COLOURS = {"deny": "red", "ask": "yellow", "pass": "green"}


@click.command("check")
@click.argument("text", metavar="COMMAND")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--host", type=click.Choice(HOSTS), default="claude", show_default=True)
@click.option(
    "--cwd",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that the command would run in.",
)
def command(text: str, as_json: bool, host: Host, cwd: Path) -> None:
    """Judge one shell command by the source tree's policy, without running it.

    Quote COMMAND, or give - to read it from standard input. Exits with 0 for no objection,
    1 for ask or deny, and 2 for misuse.
    """
    text = sys.stdin.buffer.read().decode(errors="replace") if text == "-" else text
    if not text.strip():
        raise click.UsageError("COMMAND is empty.")
    caller = Caller(host, os.path.abspath(cwd), dict(os.environ), Places.from_env())
    judgement = isolated(lambda watch: _judge(text, caller, watch))
    findings = judgement.findings
    if blocking := [failure for failure in judgement.failures if not failure.advisory]:
        findings = strictest_first((*findings, failure_finding(blocking)))
    for failure in judgement.failures:
        if failure.advisory:
            click.echo(clean(failure.message), err=True)
    stopped = bool(findings) and findings[0].verdict >= Verdict.ASK
    rows = [_row(finding) for finding in findings]
    if as_json:
        first = rows[0] if stopped else dict.fromkeys(("rule", "matched", "reason", "instead"))
        verdict = rows[0]["verdict"] if stopped else "pass"
        click.echo(json.dumps({**first, "verdict": verdict, "findings": rows}, indent=2))
    else:
        _show(rows, stopped)
    sys.exit(stopped)


def _judge(text: str, caller: Caller, watch: Watch) -> Judgement:
    event = to_event("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": text}}, caller)
    assert event is not None
    engine = Engines().get(caller.places, project_folders(caller.cwd), "", watch)
    return engine.judge(event, watch)


def _row(finding: Finding) -> dict[str, str]:
    return {
        "verdict": str(finding.verdict),
        "rule": clean(finding.rule),
        "matched": excerpt(finding.subject, 500),
        "reason": clean(finding.reason),
        "instead": clean(finding.instead),
    }


def _show(rows: list[dict[str, str]], stopped: bool) -> None:
    if not stopped:
        click.echo(click.style("pass", _COLOURS["pass"], bold=True) + "  no objection")
    for row in rows:
        verdict = click.style(row["verdict"], _COLOURS.get(row["verdict"]), bold=True)
        click.echo(f"{verdict}  {row['rule']}")
        for key in ("matched", "reason", "instead"):
            if row[key]:
                click.echo(f"  {key + ':':9}{row[key]}")
