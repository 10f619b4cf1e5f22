"""Points the agent to the skills that fit a prompt. It never blocks one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from handrail import (
    Event,
    Finding,
    PluginSettings,
    SessionStart,
    State,
    Stop,
    UserPromptSubmit,
    hookimpl,
    note,
    notice,
)

if TYPE_CHECKING:
    from handrail.router.repeats import Repeats
    from handrail.router.upkeep import Keeper

ADVISORY = True


class Settings(PluginSettings):
    strategy: Literal["pooled", "scenario"] = Field("pooled", description="How skills are scored.")
    overlays: tuple[str, ...] = Field(
        ("scenarios",), description="Folders with scenarios for skills that cannot be edited."
    )
    repeat_minutes: float = Field(
        60, ge=0, description="How long until a session is told of the same skill again."
    )
    skills: bool = Field(False, description="Install the skills explain-block and write-scenarios.")


@hookimpl
def user_prompt_submit(event: UserPromptSubmit, settings: Settings) -> Iterator[Finding]:
    if not event.from_human:
        return
    from handrail.router import hints

    keeper = _keeper(event, settings)
    entries = hints.suggest(keeper, event.prompt)
    yield from _problems(keeper)
    if due := [entry for entry in entries if _repeats(event, settings).is_due(entry.mention)]:
        yield note("skill-hint", hints.wording(due))


@hookimpl
def session_start(event: SessionStart, settings: Settings) -> Iterator[Finding]:
    _repeats(event, settings).tidy(forget_session=event.source in ("compact", "clear"))
    keeper = _keeper(event, settings)
    keeper.refresh(thorough=True)
    yield from _problems(keeper)


@hookimpl
def stop(event: Stop, settings: Settings) -> None:
    """Nobody is waiting now, and the agent may just have edited a skill."""
    _keeper(event, settings).refresh(thorough=True)


def _keeper(event: Event, settings: Settings) -> "Keeper":
    from handrail.router import index, upkeep

    return upkeep.keeper(
        index.Scope.of(event.host, event.places, event.cwd, event.project, settings)
    )


def _repeats(event: Event, settings: Settings) -> "Repeats":
    from handrail.router.repeats import Repeats

    return Repeats(event.places.state, event.session_id, 60 * settings.repeat_minutes)


def _problems(keeper: "Keeper") -> Iterator[Finding]:
    """Each set of problems is told once, not in every session: it may be a stranger's skill."""
    problems, keeper.news = keeper.news, []
    if problems and State(keeper.scope.places.state / "router.json").once("\n".join(problems)):
        more = f" And {len(problems) - 1} more." if problems[1:] else ""
        command = f"handrail route index --host {keeper.scope.host}"
        yield notice("skill-problem", f"{problems[0]}{more} See `{command}`.")
