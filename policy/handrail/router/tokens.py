"""The one tokenizer: text in, words with their terms out."""

import re
from functools import lru_cache
from typing import NamedTuple

from handrail.router.lexicon import UNSPACED, lexicon, split

GRAMMAR, GROUP = "_", "~"
"""The first character of a grammar word's term, and of a group's."""
MAX_WORD = 40

_CAMEL_CASE = re.compile(r"\b(?:[a-z]+|[A-Z][a-z]+[A-Z][a-z]+)(?:[A-Z][a-z]+)+\b")
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_UNSPACED = re.compile(f"[{UNSPACED}]")


class Word(NamedTuple):
    text: str
    term: str
    """What all forms of the word share, in English and in French."""
    group: str = ""
    """The term that it shares with related words, if there are any."""


def tokenize(text: str) -> list[Word]:
    if _HUMP.search(text):
        text = _CAMEL_CASE.sub(lambda name: f"{name[0]} {_HUMP.sub(' ', name[0])}", text)
    pieces = split(text)
    if not text.isascii() and _UNSPACED.search(text):
        pieces = [part for piece in pieces for part in _character_pairs(piece)]
    known = lexicon()
    distinct = set(pieces)
    lead = len(distinct & known.french_grammar) - len(distinct & known.english_grammar)
    french = lead > 0 or (lead == 0 and not text.isascii())

    words, resume = [], 0
    for at, piece in enumerate(pieces):
        if at < resume:
            continue
        for phrase, meaning in known.phrases.get(piece, ()):
            if pieces[at : at + len(phrase)] == phrase:
                words.append(_word(meaning, False)._replace(text=" ".join(phrase)))
                resume = at + len(phrase)
                break
        else:
            words.append(_word(piece[:MAX_WORD], french))
    return words


def _character_pairs(piece: str) -> list[str]:
    if not _UNSPACED.match(piece):
        return [piece]
    return [piece[at : at + 2] for at in range(max(1, len(piece) - 1))]


@lru_cache(maxsize=1 << 15)
def _word(text: str, french: bool) -> Word:
    known = lexicon()
    if text.isdigit() and len(text) != 3:  # Three digits may be a status code.
        return Word(text, f"{GRAMMAR}0")
    if text in known.english_grammar or (french and text in known.french_grammar):
        return Word(text, GRAMMAR + text)
    usual = known.usual_form(text, french)
    group = known.group(usual)
    return Word(text, known.stem(usual), group and GROUP + group)
