import shutil

import pytest

from handrail import shipped

pytestmark = pytest.mark.real_hosts


def test_from_opening_a_project_to_a_refused_push(work, tmux, real_host, host):
    home, sigil = work.home, {"claude": "/", "codex": "$"}[host]
    home.policy(f'[plugins.workflow]\nroots = ["~"]\nhost = "{host}"\nmodel = "chosen"')
    folder = {"claude": ".claude/skills", "codex": ".agents/skills"}[host]
    shutil.copytree(shipped("skills") / "cto", home.path / folder / "cto")
    real_host.paste_settings()
    work.ok("campaign", "new", "shop", "--goal", "Sell things", "--phase", "one", "--phase", "two")
    work.commit()

    # A stand-in notes how each session is started. The real host then plays that session.
    work.fake_host(host)
    assert home.handrail("open", "project").exit_code == 0
    cwd, *_, prompt = work.started("project")
    assert prompt == f"{sigil}cto"
    told = real_host.run(project=cwd, prompt=prompt)["told"]
    assert "Sell things" in told
    assert "handrail campaign arbitrate" in told

    assert "cto" in work.refused("campaign", "next")
    work.ok("campaign", "arbitrate", "one", "fleet", "Two separate parts")
    assert "as a fleet" in work.ok("campaign", "next")

    work.ok("fleet", "add", "api", "Write routes", "--path", "api")
    work.ok("fleet", "add", "web", "Write pages", "--path", "web")
    work.ok("fleet", "start")
    assert tmux("list-windows", "-a", "-F", "#W") == ["api", "web"]
    cwd, *_, prompt = work.started("api")
    api = work.lanes / "api"
    file_tool = {
        "claude": {"name": "Write", "input": {"file_path": f"{api}/web/tool", "content": "x"}},
        "codex": {
            "name": "apply_patch",
            "input": "*** Begin Patch\n*** Add File: web/tool\n+x\n*** End Patch\n",
        },
    }[host]
    calls = ["touch web/shell", file_tool, "touch api/mine"]
    if host == "codex":
        elsewhere = {"cmd": "touch api/elsewhere", "workdir": str(work.root)}
        calls.append({"name": "exec_command", "input": elsewhere})
    model = {"claude": None, "codex": "gpt-5.5"}[host]
    told = real_host.run(*calls, project=cwd, prompt=prompt, model=model)["told"]
    assert told.count("It is outside lane api") == len(calls) - 1
    assert work.git("status", "--short", cwd=api) == "?? api/mine"

    work.commit(cwd=api)
    work.commit({"web/page.js": "page"}, cwd=work.lanes / "web")
    work.ok("fleet", "finish", "api")
    work.ok("fleet", "finish", "web")
    assert tmux("list-windows", "-a") == []
    assert {"api/mine", "web/page.js"} < set(work.git("ls-files").split())

    work.git("init", "--bare", "../remote.git")
    work.ok("campaign", "hook")
    work.ok("campaign", "ship", "one", "Routes and pages")
    honest = work.commit()
    work.git("push", "../remote.git", "main")
    work.edit("[ ] two", "[x] two")
    work.commit()
    assert "shipped-without-log" in home.run("git", "push", "../remote.git", "main").stdout
    assert work.git("ls-remote", "../remote.git", "main").startswith(honest)
