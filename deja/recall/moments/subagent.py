"""When a subagent starts: the earlier work on its task, and what every context of the project should know."""

from __future__ import annotations

from deja.evidence import block
from deja.evidence.offer import Offer
from deja.recall.matching import parameters as P
from deja.recall.matching.candidates import candidates
from deja.recall.matching.plan import Plan
from deja.recall.matching.retelling import retold
from deja.recall.matching.work import Work, related
from deja.recall.moments.opening import add_pins
from deja.store import ids
from deja.store.scope import Scope

SHARES = (620, 460)  # bytes, for the best turn and the next


def done_before(scope: Scope, task: str) -> list[int]:
    """The turns that did much of a task, the best first."""
    plan = Plan(scope, task, scope.projects, scope.now, P.BRIEF_TERMS)
    enough = P.SUBAGENT_STRENGTH * max(plan.total, 1) ** 0.5
    found = related(scope, plan, candidates(scope, plan), enough * P.RETOLD_RUNNER_UP) if plan.terms else []
    return [work.number for work in found if work.score >= enough][: len(SHARES)]


def briefing(scope: Scope, turns: list[int]) -> Offer:
    offer = Offer(block.ROOM)
    add_pins(scope, offer)
    found = [Work(scope, turn) for turn in turns if scope.owns(*ids.locate_turn(turn)[:2])]
    retold(scope, None, [work for work in found if work.passages], SHARES, offer)
    return offer
