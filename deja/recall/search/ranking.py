"""Rank conversations for a query: BM25 on the best passage, on the turns around it, and on the whole."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable

from deja.index import reader, units
from deja.index.reader import Masks
from deja.recall.matching import parameters as P
from deja.recall.matching.plan import Plan
from deja.store import history, ids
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


def postings(scope: Scope, plan: Plan, allowed: Callable[[int], bool]) -> Masks:
    """Every allowed passage that holds one of the terms, as far as POSTINGS goes, rarest term first."""
    probes: list[reader.Probe] = []
    budget = POSTINGS
    for i, term in enumerate(plan.terms):
        if term.passages <= budget or not probes:
            budget -= term.passages
            probes.append(([term.text], 1 << i, -1))
    return {passage: mask for passage, mask in reader.masks(scope, probes, plan.projects).items() if allowed(passage)}


def ranked(scope: Scope, plan: Plan, masks: Masks, limit: int) -> list[tuple[float, int]]:
    """The score and best passage of the best conversations, best first. Each note counts as one."""
    grouped: dict[int, list[int]] = defaultdict(list)
    notes = {file.id for file in history.note_files(scope, plan.projects)}
    for passage in masks:
        conversation = ids.conversation_of(passage)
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
        self.scope, self.plan, self.masks = scope, plan, masks
        self.weights = [max(term.weight, LEAST_KIND * term.weight / term.kind) for term in plan.terms]
        total = history.count(scope) or 1
        self.usual_passages = sum(plan.totals.values()) / total
        self.usual_length = reader.usual_length(scope)
        holding = [sum(reach >> i & 1 for reach in reaches) for i in range(len(plan.terms))]
        self.whole_weights = [
            max(term.kind, LEAST_KIND) * math.log(1 + (total - count + 0.5) / (count + 0.5)) / math.log(1 + total)
            for term, count in zip(plan.terms, holding, strict=True)
        ]

    def score(self, passages: list[int]) -> tuple[float, int, int]:
        """Score, time and best passage."""
        plan = self.plan
        turns: Masks = defaultdict(int)
        for passage in passages:
            turns[ids.turn_key(passage)] |= self.masks[passage]
        best = (0.0, 0, passages[0])
        for loaded in reader.passages(self.scope, passages[:PASSAGES]):
            terms, flags, turn = loaded.terms, loaded.flags, ids.turn_key(loaded.id)
            length = len(terms) / self.usual_length
            own = sum(
                w * _saturated(terms.count(n), length) for w, (n, _) in zip(self.weights, plan.needles, strict=True)
            )
            window = turns[turn] | turns.get(turn - 1, 0) | turns.get(turn + 1, 0)
            lines = zip(loaded.lines, flags, strict=True)
            typed = plan.mask("".join(line for line, flag in lines if flag & units.ROLE in (units.USER, units.NOTE)))
            score = own + WINDOW * self._weight(window) + SPOKEN * self._weight(typed)
            if flags[0] & units.ROLE == units.NOTE:
                score *= REPLACED if flags[0] & units.DISPROVED else P.NOTE
            best = max(best, (score, loaded.time, loaded.id))
        score, time, passage = best
        score += WHOLE * self._whole(passages)
        if plan.period:
            score *= 1 + PERIOD * plan.period.closeness(time)
        if history.is_subagent(self.scope, ids.conversation_of(passage)):
            score *= P.SUBAGENT
        return score, time, passage

    def _weight(self, mask: int) -> float:
        return sum(weight for i, weight in enumerate(self.weights) if mask >> i & 1)

    def _whole(self, passages: list[int]) -> float:
        length = reader.count(self.scope, *ids.locate_passage(passages[0])[:2], 2000) / self.usual_passages
        alike = Counter(self.masks[passage] for passage in passages)
        return sum(
            weight * _saturated(sum(count for mask, count in alike.items() if mask >> i & 1), length)
            for i, weight in enumerate(self.whole_weights)
        )
