"""Earlier work on the same thing: whole turns, ranked by how much of each is about a text, and how lately it was."""

from __future__ import annotations

from deja.index import reader, units
from deja.index.passage import Passage
from deja.recall.matching import parameters as P
from deja.recall.matching.plan import Plan
from deja.store import history, ids
from deja.store.scope import Scope

DAY = 86400
PASSAGES = 12  # that are read of a turn: its first, and those of its last message


class Work:
    """A turn."""

    def __init__(self, scope: Scope, number: int, time: int = 0) -> None:
        """`number` is from `ids.turn_key`."""
        self._scope, self.number, self.time = scope, number, time
        self.project, self.conversation, self.turn = ids.locate_turn(number)
        self.key = units.checksum(f"turn {number}")  # for `Seen.shown`
        self.mask = 0  # the terms in it
        self.score = 0.0
        self._passages: list[Passage] = []

    @property
    def passages(self) -> list[Passage]:
        if not self._passages:
            span = ids.passage_range(self.project, self.conversation, self.turn, self.turn)
            self._passages = reader.gist(self._scope, span, PASSAGES)
            self.time = self._passages[-1].time if self._passages else self.time
        return self._passages


def related(scope: Scope, plan: Plan, masks: reader.Masks, least: float) -> list[Work]:
    """Those that may score `least`, the best first. `masks` are passages that the scope offers."""
    weight, turn_key = plan.weight, ids.turn_key
    once: dict[int, int] = {}
    twice: dict[int, int] = {}
    last: dict[int, int] = {}
    for passage, mask in masks.items():
        turn = turn_key(passage)
        known = once.get(turn, 0)
        once[turn], last[turn] = known | mask, passage
        if known & mask:
            twice[turn] = twice.get(turn, 0) | known & mask
    rough = {turn: weight(mask) + P.AGAIN * weight(twice.get(turn, 0)) for turn, mask in once.items()}
    hopeful = [turn for turn, score in rough.items() if score * (1 + P.LATELY) >= least]
    if not (shortlist := sorted(hopeful, key=rough.__getitem__, reverse=True)[: P.SHORTLIST]):
        return []
    times = reader.times(scope, [last[turn] for turn in shortlist])
    newest = min(reader.newest(scope, scope.project or ids.EVERYWHERE), scope.now)
    found = [Work(scope, turn, times[last[turn]]) for turn in shortlist]
    for work in found:
        work.mask = once[work.number]
        work.score = rough[work.number] * _lateness(work, newest)
    found = sorted([work for work in found if work.score >= least], key=lambda work: -work.score)[: P.RELATED_TURNS]
    for work in found:
        work.score = _aboutness(plan, work) * _lateness(work, newest) * nearness(scope, work.number)
    return sorted([work for work in found if work.score], key=lambda work: -work.score)


def nearness(scope: Scope, turn: int) -> float:
    """A factor for a turn on the branch that is checked out, and for one that edited a file which is open."""
    on_branch = scope.branch and history.branch_of(scope, ids.locate_turn(turn)[1]) == scope.branch
    return (P.SAME_BRANCH if on_branch else 1.0) * (P.SAME_FILE if turn in scope.seen.beside else 1.0)


def _lateness(work: Work, newest: float) -> float:
    return 1 + P.LATELY / (1 + max(0, newest - work.time) / (P.LATELY_DAYS * DAY))


def _aboutness(plan: Plan, work: Work) -> float:
    """Like BM25, with more for words in what was asked and in how it ended. Without an end, a turn tells nothing."""
    asked = ended = size = 0
    has_end = False
    for passage in work.passages:
        size = ids.part_of(passage.id)
        for flags, mask in zip(passage.flags, plan.in_units(passage), strict=True):
            work.mask |= mask
            if flags & units.CLOSING and units.is_quotable(flags):
                ended, has_end = ended | mask, True
            elif flags & units.ROLE == units.USER:
                asked |= mask
    text = "".join([passage.terms for passage in work.passages])
    usual = P.SATURATION * (1 + size / P.USUAL_PARTS)
    score = P.IN_END * plan.weight(ended) + P.IN_REQUEST * plan.weight(asked)
    for term, (needle, bit) in zip(plan.terms, plan.needles, strict=True):
        if work.mask & bit:
            count = text.count(needle) or 1
            score += term.weight * count / (count + usual)
    return score * has_end
