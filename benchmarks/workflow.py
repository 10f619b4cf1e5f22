"""Finding a project among 1,000 repositories, and what a lane adds to a hook call."""

import shutil
from collections.abc import Iterator

from handrail.testing import Home, bash
from harness import Row, cli, hook, in_process_hook, main, race


def measure() -> Iterator[Row]:
    with Home() as home:
        home.policy('[plugins.workflow]\nroots = ["~/code"]\nmodel = "opus"')
        home.put(".gitconfig", "[user]\nname = Test\nemail = test@example.com")
        home.run("git", "init", "--template=")
        home.run("git", "commit", "--allow-empty", "-m", "Start")
        for number in range(1000):
            shutil.copytree(home.project, home.path / f"code/team{number % 20}/repo{number}")
        _require(home, "open", "repo777", "--dry-run")
        jobs = {
            "open": cli(home, "open", "repo777", "--dry-run"),
            "hook": in_process_hook(home, bash("git status")),
        }
        times = race(jobs, rounds=20)
        what = "`handrail open --dry-run`, 1,000 repositories"
        yield Row(what, times["open"], "an in-process hook call", times["hook"], target=1)

        _require(home, "campaign", "new", "work", "--goal", "Measure", "--phase", "one")
        _require(home, "campaign", "arbitrate", "one", "fleet", "To measure a lane")
        _require(home, "fleet", "add", "api", "Write", "--path", "api")
        _require(home, "fleet", "start", "--print")
        in_lane = Home(home.path)
        in_lane.project = home.path / "project.lanes/api"
        call = bash("touch api/new.py")
        times = race({"lane": hook(in_lane, call), "outside": hook(home, call)})
        yield Row("A hook call in a lane", times["lane"], "one outside", times["outside"])


def _require(home: Home, *arguments: str) -> None:
    if (done := home.handrail(*arguments)).exit_code:
        raise RuntimeError(done.stderr)


if __name__ == "__main__":
    main(measure)
