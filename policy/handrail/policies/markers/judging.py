"""Turns the markers in added text into findings."""

from collections.abc import Iterable, Iterator
from itertools import islice

from handrail import Finding, Policy, State, Verdict
from handrail.policies.markers.additions import Addition
from handrail.policies.markers.rules import phrase_rule, shipped_rules
from handrail.policies.markers.scanner import Hit, Scanner
from handrail.policies.markers.settings import Settings

HITS_PER_RULE = 5
NOTES_PER_CALL = 2
NOTED_CHARACTERS = 128 << 10
"""A longer addition is searched only for what is denied."""


def scanners(settings: Settings, policy: Policy) -> dict[Verdict, Scanner]:
    rules = [*shipped_rules(), *([phrase_rule(settings.phrases)] if settings.phrases else ())]
    return {
        verdict: Scanner(
            (r for r in rules if settings.verdict(r.id, r.verdict, policy) == str(verdict)),
            settings.exclude,
            str(policy.home),
        )
        for verdict in (Verdict.DENY, Verdict.NOTE)
    }


def denials(scanner: Scanner, added: Iterable[Addition], project: str) -> Iterator[Finding]:
    for addition in added:
        series = scanner.hits(addition, project)
        hits = [hit for hits in series for hit in islice(hits, HITS_PER_RULE)]
        for hit in sorted(hits, key=lambda hit: hit.line):
            yield finding(Verdict.DENY, hit, addition, project)


def notes(
    scanner: Scanner, added: Iterable[Addition], project: str, state: State
) -> Iterator[Finding]:
    """Each habit is pointed out once for a file in a session."""
    fresh = (
        finding(Verdict.NOTE, hit, addition, project)
        for addition in added
        if len(addition.added) <= NOTED_CHARACTERS
        for hits in scanner.hits(addition, project)
        for hit in islice(hits, 1)
        if state.once(f"{hit.rule.id} {addition.name}")
    )
    return islice(fresh, NOTES_PER_CALL)


def finding(verdict: Verdict, hit: Hit, addition: Addition, project: str) -> Finding:
    name = addition.name.removeprefix(f"{project}/")
    place = f"line {hit.line} of {name if hit.whole else f'the new text for {name}'}"
    opening = "Style note from Handrail: " if verdict is Verdict.NOTE else ""
    return Finding(
        verdict,
        hit.rule.id,
        f"{opening}{place} has {hit.rule.reason}.",
        instead=hit.rule.instead,
        matched=hit.matched,
        command=addition.command,
        path=addition.path,
        correctable=True,
    )
