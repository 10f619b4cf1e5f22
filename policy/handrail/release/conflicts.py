"""Settings under which a host would not run the hooks that are added beside them."""

from pathlib import Path
from typing import Any

from handrail.errors import HandrailError
from handrail.hosts.handlers import is_handrail_command
from handrail.release.codex_trust import parse_config
from handrail.release.hookfiles import handlers
from handrail.release.plan import Note, followed
from handrail.release.receipt import Scope

_TYPE_NAMES = {bool: "true or false", dict: "an object", int: "a number", list: "a list"}
_CLAUDE_TYPES: dict[str, type] = {
    **dict.fromkeys(("model", "apiKeyHelper", "outputStyle", "permissions.defaultMode"), str),
    **dict.fromkeys(("env", "permissions", "sandbox", "enabledPlugins", "statusLine"), dict),
    **dict.fromkeys(("disableAllHooks", "includeCoAuthoredBy", "sandbox.enabled"), bool),
    **dict.fromkeys(("permissions.allow", "permissions.ask", "permissions.deny"), list),
    "cleanupPeriodDays": int,
}
_CODEX_HANDLERS = ("command", "mcp_tool", "prompt", "agent")


def check_claude(path: Path, settings: dict[str, Any]) -> None:
    for name, expected in _CLAUDE_TYPES.items():
        table, _, key = name.rpartition(".")
        holder = settings.get(table) if table else settings
        if isinstance(holder, dict) and key in holder and type(holder[key]) is not expected:
            raise HandrailError(
                f"{path}: {name} must be {_TYPE_NAMES.get(expected, 'text')}. With a wrong type, "
                "Claude Code drops every hook in the file."
            )
    if settings.get("disableAllHooks"):
        raise HandrailError(f"{path}: disableAllHooks switches every hook off. Remove it.")


def check_codex(path: Path, settings: dict[str, Any]) -> None:
    wrong = [f'the key "{key}"' for key in settings if key not in ("hooks", "description")]
    for (event, _, _), handler in handlers(settings.get("hooks", {})):
        if handler.get("type") not in _CODEX_HANDLERS:
            wrong.append(f'a {event} hook of type "{handler.get("type")}"')
    if wrong:
        raise HandrailError(f"{path}: Codex ignores the whole file for {wrong[0]}. Remove it.")


def check_codex_config(path: Path, text: str | None, hooks: Path, scope: Scope) -> list[Note]:
    config = parse_config(path, text)
    if _at(config, "features", "hooks") is False:
        raise HandrailError(f"{path}: hooks = false under [features] switches every hook off.")
    notes = []
    if any(map(is_handrail_command, _texts(config.get("hooks")))):
        message = "holds pasted Handrail hooks, so events are judged twice. Remove them."
        notes.append(Note("advice", path, message))
    project = followed(hooks.parents[1])
    if scope == "project" and _at(config, "projects", str(project), "trust_level") != "trusted":
        notes.append(Note("advice", hooks, "is read only once you trust the project in Codex."))
    return notes


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts(item)]
    return [value] if isinstance(value, str) else []
