"""Loops: a turn for each known item, and for the rest as many as can show something new."""

import os
from typing import TYPE_CHECKING

from handrail.effects import UNKNOWN
from handrail.shell import expansion
from handrail.shell.status import Jump, Status
from handrail.shell.syntax import Loop, Node
from handrail.shell.unknowns import NAME
from handrail.shell.variables import ARGUMENTS

if TYPE_CHECKING:
    from handrail.shell.flow import Shell

_MAX_TURNS = 128
_MAX_SHIFTS = 16


def run(shell: "Shell", node: Loop) -> Status:
    shell.loops += 1
    if node.variable is None:
        _repeat(shell, node.body)
    else:
        given = shell.variables.get(ARGUMENTS)
        items = list(given) if node.words is None else expansion.fields(shell, node.words)
        for turn, item in enumerate(_bounded(items)):
            if turn and not shell.can_repeat():
                break
            shell.variables.set(node.variable, item)
            if UNKNOWN in item:
                _repeat(shell, node.body)
            elif not _turn(shell, node.body):
                break
    shell.loops -= 1
    return Status.UNSURE


def _turn(shell: "Shell", body: Node) -> bool:
    """Run the body once. False when the loop surely ends there."""
    shell.trace.steps -= 1
    shell.nested(body)
    jump = shell.jump
    if jump in (Jump.BREAK, Jump.CONTINUE):
        shell.jump = None
    return jump in (None, Jump.CONTINUE)


def _repeat(shell: "Shell", body: Node) -> None:
    """Turn while that uses up input or arguments, and once more if the first turn set a value."""
    variables = shell.variables
    for turn in range(_MAX_TURNS):
        mark, stdin, arguments = variables.mark(), shell.stdin, variables.choices(ARGUMENTS)
        goes_on, shell.jump = _turn(shell, body), None
        changes = variables.undo(mark)
        if shell.stdin != stdin:
            again = bool(shell.stdin)
            variables.merge([changes])
        elif changes.get(ARGUMENTS, arguments) != arguments:
            again = turn < _MAX_SHIFTS and any(changes[ARGUMENTS])
            variables.merge([changes])
        else:
            news = (set(new) - set(variables.choices(name)) for name, new in changes.items())
            again = turn == 0 and shell.loops < 3 and any(news)
            variables.merge([changes, {}])
        if not (goes_on and again and shell.can_repeat()):
            return
    shell.stdin = UNKNOWN
    _turn(shell, body)
    shell.jump = None


def _bounded(items: list[str]) -> list[str]:
    """Past a bound, one partly unknown item stands for the rest."""
    if len(items) <= _MAX_TURNS:
        return items
    rest = items[_MAX_TURNS:]
    prefix = _shared_start(rest)
    suffix = _shared_start([item[len(prefix) :][::-1] for item in rest])[::-1]
    unknown = UNKNOWN if any("/" in item[len(prefix) :] for item in rest) else NAME
    return [*items[:_MAX_TURNS], prefix + unknown + suffix]


def _shared_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (by character is what is meant)
