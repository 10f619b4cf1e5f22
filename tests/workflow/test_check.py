import json

import pytest


def codes(work, cwd=None):
    result = work.run("campaign", "check", "--json", cwd=cwd)
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["ok"] else 1)
    return [problem["code"] for problem in report["problems"]]


@pytest.fixture
def push(campaign):
    campaign.git("init", "--bare", campaign.home.path / "remote.git")
    campaign.ok("campaign", "hook")
    return lambda *refs: campaign.home.run("git", "push", "../remote.git", *refs)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[ ] web", "[x] web", ["shipped-without-log"]),
        ("[ ] api", "[X] api", ["shipped-without-log", "next-prompt-shipped"]),
        ("## Built", "## Built\n- api: Half (commit 0123abc)", ["commit-not-in-history"]),
        ("## Built", "## Built\n- api: Ported upstream's commit 0123abc", []),
        ("> Build the API", "", ["next-prompt-missing"]),
        ("Phase: api", "Phase: gone", ["next-prompt-missing"]),
        ("## Next prompt", "## Other", ["next-prompt-missing"]),
        ("## Arbitrations", "## Arbitrations\n- nonsense\n- gone: solo", []),
        ("Status: active", "Status: busy", ["campaign-unreadable"]),
        ("Format: 1", "Format: 2", ["campaign-unreadable"]),
        ("[ ] web", "[ ] api", ["campaign-unreadable"]),
        ("## Built", "<<<<<<< HEAD\n## Built", ["campaign-unreadable"]),
    ],
)
def test_what_the_files_disprove(campaign, old, new, expected):
    campaign.edit(old, new)
    assert codes(campaign) == expected


def test_neither_arbitration_nor_a_campaign_is_required(work):
    assert codes(work) == []
    work.ok("campaign", "new", "shop", "--goal", "Sell", "--phase", "a", "--phase", "b")
    work.home.put(work.file.with_name("ideas.md"), "Some ideas.")
    work.ok("campaign", "ship", "a", "Done")
    assert codes(work) == []


def test_a_commit_that_was_rewritten_is_not_in_history(campaign):
    campaign.ok("campaign", "ship", "api", "Routes")
    campaign.git("commit", "--amend", "-m", "Reworded")
    assert codes(campaign) == ["commit-not-in-history"]


def test_a_shallow_clone_cannot_disprove_a_commit(campaign):
    campaign.ok("campaign", "ship", "api", "Routes")
    campaign.commit()
    campaign.git("clone", "--depth=1", f"file://{campaign.root}", "../shallow")
    assert codes(campaign, campaign.home.path / "shallow") == []


def test_the_hook_judges_what_is_pushed_not_the_working_tree(campaign, push):
    campaign.commit()
    campaign.git("branch", "honest")
    campaign.edit("[ ] web", "[x] web")
    campaign.commit()
    assert push("honest").exit_code == 0
    campaign.edit("[x] web", "[ ] web")
    refused = push("main")
    assert refused.exit_code != 0
    assert "shop.md:10: shipped-without-log" in refused.stdout
    assert push(":honest").exit_code == 0


def test_anothers_hook_is_never_replaced(campaign):
    campaign.ok("campaign", "hook")
    campaign.ok("campaign", "hook")
    theirs = campaign.home.put("project/.git/hooks/pre-push", "#!/bin/sh\nmake test\n")
    assert "Add this line" in campaign.refused("campaign", "hook")
    assert theirs.read_text() == "#!/bin/sh\nmake test\n"
    campaign.git("config", "core.hooksPath", "../shared-hooks")
    assert "core.hooksPath" in campaign.refused("campaign", "hook")
