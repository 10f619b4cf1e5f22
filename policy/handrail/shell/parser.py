"""Shell text to the syntax model: tree-sitter reads first, and bashlex reads what it rejects."""

from handrail.shell import skeleton
from handrail.shell.lexer import TooMuchCode, lift
from handrail.shell.syntax import (
    BAD_SYNTAX,
    MAX_COMPOUND,
    MAX_TEXT,
    NOTHING,
    TOO_COMPOUND,
    TOO_DEEP,
    TOO_LONG,
    TOO_MUCH_CODE,
    Node,
    Source,
)

_BASHLEX_LIMIT = 16 * 1024  # It reads about 100 KiB a second.
_READ_OF_OVERSIZE = 16 * 1024


def parse(text: str) -> tuple[Node, Source]:
    if len(text) > MAX_TEXT or (
        not text.isascii() and len(text.encode(errors="replace")) > MAX_TEXT
    ):
        return _only_the_start(text, TOO_LONG)
    source = Source()
    try:
        return statements(lift(text, source), source), source
    except TooMuchCode:
        return _only_the_start(text, TOO_MUCH_CODE)


def _only_the_start(text: str, problem: str) -> tuple[Node, Source]:
    node, source = parse(text[:_READ_OF_OVERSIZE].rpartition("\n")[0])
    source.problem = problem
    return node, source


def statements(text: str, source: Source) -> Node:
    """The model of a skeleton. A fault is noted in `source`, and what can be read is returned."""
    node = source.parsed.get(text) or skeleton.flat(text)
    if node is None and len(text) > MAX_COMPOUND:
        source.problem = source.problem or TOO_COMPOUND
    elif node is None:
        try:
            node = _compound(text)
        except RecursionError:
            source.problem = source.problem or TOO_DEEP
    if node is None:
        source.problem = source.problem or BAD_SYNTAX
        node = skeleton.flat(text, lenient=True) or NOTHING
    source.parsed[text] = node
    return node


def _compound(text: str) -> Node | None:
    from handrail.shell import masking, with_tree_sitter

    text, masked = masking.mask(text)
    node = with_tree_sitter.read(text, masked)
    if node is None and len(text) <= _BASHLEX_LIMIT:
        from handrail.shell import with_bashlex

        node = with_bashlex.read(text, masked)
    return node
