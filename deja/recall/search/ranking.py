"""Rank conversations for a query: BM25 on the best passage, on the turns around it, and on the whole."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable

from deja.index import units
from deja.index.reader import matching
from deja.recall.matching import parameters as P
from deja.recall.matching.plan import Plan
from deja.records import kinds
from deja.store import ids
from deja.store.reader import slots
from deja.store.scope import Scope

POSTINGS = 30_000
CONVERSATIONS = 40  # reranked, at least
PASSAGES = 24  # of each
K1, B = 1.2, 0.5  # BM25's saturation and length normalisation
LEAST_KIND = 0.5  # what a generic word weighs here: someone who searches by hand chose each word
# What is added to a passage's own BM25, as multiples of the matched weight.
WINDOW = 1.0  # the terms in its turn and those on either side
SPOKEN = 0.5  # the terms in what the user typed there
WHOLE = 1.5  # the conversation's BM25, taking its passages for occurrences
PERIOD = 1.0  # the share added for lying in the period that the query names
REPLACED = 0.3  # the factor for a note that a later one replaced

Masks = dict[int, int]  # passage: the plan's terms in it


def postings(scope: Scope, plan: Plan, allowed: Callable[[int], bool]) -> Masks:
    """Every allowed passage that holds one of the terms, as far as POSTINGS goes, rarest term first."""
    masks: Masks = defaultdict(int)
    spans = [ids.project_range(project) for project in plan.totals]
    if len(spans) > 3:
        spans = [(min(spans)[0], max(spans)[1])]
    budget = POSTINGS
    for i, term in enumerate(plan.terms):
        if term.passages <= budget or not masks:
            budget -= term.passages
            for span in spans:
                for passage in matching(scope, [term.text], span, -1):
                    masks[passage] |= 1 << i
    return {passage: mask for passage, mask in masks.items() if passage >> 49 in plan.totals and allowed(passage)}


def ranked(scope: Scope, plan: Plan, masks: Masks, limit: int) -> list[tuple[float, int]]:
    """The score and best passage of the best conversations, best first. Each note counts as one."""
    grouped: dict[int, list[int]] = defaultdict(list)
    notes = {number for (number,) in scope.store.rows("SELECT id FROM conversations WHERE agent = ?", kinds.NOTES)}
    for passage in masks:
        conversation = passage >> 28 & ids.LAST_CONVERSATION
        grouped[passage if conversation in notes else conversation].append(passage)
    reach = {conversation: _union(masks, passages) for conversation, passages in grouped.items()}
    for passages in grouped.values():
        passages.sort(key=lambda passage: -plan.weight(masks[passage]))
    rough = sorted(grouped, key=lambda c: -plan.weight(masks[grouped[c][0]]) - plan.weight(reach[c]))
    scorer = _Scorer(scope, plan, masks, list(reach.values()))
    scored = [scorer.score(grouped[key]) for key in rough[: max(CONVERSATIONS, 2 * limit)]]
    return [(score, passage) for score, _, passage in sorted(scored, reverse=True)]


def _union(masks: Masks, passages: list[int]) -> int:
    union = 0
    for passage in passages:
        union |= masks[passage]
    return union


def _saturated(count: float, relative_length: float) -> float:
    return count * (K1 + 1) / (count + K1 * (1 - B + B * relative_length)) if count else 0.0


class _Scorer:
    def __init__(self, scope: Scope, plan: Plan, masks: Masks, reaches: list[int]) -> None:
        self.store, self.plan, self.masks = scope.store, plan, masks
        self.weights = [max(term.weight, LEAST_KIND * term.weight / term.kind) for term in plan.terms]
        total = scope.store.value("SELECT count(*) FROM conversations") or 1
        self.usual_passages = sum(plan.totals.values()) / total
        self.usual_length = (
            scope.store.value("SELECT avg(length(terms)) FROM (SELECT terms FROM passages LIMIT 300)") or 1
        )
        holding = [sum(reach >> i & 1 for reach in reaches) for i in range(len(plan.terms))]
        self.whole_weights = [
            max(term.kind, LEAST_KIND) * math.log(1 + (total - count + 0.5) / (count + 0.5)) / math.log(1 + total)
            for term, count in zip(plan.terms, holding, strict=True)
        ]

    def score(self, passages: list[int]) -> tuple[float, int, int]:
        """Score, time and best passage."""
        plan, chosen = self.plan, passages[:PASSAGES]
        rows = self.store.rows(f"SELECT id, time, units, terms FROM passages WHERE id IN ({slots(chosen)})", *chosen)
        turns: Masks = defaultdict(int)
        for passage in passages:
            turns[passage >> 8] |= self.masks[passage]
        best = (0.0, 0, passages[0])
        for passage, time, packed, terms in rows:
            length = len(terms) / self.usual_length
            own = sum(
                w * _saturated(terms.count(n), length) for w, (n, _) in zip(self.weights, plan.needles, strict=True)
            )
            window = turns[passage >> 8] | turns.get((passage >> 8) - 1, 0) | turns.get((passage >> 8) + 1, 0)
            flags = units.unpacked(packed)[3::4]
            lines = zip(terms.split("\n"), flags, strict=True)
            typed = plan.mask("".join(line for line, flag in lines if flag & units.ROLE in (units.USER, units.NOTE)))
            score = own + WINDOW * self._weight(window) + SPOKEN * self._weight(typed)
            if flags[0] & units.ROLE == units.NOTE:
                score *= REPLACED if flags[0] & units.DISPROVED else P.NOTE
            best = max(best, (score, time, passage))
        score, time, passage = best
        score += WHOLE * self._whole(passages)
        if plan.period:
            score *= 1 + PERIOD * plan.period.closeness(time)
        if self.store.value("SELECT parent FROM conversations WHERE id = ?", ids.locate_passage(passage)[1]):
            score *= P.SUBAGENT
        return score, time, passage

    def _weight(self, mask: int) -> float:
        return sum(weight for i, weight in enumerate(self.weights) if mask >> i & 1)

    def _whole(self, passages: list[int]) -> float:
        first = passages[0] >> 28 << 28
        sql = "SELECT count(*) FROM (SELECT 1 FROM passages WHERE id BETWEEN ? AND ? LIMIT 2000)"
        length = self.store.value(sql, first, first + (1 << 28) - 1) / self.usual_passages
        alike = Counter(self.masks[passage] for passage in passages)
        return sum(
            weight * _saturated(sum(count for mask, count in alike.items() if mask >> i & 1), length)
            for i, weight in enumerate(self.whole_weights)
        )
