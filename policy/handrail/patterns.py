"""Command and path patterns, as Claude Code's permission rules spell them."""

import os
import re
import shlex
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from handrail.effects import Command
from handrail.places import is_within

MAX_WILDCARDS = 4


class CommandPattern:
    """`*` stands for any text, spaces included. A trailing ` *` or `:*` needs a word boundary."""

    def __init__(self, pattern: str) -> None:
        if "'" in pattern or '"' in pattern:  # Commands are compared after their quotes are gone.
            pattern = " ".join(shlex.split(pattern))
        program, _, rest = " ".join(pattern.split()).partition(" ")
        text = f"{os.path.basename(program)} {rest}".strip()
        if text.endswith(":*"):
            text = text[:-2] + " *"
        # Both sides end in a space, so that `ls *` also matches a bare `ls`.
        self._parts = (text if text.endswith("*") else text + " ").split("*")

    @property
    def prefix(self) -> tuple[str, ...]:
        """The whole words that every matching command starts with."""
        return tuple(self._parts[0].split(" ")[:-1])

    def matches(self, command: Command) -> bool:
        return any(self.matches_text(text) for text in spellings(command))

    def matches_text(self, text: str) -> bool:
        """Takes linear time, however many stars there are."""
        text += " "
        first, *rest = self._parts
        if not rest:
            return text == first
        if not text.startswith(first):
            return False
        position = len(first)
        for part in rest[:-1]:
            position = text.find(part, position)
            if position < 0:
                return False
            position += len(part)
        return text.endswith(rest[-1], position)


def spellings(command: Command) -> tuple[str, ...]:
    """The command as written, and without the options that stand before its subcommand."""
    argv = command.argv
    if len(argv) > 2 and argv[1].startswith("-") and command.operands:
        first = command.operands[0]
        if first in argv[2:]:
            return " ".join(argv), " ".join((argv[0], *argv[argv.index(first, 2) :]))
    return (" ".join(argv),)


class PathPatterns:
    """Gitignore patterns. `//x` is absolute, `~/x` is under home, `/x` is under `root`.

    Any other pattern is under the folders given to `matches`. Letter case is ignored, as it is
    on the default file system of macOS.
    """

    def __init__(self, patterns: Iterable[str], *, home: str, root: str | None = None) -> None:
        lines: dict[str, list[str]] = {}
        for pattern in patterns:
            negation = "!" if pattern.startswith("!") else ""
            anchor, line = split_anchor(pattern.removeprefix("!"), home, root)
            lines.setdefault(anchor, []).append(negation + _linear(line.lower()))
        self._specs = {anchor: GitIgnoreSpec.from_lines(group) for anchor, group in lines.items()}

    def matches(self, path: str, *folders: str) -> bool:
        """Whether `path` is, or lies in, something that the patterns name."""
        for anchor, spec in self._specs.items():
            for base in _bases(anchor, folders):
                if is_within(path, base) and path != base:
                    relative = path[len(base.rstrip("/")) + 1 :].lower()
                    if spec.match_file(relative + "/" * os.path.isdir(path)):
                        return True
        return False


def split_anchor(pattern: str, home: str, root: str | None) -> tuple[str, str]:
    """The folder that a pattern is under, which may be relative, and the gitignore line below."""
    if pattern.startswith("//"):
        return "/", pattern[1:]
    if pattern.startswith("~/"):
        return home, pattern[1:]
    if pattern.startswith("/"):
        return root or "", pattern
    if dots := re.match(r"(?:\.\.?/)+", pattern):
        return dots[0], pattern[dots.end() - 1 :]
    return "", pattern


def _bases(anchor: str, folders: tuple[str, ...]) -> Iterable[str]:
    if anchor.startswith("/"):
        return (anchor,)
    return [os.path.normpath(f"{folder}/{anchor}") for folder in folders] if anchor else folders


def _linear(line: str) -> str:
    """Refuse a pattern whose regular expression could backtrack for minutes."""
    names = [name for name in line.split("/") if name != "**"]
    stars = [len(re.findall(r"\*+", name)) for name in names]
    if max(stars, default=0) > MAX_WILDCARDS or line.count("**") > MAX_WILDCARDS:
        raise ValueError(f"more than {MAX_WILDCARDS} wildcards in a row of names; use two patterns")
    return re.sub(r"^#", r"\\#", line)


def literal_name(pattern: str) -> str:
    """A name, or `*.ending`, that every path matching `pattern` has among its own; or nothing."""
    for name in reversed(pattern.lower().split("/")):
        if name not in ("", ".", "..", "~") and not re.search(r"[*?[\\!]", name):
            return name
    ending = re.search(r"(\.[\w-]+)$", pattern.lower())
    return f"*{ending[1]}" if ending else ""
