"""Conditions on the programs that a call runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product, takewhile

from handrail import Command
from handrail.policies.guard.call import Call
from handrail.policies.guard.conditions import Condition, Test, matching_rules
from handrail.policies.guard.facts import COMMAND_FACTS, only_previews
from handrail.policies.guard.globs import WILDCARDS, Globs
from handrail.policies.guard.rule import Rule

_INDEXED_WORDS = 3


def _run(entries: list[str]) -> Test[Command]:
    spellings = [[Globs(word.split("|")) for word in entry.split()] for entry in entries]

    def test(command: Command, call: Call) -> bool:
        words = (*command.argv[:1], *command.operands)
        return any(
            len(words) >= len(globs) and all(map(Globs.match, globs, words)) for globs in spellings
        )

    return test


def _options(entries: list[str]) -> Test[Command]:
    def option(word: str) -> tuple[str, Globs]:
        name, equals, values = word.partition("=")
        return name, Globs(values.split("|") if equals else ())

    groups = [[option(word) for word in entry.split()] for entry in entries]
    return lambda command, call: any(
        all(
            name in command.options and (not values or values.match_any(command.options[name]))
            for name, values in group
        )
        for group in groups
    )


def _operands(entries: list[str]) -> Test[Command]:
    globs = Globs(entries)
    return lambda command, call: globs.match_any(command.operands)


def _env(entries: list[str]) -> Test[Command]:
    globs = Globs(entries)
    return lambda command, call: globs.match_any(map("=".join, command.assignments.items()))


def _sql(entries: list[str]) -> Test[Command]:
    from handrail.policies.guard.sql import statements

    globs = Globs(entries)
    return lambda command, call: globs.match_any(statements(command))


class CommandCondition(Condition[Command]):
    builders = {"run": _run, "options": _options, "operands": _operands, "env": _env, "sql": _sql}  # noqa: RUF012
    facts = COMMAND_FACTS


class CommandIndex:
    """Files each condition under the plain words that its commands start with."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_start: dict[tuple[str, ...], list[CommandCondition]] = defaultdict(list)
        for rule in rules:
            for table in rule.table.get("command", ()):
                condition = CommandCondition(rule, table)
                for start in {start for entry in table["run"] for start in _starts(entry)}:
                    self._by_start[start].append(condition)

    def matching(self, command: Command, call: Call) -> list[Rule]:
        words = tuple(map(str.lower, (*command.argv[:1], *command.operands[: _INDEXED_WORDS - 1])))
        conditions = [
            condition
            for length in range(len(words) + 1)
            for condition in self._by_start.get(words[:length], ())
        ]
        if conditions and only_previews(command):
            conditions = [each for each in conditions if each.rule.table.get("dry_runs")]
        return matching_rules(conditions, command, call, command)


def _starts(entry: str) -> Iterator[tuple[str, ...]]:
    words = entry.lower().split()[:_INDEXED_WORDS]
    plain = takewhile(lambda word: "!" not in word and not WILDCARDS.search(word), words)
    return product(*(word.split("|") for word in plain))
