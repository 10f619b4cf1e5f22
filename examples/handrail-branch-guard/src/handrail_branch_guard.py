"""Asks before a commit on a protected branch, and reminds the model once in a session."""

from collections.abc import Iterator
from pathlib import Path

from handrail import (
    Finding,
    PluginSettings,
    PreToolUse,
    State,
    UserPromptSubmit,
    ask,
    hookimpl,
    note,
)


class Settings(PluginSettings):
    protected: tuple[str, ...] = ("main", "master")


def current_branch(project: str) -> str | None:
    head = Path(project, ".git", "HEAD")
    return head.read_text().strip().removeprefix("ref: refs/heads/") if head.is_file() else None


@hookimpl
def pre_tool_use(event: PreToolUse, settings: Settings) -> Iterator[Finding]:
    for command in event.commands:
        commits = command.argv[0] == "git" and command.operands[:1] == ("commit",)
        if commits and (branch := current_branch(event.project)) in settings.protected:
            yield ask(
                "protected-branch",
                f"This commits straight to {branch}.",
                instead="Create a branch first: git switch -c NAME.",
                command=command,
            )


@hookimpl
def user_prompt_submit(event: UserPromptSubmit, settings: Settings, state: State) -> Finding | None:
    branch = current_branch(event.project)
    if branch in settings.protected and state.once(f"reminded of {branch}"):
        return note("protected-branch", f"You are on {branch}. Create a branch before committing.")
    return None
