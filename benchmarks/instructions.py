"""How `handrail lint` grows, and what path-scoped rules add to a call on Codex."""

from collections.abc import Iterator

from handrail.testing import Home, bash
from harness import Row, cli, hook, main, race

RULES = 20


def repository(home: Home, files: int, lines: int) -> None:
    for number in range(files):
        home.put(f"project/src/part{number // 25}/file{number}.py", "")
    for number in range(RULES):
        paths = f"src/part{number}/**/*.{{py,pyi}}"
        text = f'---\npaths: "{paths}"\n---\nKeep part {number} small.\n'
        home.put(f"project/.claude/rules/part{number}.md", text)
    rules = (f"- Give module m{n} an owner, and log job j{n % 97} there.\n" for n in range(lines))
    home.put("project/AGENTS.md", "".join(rules))
    home.put("project/CLAUDE.md", "@AGENTS.md\n")
    home.run("git", "init", "-q")
    home.run("git", "add", ".")


def measure() -> Iterator[Row]:
    with Home() as small, Home() as large, Home() as wordy, Home() as bare:
        repository(small, files=500, lines=150)
        repository(large, files=50_000, lines=150)
        repository(wordy, files=500, lines=1500)
        homes = {"small": small, "large": large, "wordy": wordy}
        times = race({name: cli(home, "lint") for name, home in homes.items()}, 7, warm_up=1)
        yield Row("Lint in 50,000 files", times["large"], "in 500", times["small"])
        yield Row("Lint of 1,500 lines of rules", times["wordy"], "of 150", times["small"])
        call = bash("cat src/part3/file80.py")
        times = race({"on": hook(large, call, host="codex"), "off": hook(bare, call, host="codex")})
        yield Row(f"A read on Codex with {RULES} scoped rules", times["on"], "none", times["off"])


if __name__ == "__main__":
    main(measure)
