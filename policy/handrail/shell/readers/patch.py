"""Codex's `apply_patch`, run as a command."""

from handrail.effects import UNKNOWN
from handrail.patch import patch_changes
from handrail.shell.call import Call
from handrail.shell.unknowns import untagged


def read(call: Call) -> str:
    patch = call.words[1] if len(call.words) > 1 else call.stdin or ""
    call.trace.steps -= len(patch) >> 8
    for change in patch_changes(untagged(patch), call.command.cwd, call.trace.home, "shell"):
        change.command = call.command
        call.trace.changes.append(change)
        if change.kind == "write" and change.added:
            call.trace.texts[change.path] = change.added
    return UNKNOWN
