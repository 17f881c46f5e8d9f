"""Rerank a few candidate turns on all of the prompt's words, by how close together they stand."""

from __future__ import annotations

from deja.recall import parameters as P
from deja.recall import units
from deja.recall.plan import Plan
from deja.recall.scope import Scope
from deja.store import ids
from deja.store.reader import Store

YEAR = 365 * 86400

# Of the turns around a passage: their questions and outcomes, and the passages next to it.
_AROUND = """
    SELECT id, time, units, terms FROM passages
    WHERE id BETWEEN ?1 AND ?2 AND (closing OR id & 255 = 0 OR id BETWEEN ?3 - 2 AND ?3 + 2) LIMIT 80"""


class Passage:
    def __init__(self, plan: Plan, row: tuple[int, int, bytes, str]) -> None:
        self.id, self.time, packed, self.terms = row
        self.turn = self.id >> 8 & ids.LAST_TURN
        self.numbers = memoryview(packed).cast("H")  # see deja.recall.units
        self.mask = plan.mask(self.terms)
        self._plan = plan

    def unit_masks(self) -> list[int]:
        """The plan's terms in each unit."""
        masks = [0] * (len(self.numbers) // 4)
        if self.mask:
            lines = self.terms.split("\n")
            for needle, bit in self._plan.needles:
                if self.mask & bit:
                    for i, line in enumerate(lines):
                        if needle in line:
                            masks[i] |= bit
        return masks


class Match:
    """A place in history, around the unit that matches best."""

    def __init__(self, store: Store, plan: Plan, scope: Scope, passage: int) -> None:
        self.project, self.conversation, self.turn = ids.locate_passage(passage)
        low = ids.passage_id(self.project, self.conversation, max(self.turn - 1, 0))
        high = ids.passage_id(self.project, self.conversation, min(self.turn + 2, ids.LAST_TURN), ids.LAST_PART)
        loaded = [Passage(plan, row) for row in store.rows(_AROUND, low, high, passage)]
        self.passages = [found for found in loaded if not scope.hides(self.conversation, found.turn)]
        self.time = 0
        self.anchor = (passage, 0)  # passage and unit
        self.flags = units.OTHER  # the anchor's
        self.mask = 0  # the terms in and right around the anchor
        self.reach = 0  # the terms anywhere near
        self.earned = 0.0  # the weight of those terms, less for the distant ones
        self.lesson = 0  # the terms of the best-matching rule
        self.score = 0.0
        self.label = ""  # why it is shown, if not for its words
        self._find_anchor(plan)

    def _find_anchor(self, plan: Plan) -> None:
        weight = plan.weight
        own = [passage for passage in self.passages if passage.turn == self.turn]
        in_turn = 0
        for passage in self.passages:
            in_turn |= passage.mask if passage.turn == self.turn else 0
            self.reach |= passage.mask if passage.turn <= self.turn + 1 else 0
        question = own[0].mask if own and not own[0].id & ids.LAST_PART else 0
        for passage in own:
            masks = [0, *passage.unit_masks(), 0]
            outer = (
                (P.IN_PASSAGE - P.IN_TURN) * weight(passage.mask | question)
                + (P.IN_TURN - P.IN_NEIGHBOUR) * weight(in_turn)
                + P.IN_NEIGHBOUR * weight(self.reach)
            )
            for i, flags in enumerate(passage.numbers[3::4]):
                mask = masks[i + 1]
                if not mask:
                    continue
                near = masks[i] | mask | masks[i + 2]
                earned = (1 - P.NEARBY) * weight(mask) + (P.NEARBY - P.IN_PASSAGE) * weight(near) + outer
                if flags & units.ROLE in (units.OTHER, units.COMMAND):
                    earned *= P.ASIDE
                elif flags & units.RULE and not flags & units.DISPROVED and weight(near) > weight(self.lesson):
                    self.lesson = near
                if earned >= self.earned:
                    self.earned, self.anchor, self.flags, self.mask = earned, (passage.id, i), flags, near
                    self.time = passage.time


def rank(store: Store, plan: Plan, scope: Scope, passages: list[int], limit: int = P.TURNS) -> list[Match]:
    """The first few candidates that the scope allows, best first."""
    matches: list[Match] = []
    for passage in passages:
        if len(matches) == limit:
            break
        if not scope.hides(*ids.locate_passage(passage)[1:]):
            matches.append(Match(store, plan, scope, passage))
    for match in matches:
        match.score = match.earned * (1 - P.RECENCY * min(1.0, max(0.0, scope.now - match.time) / YEAR))
        if plan.period:
            match.score *= 1 + P.TIME_HINT * plan.period.closeness(match.time)
    return sorted(matches, key=lambda match: (-match.score, -match.time))
