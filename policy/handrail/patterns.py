"""Command and path patterns, as Claude Code's permission rules spell them."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator
from pydantic_core.core_schema import str_schema

from handrail.effects import Command
from handrail.places import is_within


class CommandPattern:
    """`*` stands for any text, spaces included. A trailing ` *` or `:*` needs a word boundary."""

    def __init__(self, pattern: str) -> None:
        if "'" in pattern or '"' in pattern:  # Commands are compared after their quotes are gone.
            pattern = " ".join(shlex.split(pattern))
        text = " ".join(pattern.split()).removeprefix("./")
        if text.endswith(":*"):
            text = text[:-2] + " *"
        # A folder, an assignment or a redirect is not among a command's words.
        self._as_written = bool(re.match(r"\S*[/=]|.* \d?[<>]", text))
        # Both sides end in a space, so that `ls *` also matches a bare `ls`.
        self._parts = (text if text.endswith("*") else text + " ").split("*")

    @property
    def prefix(self) -> tuple[str, ...]:
        """The whole words that every matching command starts with."""
        return () if self._as_written else tuple(self._parts[0].split(" ")[:-1])

    def matches(self, command: Command) -> bool:
        if self._as_written:
            line = command.text.replace("\\\n", " ").partition("\n")[0]
            written = " ".join(re.sub("['\"]", "", line).split())
            names = [word.rpartition("/")[2] for word in written.split(" ")]
            start = names.index(command.argv[0]) if command.argv[0] in names else 0
            unwrapped = written.split(" ", start)[-1]
            if any(self.matches_text(text.removeprefix("./")) for text in (written, unwrapped)):
                return True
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
        self._lines = []
        for pattern in patterns:
            anchor, line = split_anchor(pattern.removeprefix("!"), home, root)
            if test := _compile(line.lower()):
                self._lines.append((anchor, test, not pattern.startswith("!")))

    def matches(self, path: str, *folders: str) -> bool:
        """Whether `path` is, or lies in, something that the patterns name. The last match wins."""
        for anchor, test, included in reversed(self._lines):
            for base in _bases(anchor, folders):
                if is_within(path, base) and path != base:
                    relative = path[len(base.rstrip("/")) + 1 :].lower()
                    if test(relative) or (test(f"{relative}/") and os.path.isdir(path)):
                        return included
        return False


@lru_cache(maxsize=4096)
def _compile(line: str) -> Callable[[str], bool] | None:
    """pathspec translates the line. pydantic's regular expressions run it, in linear time."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(re.sub(r"^([#!])", r"\\\1", line))
    if regex is None:
        return None
    try:
        return SchemaValidator(str_schema(pattern=f"(?s){regex}")).isinstance_python
    except SchemaError:
        raise ValueError(f'"{line[:80]}" is not a path pattern. Check its brackets') from None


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


def literal_name(pattern: str) -> str:
    """A name, or `*.ending`, that every path matching `pattern` has among its own; or nothing."""
    for name in reversed(pattern.lower().split("/")):
        if name not in ("", ".", "..", "~") and not re.search(r"[*?[\\!]", name):
            return name
    ending = re.search(r"(\.[\w-]+)$", pattern.lower())
    return f"*{ending[1]}" if ending else ""
