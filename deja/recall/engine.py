"""The one path from a prompt to a block, for the hook, `deja why` and the benchmarks."""

from __future__ import annotations

from deja.recall import block, errors, gate, search
from deja.recall import parameters as P
from deja.recall.pack import Packed, pack
from deja.recall.plan import WHY, Plan
from deja.recall.rank import Match, rank
from deja.recall.scope import Scope
from deja.store.reader import Store
from deja.text.harness import is_notification, typed_text, without_own_blocks


class Decision:
    """What recall decided for a prompt, and how."""

    def __init__(self) -> None:
        self.block = ""  # at most 1,536 bytes
        self.reason = ""  # why it spoke or kept silent
        self.plan: Plan | None = None
        self.matches: list[Match] = []
        self.packed = Packed()  # `packed.keys` are for `Scope.shown`


def recall(store: Store, prompt: str, scope: Scope) -> Decision:
    decision = Decision()
    if scope.excluded or is_notification(prompt):
        return decision
    plan = decision.plan = Plan(store, typed_text(without_own_blocks(prompt)), scope.projects, scope.now)
    accepted = []
    for occurrence in errors.occurrences(store, plan.prompt, scope)[:2]:
        match = Match(store, plan, scope, occurrence.passage)
        match.anchor, match.score = (occurrence.passage, occurrence.unit), occurrence.likeness
        accepted.append(match)
        decision.reason = "error"
    if not accepted:
        decision.matches = rank(store, plan, scope, search.best_turns(plan, search.candidates(store, plan)))
        if decision.matches and not gate.objection(plan, decision.matches[0]):
            accepted = [m for m in decision.matches[:4] if m.score >= P.RUNNER_UP * decision.matches[0].score]
    if accepted:
        decision.packed = pack(store, plan, accepted, block.ROOM if plan.intent == WHY else P.FACT_BUDGET, scope.shown)
        decision.block = block.framed(decision.packed.lines)
    return decision
