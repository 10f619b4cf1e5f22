from handrail.health.inventory import take_inventory

ROOTS = {
    "claude": (".claude/skills", "project/.claude/skills"),
    "codex": ("project/.agents/skills", ".agents/skills"),
}


def skill(home, root, name, body="Steps.", more=""):
    text = f"---\nname: {name}\ndescription: Does it.\n{more}---\n{body}\n"
    return home.put(f"{root}/{name}/SKILL.md", text)


def test_duplicates_and_shadowing(home, host):
    first, second = ROOTS[host]
    for root in (first, second):
        skill(home, root, "copied")
        skill(home, root, "rival", body=root)
    (home.path / second / "linked").symlink_to(skill(home, first, "linked").parent)
    skill(home, second, "manual", more="disable-model-invocation: true\n")
    inventory = take_inventory(host, home.places, home.project)
    found = {root.path: {one.name: one.status for one in root.skills} for root in inventory.roots}
    assert found == {
        home.path / first: dict.fromkeys(("copied", "linked", "rival"), "usable"),
        home.path / second: {
            "copied": "duplicate",
            "linked": "duplicate",
            "manual": "hidden",
            "rival": "shadowed",
        },
    }


def test_dead_links_at_each_depth(home, host):
    first, second = (home.path / root for root in ROOTS[host])
    (first / "hollow").mkdir(parents=True)
    second.parent.mkdir(parents=True, exist_ok=True)
    links = [first / "gone", first / "hollow/SKILL.md", first / "loop", second]
    for link in links:
        link.symlink_to("loop" if link.name == "loop" else "/nowhere")
    inventory = take_inventory(host, home.places, home.project)
    assert [link.path for root in inventory.roots for link in root.dead_links] == links


def test_the_command_shows_problems_and_keeps_names_harmless(home):
    skill(home, ".claude/skills", "red\x1b[31m")
    home.put(".agents/skills/bare/SKILL.md", "No front matter.")
    text = home.handrail("inventory").stdout
    assert "red\\x1b[31m" in text and "front matter has no description" in text
    claude, codex = home.handrail("inventory", "--json").json["hosts"]
    assert (len(claude["roots"][0]["skills"]), len(codex["problems"])) == (1, 1)
