"""Find candidate turns in the full-text index, touching a bounded number of postings."""

from __future__ import annotations

from deja.index.reader import matching
from deja.recall.matching import parameters as P
from deja.recall.matching.plan import Plan
from deja.store import ids
from deja.store.scope import Scope

FALLBACK_TERMS = 3
FALLBACK_POSTINGS = 60


def candidates(scope: Scope, plan: Plan) -> dict[int, int]:
    """Passages, each with the mask of those among the rarest terms that it holds."""
    masks: dict[int, int] = {}
    spans = [ids.project_range(project) for project in plan.totals]
    budget, frequent = P.POSTINGS, []

    def fetch(chosen: list[int], limit: int) -> None:
        mask = sum([1 << i for i in chosen])
        for span in spans:
            found = dict.fromkeys(matching(scope, [plan.terms[i].text for i in chosen], span, limit), mask)
            for passage in found.keys() & masks.keys():
                found[passage] |= masks[passage]
            masks.update(found)

    for i, term in enumerate(plan.terms[: P.SEARCHED_TERMS]):
        if term.weight < P.SLIGHT * plan.terms[0].weight:
            break
        if term.passages <= budget:
            budget -= term.passages
            fetch([i], term.passages)
        else:
            frequent.append(i)
    # In a big history the heaviest terms may be too frequent to walk. Together they are still rare.
    if frequent and frequent[0] < FALLBACK_TERMS:
        fetch(frequent[:FALLBACK_TERMS], FALLBACK_POSTINGS)
    return masks


def best_turns(plan: Plan, masks: dict[int, int]) -> list[tuple[float, int, int]]:
    """The turns of the best passages, best first: a rough score, the passage, and the terms in and by the turn."""
    weight = plan.weight
    weights = dict(zip(masks, map(weight, masks.values()), strict=True))
    best: dict[int, int] = {}
    for passage in sorted(weights, key=weights.__getitem__, reverse=True)[: P.SHORTLIST]:
        best.setdefault(passage >> 8, passage)
    turns = dict.fromkeys([turn + step for turn in best for step in (-1, 0, 1)], 0)
    sums = dict.fromkeys(turns, 0.0)
    for passage in [passage for passage in masks if passage >> 8 in turns]:
        turns[passage >> 8] |= masks[passage]
        sums[passage >> 8] += weights[passage]
    scored = []
    for turn, passage in best.items():
        nearby = turns[turn - 1] | turns[turn] | turns[turn + 1]
        repeats = min(sums[turn], 3 * weights[passage]) / 10  # a turn that is about the terms has them in several
        scored.append((weights[passage] + P.FARTHER * weight(nearby) + repeats, passage, nearby))
    return sorted(scored, reverse=True)
