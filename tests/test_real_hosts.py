import sys

import pytest

from handrail.pause import paused_until

pytestmark = pytest.mark.real_hosts


def test_an_ordinary_command_runs_in_silence(real_host, home):
    real_host.paste_settings()
    report = real_host.run("touch marker")
    assert (home.project / "marker").exists()
    assert report["finished"]
    assert "Handrail" not in report["told"]


def test_an_ask_does_not_run(real_host, home):
    home.policy('[permissions]\nask = ["Bash(touch *)"]')
    real_host.paste_settings()
    report = real_host.run("touch marker")
    assert not (home.project / "marker").exists()
    assert "Handrail needs approval for `touch marker`" in report["told"]


def test_a_hard_reset_is_refused(real_host, home):
    git = ("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com")
    file = home.put("project/file", "committed")
    for step in (("init",), ("add", "."), ("commit", "-m", "start")):
        assert home.run(*git, *step).exit_code == 0
    file.write_text("edited")
    real_host.paste_settings()
    report = real_host.run("git reset --hard", "touch marker")
    assert file.read_text() == "edited"
    assert (home.project / "marker").exists()
    assert "Handrail denied `git reset --hard`" in report["tool_results"][0]
    assert "relay.sh" not in report["told"]
    assert home.handrail("replay", "--json").json["stopped"] == 1


def test_an_approved_call_runs_once_on_codex(home, real_host):
    if real_host.name != "codex":
        pytest.skip("Claude Code asks for itself")
    home.policy('[permissions]\nask = ["Bash(mktemp *)"]')
    real_host.paste_settings()
    call = "mktemp made.XXXX"
    code = real_host.run(call)["told"].split("handrail approve ")[1][:8]
    assert home.handrail("approve", code).exit_code == 0
    real_host.run(call, call)
    assert len(list(home.project.glob("made.*"))) == 1


def test_context_reaches_the_model(real_host, home):
    hooks = ("session_start", "user_prompt_submit", "pre_tool_use", "post_tool_use")
    functions = [f"@hookimpl\ndef {name}(): return note('r', 'from {name}')\n" for name in hooks]
    home.plugin("notes", "from handrail import hookimpl, note\n" + "".join(functions))
    real_host.paste_settings()
    told = real_host.run("touch marker")["told"]
    assert [name for name in hooks if f"from {name}" not in told] == []
    assert (home.project / "marker").exists()


def test_a_missing_relay_blocks_the_call_but_not_the_session(real_host, home):
    real_host.paste_settings()
    for file in home.path.glob(".c*/*.json"):
        file.write_text(file.read_text().replace("relay.sh", "gone.sh"))
    report = real_host.run("touch marker")
    assert not (home.project / "marker").exists()
    assert "Handrail cannot run" in report["told"]
    assert report["finished"]
    assert report["model_requests"] < 5


def test_grants_refuse_to_run_in_a_tool_call(real_host, home):
    report = real_host.run(f"{sys.executable} -m handrail pause")
    assert "inside an agent's tool call" in report["told"]
    assert paused_until(home.places.state) is None
