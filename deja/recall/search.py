"""Find candidate turns in the full-text index, touching a bounded number of postings."""

from __future__ import annotations

from deja.recall import parameters as P
from deja.recall.plan import Plan
from deja.store import ids
from deja.store.reader import Store

_MATCH = "SELECT rowid FROM postings WHERE postings MATCH ? AND rowid BETWEEN ? AND ? LIMIT ?"
FALLBACK_TERMS = 3
FALLBACK_POSTINGS = 60


def matching(store: Store, terms: list[str], span: tuple[int, int], limit: int) -> list[int]:
    """Passages in a range of ids that hold all of some terms. Terms hold no quotes, so they cannot be syntax."""
    query = " AND ".join(f'"{term}"' for term in terms)
    return [passage for (passage,) in store.rows(_MATCH, query, *span, limit)]


def candidates(store: Store, plan: Plan) -> dict[int, int]:
    """Passages, each with the mask of those among the rarest terms that it holds."""
    masks: dict[int, int] = {}
    spans = [ids.project_range(project) for project in plan.totals]
    budget, frequent = P.POSTINGS, []

    def fetch(chosen: list[int], limit: int) -> None:
        mask = sum(1 << i for i in chosen)
        for span in spans:
            for passage in matching(store, [plan.terms[i].text for i in chosen], span, limit):
                masks[passage] = masks.get(passage, 0) | mask

    for i, term in enumerate(plan.terms):
        if term.kind == P.GENERIC_WEIGHT and i:
            continue
        if term.passages <= budget:
            budget -= term.passages
            fetch([i], term.passages)
        else:
            frequent.append(i)
    # In a big history the heaviest terms may be too frequent to walk. Together they are still rare.
    if frequent and frequent[0] < FALLBACK_TERMS:
        fetch(frequent[:FALLBACK_TERMS], FALLBACK_POSTINGS)
    return masks


def best_turns(plan: Plan, masks: dict[int, int]) -> list[tuple[int, int]]:
    """For each turn, best first: its best passage, and the terms in it and in the turns on either side."""
    weight = plan.weight
    turns: dict[int, int] = {}
    best: dict[int, tuple[float, int]] = {}
    sums: dict[int, float] = {}
    for passage, mask in masks.items():
        turn = passage >> 8
        own = (weight(mask), passage)
        if turn in turns:
            turns[turn] |= mask
            sums[turn] += own[0]
            if own > best[turn]:
                best[turn] = own
        else:
            turns[turn], best[turn], sums[turn] = mask, own, own[0]
    near = turns.get
    scored = []
    for turn, (score, passage) in best.items():
        nearby = turns[turn] | near(turn - 1, 0) | near(turn + 1, 0)
        scored.append((score + P.IN_NEIGHBOUR * weight(nearby) + min(sums[turn], 3 * score) / 10, passage, nearby))
    return [(passage, nearby) for _, passage, nearby in sorted(scored, reverse=True)]
