"""Rerank a few candidate turns on all of the prompt's words: how close together they stand, where, and how often."""

from __future__ import annotations

from deja.index import units
from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.recall.matching.work import nearness
from deja.store import history, ids
from deja.store.scope import Scope

YEAR = 365 * 86400
MANY_CANDIDATES = 25  # turns; fewer are cheap enough to look further down


def rank(
    scope: Scope, plan: Plan, shortlist: list[tuple[float, int, int]], known: list[Match] | None = None
) -> list[Match]:
    """The turns that come close to the best, best first. If some are `known` already, those further down too."""
    few = shortlist and len(shortlist) < MANY_CANDIDATES
    least, most = (P.CONTENDER, P.TURNS) if known is None else (P.FAR_CONTENDER, P.FAR_TURNS)
    least, taken = min(least, P.SECOND_OPINION) if few else least, {(m.conversation, m.turn) for m in known or ()}
    matches = [
        Match(scope, plan, passage, nearby)
        for rough, passage, nearby in shortlist[:most]
        if rough >= least * shortlist[0][0] and ids.locate_passage(passage)[1:] not in taken
    ]
    for match in matches:
        match.score = _wording(plan, match) * _standing(scope, plan, match)
    return sorted([match for match in matches + (known or []) if match.score], key=lambda m: (-m.score, -m.time))


def _wording(plan: Plan, match: Match) -> float:
    """How well a turn's words fit the prompt."""
    said = match.terms
    score = match.earned
    expected = 1.5 + len(said) / P.CHANCE_REPEATS
    for term, (needle, bit) in zip(plan.terms, plan.needles, strict=True):
        if match.reach & bit:
            count = said.count(needle)
            score += P.REPETITION * term.weight * count / (count + expected)
    return score


def _standing(scope: Scope, plan: Plan, match: Match) -> float:
    """A factor for when it was said, and by whom."""
    factor = 1 - P.RECENCY * min(1.0, max(0.0, scope.now - match.time) / YEAR)
    if plan.period:
        factor *= 1 + P.TIME_HINT * plan.period.closeness(match.time)
    if match.is_note:
        holds = not match.flags & units.DISPROVED and scope.store.notes_are_current(match.conversation)
        return factor * P.NOTE if holds else 0.0
    factor *= nearness(scope, ids.turn_key(match.anchor[0]))
    return factor * P.SUBAGENT if history.is_subagent(scope, match.conversation) else factor
