"""Find candidate turns in the full-text index, touching a bounded number of postings."""

from __future__ import annotations

from deja.index import reader
from deja.recall.matching import parameters as P
from deja.recall.matching.plan import Plan
from deja.store import ids
from deja.store.scope import Scope

FALLBACK_TERMS = 3
FALLBACK_POSTINGS = 30  # from each end


def candidates(scope: Scope, plan: Plan) -> dict[int, int]:
    """Passages, each with the mask of the rarer terms in it. What the live conversation has goes to the plan."""
    probes: list[reader.Probe] = []
    budget, frequent = P.POSTINGS, []
    for i, term in enumerate(plan.terms):
        if P.SEARCHED_TERMS <= i < plan.typed or term.weight < P.SLIGHT * plan.terms[0].weight:
            continue
        if term.passages <= budget:
            budget -= term.passages
            probes.append(([term.text], 1 << i, term.passages))
        elif i < plan.typed:
            frequent.append(i)
    # In a big history the heaviest terms may be too frequent to walk. Together they are still rare.
    together = {tuple(frequent[:FALLBACK_TERMS]), tuple(frequent)} if frequent and frequent[0] < FALLBACK_TERMS else ()
    fallbacks = [
        ([plan.terms[i].text for i in some], sum([1 << i for i in some]), FALLBACK_POSTINGS) for some in together
    ]
    masks = reader.masks(scope, probes + fallbacks, plan.projects)
    # A first index stores the newest conversation first, and every later one is stored last.
    for passage, mask in reader.masks(scope, fallbacks, plan.projects, newest=True).items():
        masks[passage] = masks.get(passage, 0) | mask
    if len(scope.projects) > 2:
        masks = {passage: mask for passage, mask in masks.items() if scope.owns(*ids.locate_passage(passage)[:2])}
    seen = scope.seen
    for passage in [passage for passage in masks if seen.holds_passage(passage)] if seen.live or seen.barred else ():
        mask = masks.pop(passage)
        plan.in_hand |= mask if ids.conversation_of(passage) in seen.live else 0
    return masks


def best_turns(plan: Plan, masks: dict[int, int]) -> list[tuple[float, int, int]]:
    """The turns of the best passages, best first: a rough score, the passage, and the terms in and by the turn."""
    weight = plan.weight
    weights = dict(zip(masks, map(weight, masks.values()), strict=True))
    best: dict[int, int] = {}
    for passage in sorted(weights, key=weights.__getitem__, reverse=True)[: P.SHORTLIST]:
        best.setdefault(ids.turn_key(passage), passage)
    turns = dict.fromkeys([turn + step for turn in best for step in (-1, 0, 1)], 0)
    sums = dict.fromkeys(turns, 0.0)
    for turn, passage in ids.in_turns(masks, turns):
        turns[turn] |= masks[passage]
        sums[turn] += weights[passage]
    scored = []
    for turn, passage in best.items():
        nearby = turns[turn - 1] | turns[turn] | turns[turn + 1]
        repeats = min(sums[turn], 3 * weights[passage]) / 10  # a turn that is about the terms has them in several
        scored.append((weights[passage] + P.FARTHER * weight(nearby) + repeats, passage, nearby))
    return sorted(scored, reverse=True)
