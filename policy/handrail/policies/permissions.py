"""Enforces the `deny` and `ask` lists of `[permissions]` on both hosts."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

from handrail import (
    UNKNOWN,
    Command,
    CommandPattern,
    FileChange,
    FileRead,
    Finding,
    PathPatterns,
    Policy,
    PreToolUse,
    Verdict,
    hookimpl,
)
from handrail.patterns import literal_name, spellings, split_anchor
from handrail.permissions import (
    EDIT_TOOLS,
    READ_TOOLS,
    SHELL_TOOLS,
    command_patterns,
    parse_permission,
    path_line,
)
from handrail.places import is_within

DEADLINE = 20
_AGENT_TOOLS = ("Agent", "Task", "spawn_agent")


@dataclass
class _Rule:
    text: str
    verdict: Verdict
    origin: str
    tool: str
    specifier: str
    home: str
    root: str
    carve_outs: list[str] = field(default_factory=list)

    @cached_property
    def commands(self) -> list[CommandPattern]:
        return command_patterns(self.specifier)

    @cached_property
    def paths(self) -> PathPatterns:
        lines = [path_line(self.specifier), *self.carve_outs]
        return PathPatterns(lines, home=self.home, root=self.root)

    def names_something_in(self, folder: str, project: str) -> bool:
        anchor, line = split_anchor(self.specifier, self.home, self.root)
        fixed = re.sub(r"[^/]*[*?[].*", "", line).strip("/")
        named = os.path.normpath(os.path.join(project, anchor, fixed))
        return bool(fixed) and is_within(named, folder) and os.path.lexists(named)

    def finding(
        self, matched: str, command: Command | None = None, path: str | None = None
    ) -> Finding:
        denied = self.verdict is Verdict.DENY
        return Finding(
            self.verdict,
            self.text,
            f"It is on the {self.verdict} list of {self.origin}.",
            "Do not look for another way to do this; tell the user if it is needed."
            if denied
            else "",
            matched,
            command,
            path,
        )


class _Index:
    """Finds the few rules that could match, so that a thousand cost no more than ten."""

    def __init__(self, policy: Policy, claude_folder: str) -> None:
        self.by_prefix: dict[tuple[str, ...], list[_Rule]] = defaultdict(list)
        self.reads: dict[str, list[_Rule]] = defaultdict(list)
        self.edits: dict[str, list[_Rule]] = defaultdict(list)
        self.by_tool: list[_Rule] = []
        for layer in policy.layers:
            # As in Claude Code, `/x` in the user's own list is under its settings folder.
            root = str(layer.project or claude_folder)
            origin = str(layer.path) if layer.project else "the user's policy.toml"
            lists = layer.file.permissions
            for verdict, texts in ((Verdict.DENY, lists.deny), (Verdict.ASK, lists.ask)):
                rules: list[_Rule] = []
                for text in texts:
                    parsed = parse_permission(text)
                    tool, specifier, home = parsed.tool, parsed.specifier or "", str(policy.home)
                    if specifier.startswith("!") and tool in READ_TOOLS + EDIT_TOOLS:
                        for earlier in rules:
                            earlier.carve_outs += [specifier] * (earlier.tool == tool)
                    else:
                        rules.append(_Rule(text, verdict, origin, tool, specifier, home, root))
                        self._add(rules[-1])

    def _add(self, rule: _Rule) -> None:
        if rule.specifier and rule.tool in SHELL_TOOLS:
            self.by_prefix[rule.commands[0].prefix[:3]].append(rule)
        elif rule.specifier and rule.tool in READ_TOOLS + EDIT_TOOLS:
            table = self.reads if rule.tool in READ_TOOLS else self.edits
            table[literal_name(rule.specifier)].append(rule)
        else:
            self.by_tool.append(rule)


@hookimpl
def pre_tool_use(event: PreToolUse, policy: Policy) -> Iterator[Finding]:
    if __name__ not in policy.cache:
        policy.cache[__name__] = _Index(policy, str(event.places.claude))
    index: _Index = policy.cache[__name__]
    if index.by_prefix:
        for command in event.commands:
            yield from _judge_command(command, index, event)
    for read in event.reads if index.reads else ():
        if read.content or read.via == "tool":
            yield from _judge_path(read, index.reads, event)
    for change in event.changes if index.edits else ():
        yield from _judge_path(change, index.edits, event)
    for rule in index.by_tool:
        if _covers_tool(rule, event):
            yield rule.finding(event.url or event.shell or event.tool)


def _judge_command(command: Command, index: _Index, event: PreToolUse) -> Iterator[Finding]:
    for text in spellings(command):
        words = tuple(text.split(" ", 3)[:3])
        for length in range(len(words) + 1):
            for rule in index.by_prefix.get(words[:length], ()):
                first, *others = rule.commands
                if first.matches(command) and all(
                    any(map(other.matches, event.commands)) for other in others
                ):
                    yield rule.finding(command.text, command)


def _judge_path(
    access: FileRead | FileChange, rules: dict[str, list[_Rule]], event: PreToolUse
) -> Iterator[Finding]:
    matched = access.command.text if access.command else access.path
    for rule in _matching(access, rules, event):
        yield rule.finding(matched, access.command, access.path)


def _matching(
    access: FileRead | FileChange, rules: dict[str, list[_Rule]], event: PreToolUse
) -> Iterator[_Rule]:
    folders = dict.fromkeys((event.project, event.cwd, os.path.realpath(event.project)))
    paths = dict.fromkeys((access.path, os.path.realpath(access.path)))
    if access.recursive:  # `x/**` names what is in x, and a filter names what is searched for.
        paths[f"{access.path}/{(access.glob or '*').replace('*', UNKNOWN)}"] = None
    for path in paths:
        names = path.lower().split("/")
        endings = [f"*.{name.rpartition('.')[2]}" for name in names if "." in name]
        for key in dict.fromkeys(("", *names, *endings)):
            yield from (rule for rule in rules.get(key, ()) if rule.paths.matches(path, *folders))
    if isinstance(access, FileChange) and access.kind == "delete" and not access.glob:
        for group in rules.values() if os.path.isdir(access.path) else ():
            yield from (r for r in group if r.names_something_in(access.path, event.project))


def _covers_tool(rule: _Rule, event: PreToolUse) -> bool:
    tool = event.tool
    if rule.tool.startswith("mcp__"):  # A server's name alone covers all its tools.
        return any(fnmatch.fnmatchcase(tool, rule.tool + rest) for rest in ("", "__*"))
    if rule.tool == "WebFetch" and rule.specifier:
        return tool == "WebFetch" and _in_domain(event.url or "", rule.specifier)
    if rule.specifier:
        same = tool == rule.tool or (tool in _AGENT_TOOLS and rule.tool in _AGENT_TOOLS)
        keys = ("subagent_type", "agent_type", "skill", "command")
        name = next((str(event.input[key]) for key in keys if key in event.input), "")
        return same and CommandPattern(rule.specifier).matches_text(name)
    family = {
        "Bash": SHELL_TOOLS,
        "Read": (*READ_TOOLS, "view_image"),
        "Edit": (*EDIT_TOOLS, "apply_patch"),
        "Write": ("apply_patch",),
        "Agent": _AGENT_TOOLS,
        "Task": _AGENT_TOOLS,
    }
    return tool in family.get(rule.tool, ()) or fnmatch.fnmatchcase(tool, rule.tool)


def _in_domain(url: str, specifier: str) -> bool:
    host = urlsplit(url.replace("\\", "/") if "://" in url else f"//{url}").hostname or ""
    wanted = specifier.removeprefix("domain:").strip().lower().rstrip(".")
    return fnmatch.fnmatchcase(host.rstrip("."), wanted)
