"""Settings under which a host would not run the hooks that are added beside them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handrail.errors import HandrailError
from handrail.hosts.handlers import is_handrail_command
from handrail.hosts.settings_shapes import fatal_settings
from handrail.places import HOST_NAMES, Host
from handrail.release.codex_trust import parse_config
from handrail.release.plan import Note, followed
from handrail.release.receipt import Scope
from handrail.router.survey import table_in

_BARE_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def bare_modes(env: Mapping[str, Any]) -> list[str]:
    """The variables that start Claude Code without hooks. A project's settings cannot set them."""
    return [name for name in _BARE_MODES if str(env.get(name)).lower() in ("1", "true")]


def hooks_feature(config: dict[str, Any]) -> tuple[str, bool] | None:
    """The setting by which a config of Codex decides on hooks, and whether it leaves them on."""
    features = table_in(config, "features")
    for name in ("hooks", "codex_hooks"):
        if name in features:
            return f"features.{name} = false", features[name] is not False
    return None


def check_hook_file(host: Host, path: Path, settings: dict[str, Any], scope: Scope) -> None:
    if faults := fatal_settings(host, settings, hooks_only=host == "codex"):
        raise HandrailError(
            f"{path}: {faults[0]}. {HOST_NAMES[host]} drops every hook in such a file. Fix that."
        )
    if settings.get("disableAllHooks"):
        raise _switched_off(path, "disableAllHooks")
    if scope == "user" and (modes := bare_modes(table_in(settings, "env"))):
        raise _switched_off(path, f"env.{modes[0]}")


def check_codex_config(path: Path, text: str | None, hooks: Path, scope: Scope) -> list[Note]:
    config = parse_config(path, text)
    if (feature := hooks_feature(config)) and not feature[1]:
        raise _switched_off(path, feature[0])
    notes = []
    if any(map(is_handrail_command, _texts(config.get("hooks")))):
        message = "holds pasted Handrail hooks, so events are judged twice. Remove them."
        notes.append(Note("advice", path, message))
    project = table_in(table_in(config, "projects"), str(followed(hooks.parents[1])))
    if scope == "project" and project.get("trust_level") != "trusted":
        notes.append(Note("advice", hooks, "is read only once you trust the project in Codex."))
    return notes


def _switched_off(path: Path, setting: str) -> HandrailError:
    return HandrailError(f"{path}: {setting} switches every hook off. Remove it.")


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts(item)]
    return [value] if isinstance(value, str) else []
