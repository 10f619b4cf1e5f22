"""The self-expiring way out."""

import time
from pathlib import Path

from handrail.errors import HandrailError
from handrail.state import State

MAX_MINUTES = 8 * 60


def paused_until(state: Path) -> float | None:
    until = State(state / "pause.json").read().get("until")
    valid = isinstance(until, float) and 0 < until - time.time() <= MAX_MINUTES * 60
    return until if valid else None


def pause(state: Path, minutes: float) -> float:
    """Zero minutes ends a pause."""
    store = State(state / "pause.json")
    until = time.time() + minutes * 60
    with store.edit() as data:
        data["until"] = until
    if store.read().get("until") != until:
        raise HandrailError(f"The pause cannot be stored: is {state} writable?")
    return until
