import re

import pytest

from handrail.testing import bash, patch, payload

USERS = ".config/handrail/instructions/rules"
PROJECTS = "project/.claude/rules"


def rule(home, paths, text="ZZrule", name=f"{PROJECTS}/r.md"):
    return home.put(name, f"---\npaths: {paths}\n---\n{text}\n")


def given(home, call, host="codex"):
    return re.findall(r"ZZ(\w+)", " ".join(one.reason for one in home.judge(call, host).findings))


GLOBS = {
    "braces": ('"src/**/*.{ts,py}"', True),
    "anywhere": ('"*.py"', True),
    "commas": ("docs/*.md, src/{api,web}/*", True),
    "folder": ("api/**", True),
    "case": ("SRC/API/*.PY", True),
    "top": ('"/*.py"', False),
    "shallow": ("src/*.py", False),
    "dot": ("./src/api/*.py", False),
    "range": ("src/api/{a..c}.py", False),
    "negated": ('["**/*.py", "!**/b.py"]', False),
}


@pytest.fixture
def matching(home):
    home.put("project/src/api/b.py", "")
    for name, (paths, _) in GLOBS.items():
        rule(home, paths, f"ZZ{name}", f"{PROJECTS}/{name}.md")
    return sorted(name for name, (_, matches) in GLOBS.items() if matches)


def test_globs_match_as_they_do_in_claude_code(home, matching):
    assert given(home, bash("cat src/api/b.py")) == matching


@pytest.mark.real_hosts
def test_both_real_hosts_get_the_same_rules_once(real_host, home, matching):
    real_host.paste_settings()
    call = {"name": "Read", "input": {"file_path": str(home.project / "src/api/b.py")}}
    call = call if real_host.name == "claude" else "cat src/api/b.py"
    assert "ZZ" not in real_host.run("ls src")["told"]
    assert sorted(re.findall(r"ZZ(\w+)", real_host.run(call, call)["told"])) == matching


@pytest.mark.parametrize(
    "call", [bash("sed -n 1,9p a.py"), bash("echo x > a.py"), patch("*** Add File: a.py\n+x")]
)
def test_a_rule_is_given_on_the_first_touch_only(home, call):
    rule(home, '"*.py"', name=f"{USERS}/deep/r.md")
    assert given(home, call, "claude") == []
    assert given(home, bash("ls a.py; cat b.txt; cat ../outside.py")) == []
    assert [given(home, call), given(home, call)] == [["rule"], []]


def test_each_context_gets_it(home):
    rule(home, '"*.py"')
    call = bash("cat a.py")
    for fields in ({}, {"agent_id": "child"}, {"session_id": "other"}):
        assert given(home, call | fields) == ["rule"]
    home.judge(payload("SessionStart", source="resume"), "codex")
    assert given(home, call) == []
    home.judge(payload("PreCompact"), "codex")
    assert given(home, call) == ["rule"]


def test_a_refused_call_does_not_use_it_up(home):
    rule(home, '"*.py"')
    home.policy('[permissions]\ndeny = ["Bash(tac *)"]')
    assert home.hook(bash("tac a.py"), "codex").verdict == "deny"
    assert "ZZrule" in home.hook(bash("cat a.py"), "codex").told


def test_a_nested_folder_has_rules_of_its_own_and_new_ones_are_seen(home):
    rule(home, "src/*.py", "ZZtop")
    assert given(home, bash("cat web/src/a.py")) == []
    rule(home, "src/*.py", "ZZweb", "project/web/.claude/rules/r.md")
    rule(home, "web/**", "ZZnew", f"{PROJECTS}/new.md")
    assert given(home, bash("cat web/src/a.py")) == ["new", "web"]


def test_a_users_rule_is_flattened_for_codex(home):
    home.put(f"{USERS}/../part.md", "ZZimported")
    text = "@../part.md\n<!-- only: claude -->\nZZclaude\n<!-- end only -->\n\n<!-- ZZnote -->"
    rule(home, '"*.py"', text, f"{USERS}/r.md")
    assert given(home, bash("cat a.py")) == ["imported"]


def test_a_project_cannot_pull_in_files_from_outside(home):
    outside = rule(home, '"*.py"', "ZZoutside", "private.md")
    rule(home, '"*.py"', "ZZrule @~/private.md").with_name("link.md").symlink_to(outside)
    (home.path / PROJECTS / "loop").symlink_to(".")
    assert given(home, bash("cat a.py")) == ["rule"]


def test_long_rules_fit_in_a_reply_and_say_where_the_rest_is(home):
    for name in "ab":
        rule(home, '"*.py"', f"ZZ{name}\n" + "Écrire ceci.\n" * 1000, f"{PROJECTS}/{name}.md")
    told = home.hook(bash("cat a.py"), "codex").told
    assert len(told.encode()) < 9000
    assert told.count("Read that file now for the rest.") == 2


def test_a_bad_rule_is_reported_and_costs_only_itself(home):
    rule(home, "\n  - **/*.py", "ZZbad", f"{PROJECTS}/bad.md")
    home.put(f"{PROJECTS}/windows.md", '\ufeff---\r\npaths: "*.py"\r\n---\r\nZZrule\r\n')
    run = home.hook(bash("cat a.py"), "codex")
    assert re.findall(r"ZZ\w+", run.told) == ["ZZrule"]
    assert "bad.md: front matter is not valid YAML" in run.json["systemMessage"]
