"""BM25 over a fixed set of documents, quick enough to replay every scenario against them."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

UNIT = 1 << 32
"""Scores are whole multiples of 1 / UNIT, so the order of addition cannot break a tie."""
_LANE_BYTES = 8


def idf(documents: float, holding: float) -> float:
    return math.log(1 + (documents - holding + 0.5) / (holding + 0.5))


class Shape(NamedTuple):
    k1: float
    b: float

    def saturate(self, count: int, relative_length: float) -> float:
        damping = self.k1 * (1 - self.b + self.b * relative_length)
        return count * (self.k1 + 1) / (count + damping)


def invert(documents: Iterable[Mapping[str, int]]) -> dict[str, str]:
    """For each term, "document count document count ...": text loads fast and is read lazily."""
    postings: dict[str, list[str]] = {}
    for number, document in enumerate(documents):
        for term, count in document.items():
            postings.setdefault(term, []).append(f"{number} {count}")
    return {term: " ".join(entries) for term, entries in postings.items()}


class Collection:
    def __init__(
        self,
        postings: Mapping[str, str],
        lengths: Sequence[float],
        shape: Shape,
        weigh: Callable[[str, int], float],
    ) -> None:
        """`lengths` are relative to the average. `weigh` gives the IDF of a term in n documents."""
        self.postings, self.lengths, self.shape, self._weigh = postings, lengths, shape, weigh
        self._terms: dict[str, _Term] = {}

    def weight(self, term: str) -> float:
        if found := self._terms.get(term):
            return found.weight
        return self._term(term).weight if term in self.postings else self._weigh(term, 0)

    def share(self, term: str, document: int, *, less: int = 0) -> float:
        """What `term` adds to a document's score, with `less` of its occurrences left out."""
        if term not in self.postings:
            return 0.0
        found = self._term(term)
        if (count := found.counts.get(document, 0) - less) <= 0:
            return 0.0
        return found.weight * self.shape.saturate(count, self.lengths[document])

    def holding(self, terms: Iterable[str], document: int) -> list[str]:
        """Those of `terms` that the document has. Each must be in some document."""
        known = self._terms
        return [t for t in terms if document in (known.get(t) or self._term(t)).counts]

    def scores(self, terms: Iterable[str]) -> list[int]:
        """Every document's score, in UNITs. A term counts each time that it is given."""
        found = [self._term(term) for term in terms if term in self.postings]
        packed = sum(term.packed for term in found)
        lanes = packed.to_bytes(_LANE_BYTES * len(self.lengths), sys.byteorder)
        scores = memoryview(lanes).cast("Q").tolist()
        for term in found:
            for document, share in term.loose:
                scores[document] += share
        return scores

    def _term(self, term: str) -> "_Term":
        if term not in self._terms:
            self._terms[term] = self._read(term)
        return self._terms[term]

    def _read(self, term: str) -> "_Term":
        numbers = map(int, self.postings[term].split())
        counts = dict(zip(numbers, numbers, strict=True))
        weight = self._weigh(term, len(counts))
        shares = [
            (document, round(UNIT * weight * self.shape.saturate(count, self.lengths[document])))
            for document, count in counts.items()
        ]
        if len(shares) <= 2 + len(self.lengths) // 64:
            return _Term(weight, counts, shares, 0)
        lanes = memoryview(bytearray(_LANE_BYTES * len(self.lengths))).cast("Q")
        for document, share in shares:
            lanes[document] = share
        return _Term(weight, counts, [], int.from_bytes(lanes, sys.byteorder))


class _Term(NamedTuple):
    weight: float
    counts: dict[int, int]
    loose: list[tuple[int, int]]
    """A rare term's share in each document that holds it."""
    packed: int
    """A common term's shares, side by side in one integer: one addition scores all documents."""
