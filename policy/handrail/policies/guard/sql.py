"""Reduces what a database client is given to statements that a glob can judge."""

import re
from collections.abc import Iterator

from handrail import Command

_QUOTED = r"""'[^']*'?|"[^"]*"?|`[^`]*`?"""
_COMMENT = r"--(?=\s|$)[^\n]*|/\*(?!!).*?(?:\*/|\Z)|^[ \t]*\\[^\n]*"
_NOISE = re.compile(f"({_QUOTED})|{_COMMENT}", re.S | re.M)
_ALWAYS_TRUE = re.compile(r" where (1 ?= ?1|true|1)$")
# A statement can also start inside a block, or after a common table expression.
_BOUNDARY = re.compile(r";|\$\w*\$|\b(?:begin|then|loop)\b|(?<=\))(?= ?(?:delete|update) )")


def statements(command: Command) -> Iterator[str]:
    """Each statement in the arguments and the input: lower case, with `?` for quoted text."""
    values = (value for values in command.options.values() for value in values)
    for text in (*command.operands, *values, command.stdin or ""):
        bare = _NOISE.sub(lambda found: "?" if found[1] else " ", text).lower()
        for statement in _BOUNDARY.split(" ".join(bare.split())):
            yield _ALWAYS_TRUE.sub("", statement.strip().removeprefix("explain analyze "))
