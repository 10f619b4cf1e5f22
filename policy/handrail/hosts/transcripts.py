"""Reads past tool calls from either host's transcripts, or from the audit log."""

import json
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from handrail.masking import MASK
from handrail.places import Host, Places, absolute

_WORTH_PARSING = (b'"tool_use"', b'_call"', b'"CommandExecution"', b'"cwd"')
_PATH_KEYS = {"view_image": "path", "Grep": "path", "Glob": "path", "NotebookEdit": "notebook_path"}


@dataclass(frozen=True)
class PastCall:
    host: Host
    tool: str
    input: dict[str, Any]
    cwd: str
    verdict: str | None = None
    """What Handrail answered at the time. Only the audit log knows."""

    def __post_init__(self) -> None:
        if not (isinstance(self.cwd, str) and isinstance(self.input, dict)):
            raise TypeError("not a tool call")


def transcript_folders(places: Places) -> list[Path]:
    codex = [places.codex / "sessions", places.codex / "archived_sessions"]
    return [places.claude / "projects", *codex]


def past_calls(path: Path, progress: Callable[[int], None]) -> Iterator[PastCall]:
    """These are internal formats: a line that is not understood is passed over."""
    codex = _CodexSession()
    with path.open("rb") as file:
        for line in file:
            progress(len(line))
            if any(word in line for word in _WORTH_PARSING):
                try:
                    record = json.loads(line)
                    if "payload" in record:
                        yield from codex.calls(record["payload"])
                    else:
                        yield from _logged(record) if "verdict" in record else _claude(record)
                except (ValueError, LookupError, TypeError, AttributeError):
                    continue


def _claude(record: dict[str, Any]) -> Iterator[PastCall]:
    for block in record["message"]["content"]:
        if block["type"] == "tool_use":
            yield PastCall("claude", block["name"], block["input"], record.get("cwd") or "")


def _logged(entry: dict[str, Any]) -> Iterator[PastCall]:
    if entry["event"] != "PreToolUse" or entry.get("truncated") or entry.get("lifted_by"):
        return
    if MASK in entry.get("command", ""):
        return
    tool, target = entry["tool"], entry.get("target", "")
    if "command" in entry:
        arguments = {"command": entry["command"]}
    elif tool == "apply_patch":
        arguments = {"command": "".join(f"*** Update File: {p}\n" for p in target.splitlines())}
    else:
        arguments = {"url" if "://" in target else _PATH_KEYS.get(tool, "file_path"): target}
    verdict = entry["verdict"] if entry["verdict"] in ("ask", "deny") else "pass"
    yield PastCall(entry["host"], tool, arguments, entry["cwd"], verdict)


class _CodexSession:
    def __init__(self) -> None:
        self._cwd = ""
        self._seen: set[str] = set()

    def calls(self, item: dict[str, Any]) -> Iterator[PastCall]:
        self._cwd = item.get("cwd") or self._cwd
        kind, name = item.get("type"), item.get("name")
        if kind == "custom_tool_call" and name == "apply_patch":
            yield PastCall("codex", name, {"command": item["input"]}, self._cwd)
        elif kind == "function_call":
            self._seen.add(item.get("call_id", ""))
            arguments = json.loads(item["arguments"])
            if name in ("exec_command", "shell", "shell_command"):
                cwd = absolute(arguments.get("workdir") or ".", self._cwd, "/")
                yield _shell(arguments.get("cmd") or arguments["command"], cwd)
            else:
                yield PastCall("codex", item["name"], arguments, self._cwd)
        elif kind == "item_completed" and item["item"]["type"] == "CommandExecution":
            run = item["item"]  # In code mode, this is the only record of a command.
            if run["id"] not in self._seen:
                yield _shell(run["command"], unquote(run["cwd"].removeprefix("file://")))


def _shell(command: str | list[str], cwd: str) -> PastCall:
    if isinstance(command, list):
        wrapped = len(command) == 3 and command[1] in ("-c", "-lc")
        command = command[2] if wrapped else shlex.join(command)
    return PastCall("codex", "Bash", {"command": command}, cwd)
