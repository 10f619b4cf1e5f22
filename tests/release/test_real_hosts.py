"""What the real hosts make of an install. Nothing but Handrail records Codex's trust."""

import json
import subprocess

import pytest

from support.installing import digest_in, skill

pytestmark = [pytest.mark.real_hosts, pytest.mark.usefixtures("fast")]
POLICY = '[permissions]\ndeny = ["Bash(touch no)"]\n'


def assert_enforced(real_host, home, **options):
    report = real_host.run("touch no", "touch yes", trust=False, **options)
    assert "Handrail denied `touch no`" in report["told"]
    assert not (home.project / "no").exists()
    assert (home.project / "yes").exists()
    return report


def test_the_host_loads_its_projection(real_host, home, run, source):
    source("policy.toml", POLICY)
    source("instructions/main.md", "@parts/a.md\n")
    source("instructions/parts/a.md", "Mind the quokka.\n")
    source("instructions/rules/b.md", "Feed the wombat.\n")
    source("skills/numbat/SKILL.md", skill("numbat"))
    run("setup", "--yes")
    told = assert_enforced(real_host, home)["told"]
    for text in ("the quokka", "the wombat", "numbat"):
        assert text in told


@pytest.mark.parametrize("host", ["codex"])
@pytest.mark.parametrize("named", [False, True])
def test_trust_holds_in_a_linked_codex_folder(real_host, home, run, source, named):
    link = home.path / ".codex"
    link.symlink_to(link.rename(home.path / "dotfiles"))
    source("policy.toml", POLICY)
    run("setup", "--yes")
    assert_enforced(real_host, home, extra_env={"CODEX_HOME": str(link)} if named else {})


def test_a_second_folder_is_guarded_after_an_upgrade_from_the_first(
    real_host, home, run, source, monkeypatch
):
    moved = {
        "CLAUDE_CONFIG_DIR": f"{home.path}/work/claude/",
        "CODEX_HOME": f"{home.path}/work/codex/",
    }
    with monkeypatch.context() as work:
        for name, folder in moved.items():
            work.setenv(name, folder)
        run("setup", "--yes")
    source("policy.toml", POLICY)
    run("setup", "--yes")
    assert_enforced(real_host, home, extra_env=moved)


def test_a_projects_hooks_run(real_host, home, run, source):
    subprocess.run(["git", "init", "-q", home.project], check=True)
    project = json.dumps(str(home.project), ensure_ascii=False)
    home.put(".codex/config.toml", f'[projects.{project}]\ntrust_level = "trusted"\n')
    source("policy.toml", POLICY)
    run("build")
    words = ("activate", "--scope", "project")
    run(*words, "--approve", digest_in(run(*words)))
    assert_enforced(real_host, home)
