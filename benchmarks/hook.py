"""The hook itself: each event warm, the fallback, memory, and other guards beside it.

HANDRAIL_PEERS is a JSON object of other guards' hook commands.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from handrail.resident.runfolder import stop_residents
from handrail.testing import Home, Payload, bash, edit, finished, payload, prompt, read
from harness import Row, cli, commands, encoded, hook, in_process_hook, main, program, race

PYTHON = "empty Python"
IMPORTS = "import bashlex, pathspec, pluggy, structlog, tree_sitter_bash, pydantic.main"


def shell_calls(home: Home) -> list[Payload]:
    fields = {"permission_mode": "default", "transcript_path": str(home.path / "transcript")}
    return [bash(text.replace("{project}", str(home.project)), **fields) for text in commands()]


def against_peers(home: Home) -> dict[str, float]:
    calls = shell_calls(home)
    peers = json.loads(os.environ.get("HANDRAIL_PEERS", "{}"))
    jobs = {
        "Handrail": hook(home, *calls),
        "Handrail on Codex": hook(home, *calls, host="codex"),
        PYTHON: program(home, "/bin/sh", "-c", f"{shlex.quote(sys.executable)} -I -S -c pass"),
        "empty shell": program(home, "/bin/sh", "-c", ":"),
    }
    for name, command in peers.items():
        jobs[name] = program(home, "/bin/sh", "-c", command, stdin=encoded(home, calls))
    return race(jobs, 500, shuffled=True)


def peer_rows(times: dict[str, float]) -> Iterator[Row]:
    for name in ("Handrail", "Handrail on Codex"):
        yield Row(f"{name}, a shell call", times[name], PYTHON, times[PYTHON], 0.4)
    for name in times:
        if name != PYTHON and not name.startswith("Handrail"):
            target = 0.2 if name.startswith("cc-safety-net") else None
            yield Row("Handrail, a shell call", times["Handrail"], name, times[name], target)


def event_rows(home: Home) -> Iterator[Row]:
    home.put("project/app.py", "value = 1\n")
    jobs = {"shell": hook(home, *shell_calls(home))}
    for size, scale in (("", 1), (", ten times the size", 10)):
        text = "value = compute(first, second)\n" * 10 * scale
        command = " && ".join(["grep -n value app.py | head -5"] * scale)
        events = {
            "PreToolUse, shell": [bash(command)],
            "PreToolUse, edit": [edit("app.py", "value = 1", text)],
            "PostToolUse": [finished(bash(command), text) for _ in range(103)],
            "PostToolUseFailure": [finished(bash(f"make a{n}"), text, 2) for n in range(103)],
            "UserPromptSubmit": [prompt("Rename the value in app.py, please. " * scale)],
        }
        jobs |= {name + size: hook(home, *sent) for name, sent in events.items()}
    jobs["PreToolUse, read"] = hook(home, read("app.py"))
    for name in ("SessionStart", "Stop", "PreCompact", "InstructionsLoaded"):
        jobs[name] = hook(home, payload(name))
    times = race(jobs, shuffled=True)
    usual = times.pop("shell")
    return (Row(name, value, "a shell call", usual) for name, value in times.items())


def cold_rows(home: Home) -> Iterator[Row]:
    with Home() as other:
        first = hook(other, bash("ls"))
        jobs = {
            "imports": program(home, sys.executable, "-I", "-c", IMPORTS),
            "in-process": in_process_hook(home, *shell_calls(home)),
            "first": first,
            "stop": lambda _: stop_residents(other.places.state),
            "entry": program(
                home,
                *(sys.executable, "-m", "handrail", "hook", "--host", "claude"),
                stdin=encoded(home, shell_calls(home)),
            ),
            "check": cli(home, "check", "git status && ls -la"),
            "log": cli(home, "log"),
            "log --verdict deny": cli(home, "log", "--verdict", "deny"),
            "--help": cli(home, "--help"),
            "--version": cli(home, "--version"),
        }
        times = race(jobs, 15, 1)
    imports, in_process = times["imports"], times["in-process"]
    yield Row("In-process hook call", in_process, "importing the libraries", imports, 2)
    yield Row("First call, which starts the resident", times["first"], "those imports", imports)
    yield Row("`handrail hook`, warm", times["entry"], "an in-process call", in_process)
    for name in ("check", "log", "log --verdict deny", "--help", "--version"):
        yield Row(f"`handrail {name}`", times[name], "an in-process call", in_process, 1)


def memory(home: Home) -> float:
    """The proportional set size of the resident process and its workers, in MB."""
    [pid] = [file.read_text() for file in home.places.state.glob("run/*/pid")]
    pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    text = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(map(int, re.findall(r"^Pss: +(\d+)", text, re.M))) * 1024 / 1e6


def memory_rows(events: int = int(os.environ.get("HANDRAIL_EVENTS", "10000"))) -> Iterator[Row]:
    with Home() as home:
        calls = shell_calls(home)
        sizes = []
        for number in range(events):
            call = calls[number % len(calls)] | {"session_id": f"s{number // 200}"}
            call["tool_input"] = {"command": f"{call['tool_input']['command']}\necho {number}"}
            hook(home, finished(call, "done") if number % 2 else call)(0)
            if number + 1 in (events // 10, events):
                sizes.append(memory(home))
    early = f"after {events // 10:,}"
    yield Row(f"Memory after {events:,} events", sizes[1], early, sizes[0], unit="MB")
    yield Row("Idle memory", sizes[1], target=80, unit="MB")


def measure() -> Iterator[Row]:
    with Home() as home:
        yield from peer_rows(against_peers(home))
        yield from event_rows(home)
        yield from cold_rows(home)
    yield from memory_rows()


if __name__ == "__main__":
    main(measure)
