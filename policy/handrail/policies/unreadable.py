"""Asks about a call that could not be analysed, since no rule can vouch for it."""

from handrail import Finding, PreToolUse, ask, hookimpl

DEADLINE = 20


@hookimpl
def pre_tool_use(event: PreToolUse) -> Finding | None:
    if cause := event.effects.unreadable:
        return ask(
            "unreadable-shell",
            f"This command cannot be checked: {cause.rstrip('.')}.",
            instead="Fix its syntax, or split it into smaller commands.",
            matched=event.shell or "",
        )
    return None
