"""Gives the agent back, after a compaction, what it was asked, what it changed and what fails.

Any plugin adds to this by returning a note from `pre_compact`.
"""

from pydantic import Field

from handrail import (
    Event,
    Finding,
    PluginSettings,
    PostToolUse,
    PreCompact,
    SessionStart,
    State,
    UserPromptSubmit,
    Verdict,
    hookimpl,
    note,
)
from handrail.masking import excerpt
from handrail.policies._session.calls import changed_paths, relative

ADVISORY = True
REQUEST_LENGTH = 300
KEPT_FILES = 30
NOTE_LENGTH = 1500
KEPT_NOTES = 12
MAX_MESSAGE = 7000
_HEADING = "Handrail kept this from before the compaction. It is a record, not a new request."


class Settings(PluginSettings):
    requests: int = Field(
        default=4, ge=0, le=10, description="Recent requests to keep, beside the first. 0: none."
    )


@hookimpl
def user_prompt_submit(event: UserPromptSubmit, settings: Settings, state: State) -> None:
    if not (event.from_human and settings.requests):
        return
    if request := excerpt(event.prompt, REQUEST_LENGTH):
        with state.edit() as data:
            first, *later = data.get("requests", [request])
            if request != (later or [first])[-1]:
                later = [*(earlier for earlier in later if earlier != request), request]
            data["requests"] = [first, *later[-settings.requests :]]


@hookimpl
def post_tool_use(event: PostToolUse, state: State) -> None:
    names = [relative(path, event.project) for path in changed_paths(event)[-KEPT_FILES:]]
    if not names or set(names) <= set(state.read().get("files", ())):
        return
    if event.shell is not None or not event.failed:
        with state.edit() as data:
            data["files"] = list(dict.fromkeys([*data.get("files", ()), *names]))[-KEPT_FILES:]


@hookimpl
def pre_compact(event: PreCompact, state: State) -> list[Finding]:
    with state.edit() as data:
        data.get("notes", {}).pop(event.agent_id or "", None)
    notes = []
    # A subagent has its own task, and must not take up the user's.
    if data.get("requests") and not event.agent_id:
        lines = ["The user's first and latest requests:", *(f"- {r}" for r in data["requests"])]
        notes.append(note("recent-requests", "\n".join(lines)))
    if files := data.get("files"):
        names = ", ".join(excerpt(name, 120) for name in reversed(files))
        notes.append(note("changed-files", f"Files changed, newest first: {names}"))
    return notes


@hookimpl
def review(event: Event, findings: tuple[Finding, ...], state: State) -> None:
    if not isinstance(event, PreCompact):
        return
    notes = [finding for finding in findings if finding.verdict is Verdict.NOTE]
    notes.sort(key=lambda finding: finding.rule != "recent-requests")
    texts = [
        f"{f.reason} {f.instead}".strip()[: None if f.rule == "recent-requests" else NOTE_LENGTH]
        for f in notes[:KEPT_NOTES]
    ]
    with state.edit() as data:
        data.setdefault("notes", {})[event.agent_id or ""] = texts


@hookimpl
def session_start(event: SessionStart, state: State) -> Finding | None:
    if event.source != "compact":
        return None
    with state.edit() as data:
        texts = data.get("notes", {}).pop(event.agent_id or "", None)
    return note("compaction", "\n".join([_HEADING, *texts])[:MAX_MESSAGE]) if texts else None
