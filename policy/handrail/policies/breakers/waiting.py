"""Tells polling, and an exit code that only means "no", from failing."""

import re

from handrail import Command, PostToolUse, ToolEvent
from handrail.policies._session.calls import words

_WAITS = words("sleep wait watch wait-on wait-for-it wait-for-it.sh inotifywait")
_WAITING_TOOL = r"(?i)monitor|(?:task|bash)output|wait|poll|sleep|status"
_PROBES = (
    r"pg_isready|ping|pgrep|pidof|lsof|kill -0|nc (?:\S+ )*-\w*z\w*",
    r"(?:redis-cli|mysqladmin) (?:\S+ )*ping",
    r"gh (?:pr checks|run (?:view|watch|list))|glab ci (?:status|view)",
    r"(?:kubectl|oc) (?:\S+ )*(?:get|wait|status)|aws \S+ wait",
    r"(?:docker|podman)(?:[ -]compose)? (?:ps|inspect|wait)",
    r"systemctl (?:\S+ )?(?:is-active|status)",
    r"(?:curl|wget|http) .*/_?(?:health(?:z|check)?|readyz?|livez?|status|ping)(?:[/?]\S*)?",
)
_PROBE = f"(?:{'|'.join(_PROBES)})(?: |$)"
_QUESTIONS = words("[ [[ ack ag cmp command diff egrep fgrep grep hash rg test type which zgrep")
_GIT_QUESTIONS = words("check-ignore config diff diff-index grep merge-base show-ref")


def waits(event: ToolEvent) -> bool:
    """Whether the call lets time pass on purpose."""
    if event.shell is None:
        return bool(re.search(_WAITING_TOOL, event.tool.rpartition("__")[2]))
    return any(_WAITS.intersection(command.argv[:1]) for command in event.commands)


def is_no_failure(event: PostToolUse) -> bool:
    """For a call that ended with an exit code other than 0."""
    commands = event.commands
    if waits(event) or any(re.match(_PROBE, " ".join(c.argv)[:500]) for c in commands):
        return True
    if event.shell is None or event.exit_code != 1:
        return False
    if not commands or _is_question(commands[-1]):
        return True
    silent = not event.output.removeprefix("Exit code 1").strip()
    return silent and any(map(_is_question, commands))


def _is_question(command: Command) -> bool:
    if command.argv[:1] == ("git",):
        return not _GIT_QUESTIONS.isdisjoint(command.operands[:1])
    return not _QUESTIONS.isdisjoint(command.argv[:1])
