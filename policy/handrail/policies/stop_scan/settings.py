"""`[plugins.stop_scan]`."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from handrail import PluginSettings
from handrail.policies._session.programs import Paths, Program


def _refuse_nesting(node: Any, repeated: bool = False) -> None:
    """Walks what `re` makes of a pattern, for the forms that backtrack exponentially."""
    parts = getattr(node, "data", node)
    if not (isinstance(parts, list | tuple) and parts):
        return
    kind = getattr(parts[0], "name", "")
    is_repeat = kind in ("MAX_REPEAT", "MIN_REPEAT")
    if repeated and (kind == "BRANCH" or (is_repeat and parts[1][0] != parts[1][1])):
        raise ValueError(
            "a repeat or | inside a repeated group can take minutes to match. "
            "Simplify it, or make the group possessive with *+ or ++"
        )
    for part in parts:
        _refuse_nesting(part, repeated or (is_repeat and parts[1][1] > 4))


def _expression(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    _refuse_nesting(re._parser.parse(text))  # type: ignore[attr-defined]
    return text


Expression = Annotated[str, AfterValidator(_expression)]


class Pattern(PluginSettings):
    id: str = Field(default="own-pattern", min_length=1, description="The rule's id.")
    pattern: Expression = Field(min_length=1, description="Searched for in each added line.")
    paths: Paths = Field(default=["*"], description="The files that it applies to.")
    reason: str = "The policy forbids this pattern."
    instead: str = ""
    words: list[str] = Field(default=[], description="A file with none of these is skipped.")
    after: Expression = Field(default="", description="The line above must match this.")
    not_between: str = Field(default="", description="Lines between two of these are skipped.")


class Gate(Program):
    timeout: float = Field(default=80, gt=0, le=80, description="In seconds.")


class Settings(PluginSettings):
    patterns: list[Pattern] = Field(default=[], description="Anti-patterns of your own.")
    gates: list[Gate] = Field(default=[], description="Commands that must succeed.")
    exclude: Paths = Field(default=[], description="Files that are never scanned.")
