"""Splits a program's arguments into subcommands, options and operands, by its table."""

from handrail.shell.tables import GENERIC, Option, Table

_TAKE_THE_REST = frozenset(("command", "line", "package", "script"))
_STANDS_IN = {
    "pattern": ("pattern", "patterns"),
    "program": ("program", "patterns"),
    "script": ("code", "module"),
    "target": ("into",),
}
"""An operand with the role on the left is not expected after an option with one on the right."""


class Arguments:
    __slots__ = ("first_operand", "operands", "options", "roles", "subcommands", "table")

    def __init__(self, table: Table) -> None:
        self.table = table
        self.subcommands: list[str] = []
        self.operands: list[str] = []
        self.options: dict[str, tuple[str, ...]] = {}
        self.roles: dict[str, list[str]] = {}
        self.first_operand = 0


def read(table: Table, words: list[str]) -> Arguments:
    result = Arguments(table)
    given: list[tuple[str, list[str], str | None]] = []  # Name, values and role of each option.
    at, operands, spellings = 1, result.operands, table
    while at < len(words):
        word = words[at]
        at += 1
        if word == "--":
            given.append((word, words[at:], table.roles.get(word)))
            operands += words[at:]
            break
        if (word[:1] == "-" and word != "-") or (word[:1] == "+" and word in table.options):
            at = _option(spellings, words, at, given)
            if table.last and given[-1][0] in table.last.split():
                _, values, role = given[-1]
                result.roles[role if role and not values else "--"] = words[at:]
                break
            continue
        if not operands:
            name = table.aliases.get(word, word)
            if below := table.subcommand(name):
                result.subcommands.append(name)
                table = spellings = below
                continue
            word, result.first_operand = name, at - 1
            spellings = table if table.inherited else GENERIC
        operands.append(word)
        if table.keyed and (key := word.partition("="))[0] in table.roles:
            given.append((key[0], [key[2]], table.roles[key[0]]))
        if (
            len(operands) <= len(table.operands)
            and table.operands[len(operands) - 1] in _TAKE_THE_REST
        ):
            operands += words[at:]
            break
    _gather(result, table, given)
    return result


def _option(
    table: Table, words: list[str], at: int, given: list[tuple[str, list[str], str | None]]
) -> int:
    """Read the option before `at`, and return where the next word is."""
    word = words[at - 1]
    name, equals, attached = word.partition("=")
    option = table.options.get(name)
    if word[1:2] == "-" or not table.bundles or word[1:].isdigit():
        option = option or _abbreviated(table, name) or Option(name, "")
    elif option is None or (len(name) == 2 and equals and not option.takes):
        for end in range(2, len(word) + 1):
            letter = "-" + word[end - 1]
            option = table.options.get(letter) or Option(letter, "")
            equals = attached = word[end:]
            if option.takes or not attached or attached[0] == "=" or end > 32:
                attached = attached.removeprefix("=")
                break
            given.append((option.name, [], table.roles.get(option.name)))
    assert option
    values = [attached] if equals else []
    missing = max({"=": 1, "==": 2}.get(option.takes, 0) - len(values), 0)
    given.append((option.name, values + words[at : at + missing], table.roles.get(option.name)))
    return at + missing


def _abbreviated(table: Table, prefix: str) -> Option | None:
    if not table.abbreviates or len(prefix) < 3:
        return None
    found = {option for spelling, option in table.options.items() if spelling.startswith(prefix)}
    # A program refuses an ambiguous prefix, but older versions lack the longer options.
    shortest = min(found, key=lambda option: len(option.name), default=None)
    return shortest if shortest and all(o.name.startswith(shortest.name) for o in found) else None


def _gather(
    result: Arguments, table: Table, given: list[tuple[str, list[str], str | None]]
) -> None:
    options: dict[str, list[str]] = {}
    for name, values, _ in given:
        if name[:2] == "--" != name:
            options.pop("--" + name[5:] if name[:5] == "--no-" else "--no-" + name[2:], None)
        options.setdefault(name, []).extend(values)
    result.options = {name: tuple(values) for name, values in options.items()}
    result.table = chosen = table.given(result.options) if table.when and options else table
    roles = result.roles
    for name, values, role in given:
        if chosen is not table and chosen.roles.get(name) != table.roles.get(name):
            role = chosen.roles[name]
        if role:
            roles.setdefault(role, []).extend(values if name == "--" else values[-1:])
    if chosen.operands:
        _assign(chosen.operands, result.operands, roles)


def _assign(wanted: list[str], operands: list[str], roles: dict[str, list[str]]) -> None:
    if roles:
        wanted = [role for role in wanted if roles.keys().isdisjoint(_STANDS_IN.get(role, ()))]
    at = 0
    for place, role in enumerate(wanted):
        count = 1
        if role in ("command", "line", "package"):
            count = len(operands)
        elif role[-1] == "*":
            role, count = role[:-1], max(len(operands) - at - (len(wanted) - place - 1), 0)
        if taken := operands[at : at + count]:
            roles.setdefault(role, []).extend(taken)
        at += count
