"""Claude Code's permission rule syntax: `Tool` or `Tool(specifier)`."""

import re
from dataclasses import dataclass

from handrail.patterns import CommandPattern, PathPatterns

_RULE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.S)
SHELL_TOOLS = ("Bash", "Monitor")
READ_TOOLS = ("Read", "Grep", "Glob")
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_KNOWN = {
    tool.lower(): tool
    for tool in (*SHELL_TOOLS, *READ_TOOLS, *EDIT_TOOLS, "WebFetch", "WebSearch", "Agent", "Skill")
}


@dataclass(frozen=True, slots=True)
class Permission:
    tool: str
    specifier: str | None
    """None when the rule covers every use of the tool."""


def parse_permission(text: str) -> Permission:
    """Raises ValueError with the fix. Letter case in a well-known tool's name is forgiven."""
    found = _RULE.fullmatch(text.strip())
    if not found:
        raise ValueError(f'"{text}" is not a rule. Write Tool(pattern), such as "Bash(git push *)"')
    tool, specifier = _KNOWN.get(found[1].lower(), found[1]), found[2]
    if specifier is None or specifier.strip() == "*":
        return Permission(tool, None)
    specifier = specifier.strip()
    if not specifier:
        raise ValueError(f'"{text}" has an empty pattern. Write "{tool}" to match every use')
    if tool in SHELL_TOOLS:
        CommandPattern(specifier)
    elif tool in READ_TOOLS + EDIT_TOOLS:
        if specifier.count("*") > 4 or re.search(r"[\\[!\s]", specifier):
            PathPatterns([specifier], home="/")  # Compiling is slow, and only these can be wrong.
    elif tool == "WebFetch":
        if not specifier.startswith("domain:"):
            raise ValueError(f'"{text}" names no domain. Write "WebFetch(domain:example.com)"')
    elif tool not in ("Agent", "Task", "Skill", "PowerShell"):
        raise ValueError(
            f'"{text}": {tool} takes no pattern. Use Bash, Read, Edit, WebFetch, Agent or Skill, '
            "or name the tool alone"
        )
    return Permission(tool, specifier)
