"""What looking for AI markers adds to a hook call."""

from collections.abc import Iterator

from handrail.testing import Home, bash, edit, write
from harness import Row, hook, main, race

MEBIBYTE = 1 << 20
CODE = '''def total_{n}(rows, limit={n}):
    """Sum the existing rows, as far as the limit."""
    # The rest of the rows are left for the next call.
    return sum(row["amount"] for row in rows[:limit])


'''
PROSE = """## Étape {n}

Here is how to start worker {n}. It reads `jobs.toml`, and it would stop at the first error.
Bien sûr, vous pouvez l\u2019arrêter : voir le [guide](https://example.org/guide?page={n}).

"""


def filled(template: str) -> str:
    return "".join(template.format(n=n) for n in range(MEBIBYTE // len(template)))


def measure() -> Iterator[Row]:
    with Home() as home, Home() as without:
        without.policy("[plugins.markers]\nenabled = false")
        for one in (home, without):
            one.put("project/small.py", CODE.format(n=1))
        small = edit("small.py", CODE.format(n=1), CODE.format(n=2))
        code, prose = filled(CODE), filled(PROSE)
        calls = {
            "An ordinary edit": (small, 1.2),
            "A commit": (bash("git commit -m 'Sum the rows' -m 'The report needs a total.'"), None),
            "Writing 1 MiB of code": (write("big.py", code), 15),
            "Writing 1 MiB of prose": (write("big.md", prose), 15),
            "A heredoc of 1 MiB": (bash(f"cat > big.py <<'END'\n{code}END"), 15),
            "Refusing 1 MiB for its last line": (
                write("big.py", f"{code}# ... other code\n"),
                None,
            ),
        }
        for name, (call, target) in calls.items():
            jobs = {"on": hook(home, call), "off": hook(without, call)}
            jobs["shell"] = hook(home, bash("git status --short"))
            times = race(jobs, rounds=30 if "MiB" in name else 200)
            yield Row(name, times["on"], "a shell call", times["shell"], target)
            yield Row(name, times["on"], "the same without markers", times["off"])


if __name__ == "__main__":
    main(measure)
