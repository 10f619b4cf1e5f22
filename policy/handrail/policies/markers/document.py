"""Tells using a phrase from quoting it: what surrounds a place in a text.

A Markdown parser would take a second for a megabyte and knows one format, so these are local
looks that serve every kind of prose, comments included. They run only where a pattern matched.
"""

import re
from bisect import bisect_right
from functools import cached_property

from handrail.policies.markers.syntaxes import Syntax

REACH = 600
"""How far a look goes from its place, so that a huge line or paragraph costs no more."""

_SIGN = r"[ \t]*+(?:(?://[/!]?|#++|\*|--|;++)(?: |$))?"
_FENCE = re.compile(r"```++|~~~++|\n----\n|<(?:pre|blockquote|script)\b|\\begin\{(?:verb|lst)")
_FENCE_LINE = re.compile(rf"{_SIGN}[ \t>]*+(?:(?:[-*+]|\d+\.) +)?")
_PARAGRAPH_END = re.compile(r"\n(?:(?:[ \t#*/!]*+\n)++|(?= ?(?:[-+|]|\d+\.) |\* ))")
_QUOTED_LINE = re.compile(rf"{_SIGN}\s*>")
_SPAN = re.compile(
    r"""(?P<code>(?<!`)(`++).{1,2000}?(?<!`)\2(?!`)|<(code|tt|kbd|samp)\b.{1,2000}?</\3>)"""
    r"""|(?<!\d)"[^"]*+"|\u201c[^\u201c\u201d]*+\u201d|«[^«»]*+»|<q>[^<]*+</q>"""
    r"""|(?<!\w)['\u2018](?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))*+['\u2019]""",
    re.S,
)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)]) ")
_SPEAKER = r"^[\W_]{0,8}(?:%s)[*_\]]{0,2}[ \xa0]?(?::|$)"
_ASKER = re.compile(_SPEAKER % "user|human|you|me|prompt|customer|utilisateur|q", re.I | re.M)
_ANSWERER = re.compile(
    _SPEAKER % "assistant|ai|ia|(?:chat)?bot|model|agent|chatgpt|claude|codex|response", re.I | re.M
)
_WAIVER = re.compile(r"handrail: ?allow(-file)? ([\w, -]{1,200})")


class Document:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text, self.syntax = text, syntax
        self._tokens = syntax.tokens.finditer(text) if syntax.comments else iter(())
        self._seen: list[re.Match[str]] = []
        self._spans: dict[int, list[re.Match[str]]] = {}

    def zone(self, at: int) -> str:
        """One of the zones that docs/markers.md lists."""
        token = self.token(at)
        if token is None:
            zone: str = self.syntax.body
            if zone == "code" and self._is_edge(at):
                return "edge"
        else:
            zone = "comment" if token["comment"] else self._string_zone(token)
        if zone in ("code", "string"):
            return zone
        # The quotation marks around a docstring quote nothing.
        bounds = (token.start() + 3, token.end() - 3) if token and zone == "docstring" else None
        return self._quoting(at, zone, *(bounds or (0, len(self.text)))) or zone

    def token(self, at: int) -> re.Match[str] | None:
        """The comment or string around a place. The text is read no further than that."""
        while not self._seen or self._seen[-1].end() <= at:
            if (token := next(self._tokens, None)) is None:
                break
            self._seen.append(token)
        return _around(self._seen, at)

    def line_start(self, at: int) -> int:
        low = max(at - REACH, 0)
        return self.text.rfind("\n", low, at) + 1 or low

    def line(self, at: int) -> str:
        return self.text[self.line_start(at) : at + 1] + self._rest_of_line(at + 1)

    def line_above(self, at: int) -> str:
        start = self.line_start(at)
        return self.text[self.line_start(start - 1) : start - 1] if start else ""

    def line_number(self, at: int) -> int:
        return bisect_right(self._line_breaks, at - 1) + 1

    def is_waived(self, at: int, rule: str) -> bool:
        """By a waiver on the line, alone on the line above, or for the file at its top."""
        above = self.line_above(at)
        alone = not re.search(r"\w", above.partition("handrail:")[0])
        waivers = [*_WAIVER.finditer(self.line(at) + "\n" + above * alone), *self._file_waivers]
        return any({rule, "markers"} & set(re.findall(r"[\w-]*\w", w[2])) for w in waivers)

    def is_dialogue(self, at: int) -> bool:
        """Whether the place is in a saved conversation, or follows the name of a speaker."""
        return bool(_ANSWERER.match(self.line(at))) or self._is_transcript

    @cached_property
    def _is_transcript(self) -> bool:
        return bool(_ANSWERER.search(self.text) and _ASKER.search(self.text))

    @cached_property
    def _file_waivers(self) -> list[re.Match[str]]:
        return [waiver for waiver in _WAIVER.finditer(self.text, 0, 2000) if waiver[1]]

    @cached_property
    def _line_breaks(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def _rest_of_line(self, at: int) -> str:
        return self.text[at : at + REACH].partition("\n")[0]

    def _is_edge(self, at: int) -> bool:
        """The first or the last line of a source file, where a pasted reply leaves its talk."""
        start = self.line_start(at)
        after = self.text[at : at + REACH].strip()
        is_last = "\n" not in after and at + REACH >= len(self.text)
        plain = re.fullmatch(r"(?:\w[\w ,.!'\u2019]*)?", self.text[start:at])
        return bool(plain) and (start == 0 or is_last)

    def _string_zone(self, token: re.Match[str]) -> str:
        start = token.start()
        if not self.text.startswith(('"""', "'''"), start):
            return "string"
        before = self.text[max(start - REACH, 0) : start].removesuffix("r")
        code = re.sub(r"(?m)#.*", "", before).rstrip(" \t")
        opens_a_body = code.endswith("\n") and re.search(r"[\w)\]]:\s*\Z", code)
        return "docstring" if opens_a_body or not code.strip() else "string"

    def _quoting(self, at: int, zone: str, low: int, high: int) -> str | None:
        if bisect_right(self._fence_edges, at) % 2:
            return "sample"
        index = bisect_right(self._paragraph_edges, at)
        start = max(low, self._paragraph_edges[index - 1])
        end = min(high, self._paragraph_edges[index])
        opening = self.text[start : start + 80]
        if zone == "prose" and self._is_indented(opening):
            return "sample"
        if zone != "markup" and any(map(_QUOTED_LINE.match, (opening, self.line(at)))):
            return "sample"
        if start not in self._spans:
            self._spans[start] = list(_SPAN.finditer(self.text, start, end))
        span = _around(self._spans[start], at)
        return span and ("sample" if span["code"] else "quotation")

    @cached_property
    def _paragraph_edges(self) -> list[int]:
        return [0, *(gap.end() for gap in _PARAGRAPH_END.finditer(self.text)), len(self.text)]

    def _is_indented(self, paragraph: str) -> bool:
        words = paragraph.lstrip(" \t")
        indent = len(paragraph[: len(paragraph) - len(words)].expandtabs(4))
        return indent >= self.syntax.sample_indent and not _BULLET.match(words)

    @cached_property
    def _fence_edges(self) -> list[int]:
        """Where each block of samples starts and ends, in turn."""
        edges: list[int] = []
        while fence := _FENCE.search(self.text, edges[-1] if edges else 0):
            edges += self._fenced(fence)
        return edges

    def _fenced(self, fence: re.Match[str]) -> tuple[int, int]:
        mark, end = fence[0], fence.end()
        nothing = end, end
        if mark[0] in "`~":
            before = self.text[self.line_start(fence.start()) : fence.start()]
            underlines = mark[0] == "~" and not self._rest_of_line(end) and self._is_title(fence)
            if not _FENCE_LINE.fullmatch(before) or "`" in self._rest_of_line(end) or underlines:
                return nothing
            closing = rf"^{_SIGN}[ \t>]*+{mark[:200]}{mark[0]}*+[ \t]*+$"
        elif mark[0] == "\n":  # An AsciiDoc listing. In Markdown it is a rule or an underline.
            if self.syntax.comments or self.line_above(end - 1)[-1:] not in ("", "]"):
                return nothing
            closing = "^----$"
        else:
            closing = rf"</{mark[1:]}>" if mark[0] == "<" else r"\\end\{"
            if self.syntax.body == "code" or self.text[fence.start() - 1 : fence.start()] == "`":
                return nothing
        found = re.compile(closing, re.M).search(self.text, end)
        return end, found.end() if found else len(self.text)

    def _is_title(self, underline: re.Match[str]) -> bool:
        return 0 < len(self.line_above(underline.start()).strip()) <= len(underline[0])


def _around(matches: list[re.Match[str]], at: int) -> re.Match[str] | None:
    index = bisect_right(matches, at, key=re.Match.start) - 1
    return matches[index] if index >= 0 and at < matches[index].end() else None
