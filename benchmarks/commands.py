"""Every subcommand, in a usual home and in one ten times its size."""

import json
from collections.abc import Iterator

from handrail.testing import Home, bash
from harness import Row, cli, in_process_hook, main, race

GIT = ("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com")
# Those that change something run as their dry run, or with nothing left to change.
COMMANDS = (
    "check ls",
    "log",
    "settings --host claude",
    "rules list",
    "rules test",
    "plugins list",
    "replay",
    "approve",
    "trust",
    "pause 0",
    "scan README.md",
    "schema policy",
    "completion bash",
    "route deploy",
    "route index --host claude",
    "lint",
    "inventory",
    "doctor",
    "audit",
    "init --adopt --dry-run",
    "build",
    "install",
    "activate",
    "setup --yes",
    "rollback",
    "uninstall",
    "releases",
    "open . sonnet --dry-run",
    "campaign show",
    "campaign check",
    "fleet status",
)


def furnish(home: Home, scale: int) -> None:
    rules = [f"Bash(tool{number} run *)" for number in range(20 * scale)]
    home.policy(f"[permissions]\ndeny = {json.dumps(rules)}")
    for number in range(20 * scale):
        head = f"name: skill-{number}\ndescription: Use when topic{number} needs a deploy."
        home.put(home.places.source / f"skills/skill-{number}/SKILL.md", f"---\n{head}\n---\n")
    prose = "".join(f"Keep module {number} apart from the rest.\n" for number in range(50 * scale))
    home.put(home.places.source / "instructions/main.md", prose)
    home.put("project/README.md", prose)
    home.put("project/.handrail/policy.toml", "")
    use = {"type": "tool_use", "name": "Bash", "input": {"command": "grep -rn x . | head"}}
    line = json.dumps({"cwd": str(home.project), "message": {"content": [use]}})
    home.put(".claude/projects/p/s.jsonl", f"{line}\n" * 500 * scale)
    for step in (("init",), ("add", "."), ("commit", "-m", "Start")):
        home.run(*GIT, *step)
    home.hook(bash("ls"))
    log = home.places.state / "audit.jsonl"
    log.write_text(log.read_text() * 1500 * scale)
    phases = [word for number in range(3 * scale) for word in ("--phase", f"p{number}: A step")]
    for step in (("setup", "--yes"), ("campaign", "new", "work", "--goal", "Ship.", *phases)):
        if (done := home.handrail(*step)).exit_code:
            raise RuntimeError(done.stderr)


def measure() -> Iterator[Row]:
    with Home() as usual, Home() as large:
        furnish(usual, 1)
        furnish(large, 10)
        jobs = {"hook": in_process_hook(usual, bash("ls"))}
        for command in COMMANDS:
            jobs[f"`handrail {command}`"] = cli(usual, *command.split())
            jobs[f"`handrail {command}`, ten times the size"] = cli(large, *command.split())
        times = race(jobs, 3, 1) | race({"`handrail verify`": cli(usual, "verify")}, 1, 0)
    in_process = times.pop("hook")
    return (Row(name, value, "an in-process call", in_process) for name, value in times.items())


if __name__ == "__main__":
    main(measure)
