import pytest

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
