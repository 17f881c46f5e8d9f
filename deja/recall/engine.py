"""The one path from a prompt to a block, for the hook, `deja why` and the benchmarks."""

from __future__ import annotations

from deja.recall import block, gate, search
from deja.recall import parameters as P
from deja.recall.intent import TASK, WHY
from deja.recall.match import Match
from deja.recall.plan import Plan
from deja.recall.rank import rank
from deja.recall.scope import Scope
from deja.store.reader import Store
from deja.text.harness import is_notification, typed_text, without_own_blocks
from deja.text.pastes import is_output, pasted_errors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.recall.evidence import Quote


class Decision:
    """What recall decided for a prompt, and how."""

    def __init__(self) -> None:
        self.block = ""  # at most 1,536 bytes
        self.keys: list[int] = []  # of its evidence, for `Scope.shown`
        self.reason = ""  # why it spoke or kept silent
        self.plan: Plan | None = None
        self.matches: list[Match] = []  # the candidates, best first
        self.accepted: list[Match] = []
        self.budget = 0
        self.cut: list[tuple[Quote, str]] = []  # what was left out, and why


def recall(store: Store, prompt: str, scope: Scope) -> Decision:
    with store.snapshot():
        return _decide(store, prompt, scope)


def _decide(store: Store, prompt: str, scope: Scope) -> Decision:
    """Modules that only a match needs are imported once there is one: most prompts get silence."""
    decision = Decision()
    if scope.excluded or is_notification(prompt):
        decision.reason = "this project is excluded" if scope.excluded else "a machine sent this prompt"
        return decision
    plan = decision.plan = Plan(store, typed_text(without_own_blocks(prompt)), scope.projects, scope.now)
    stated = pasted_errors(plan.prompt)
    if stated and (same := _same_errors(store, plan, scope, stated)):
        decision.accepted, decision.reason = same, "the same error came before"
        decision.budget = P.TASK_BUDGET if same[0].project == scope.project else P.BORROWED_BUDGET
        _fill(decision, store, plan, scope)
        if decision.block or scope.shown.intersection(decision.keys):
            return decision
    _match_words(decision, store, plan, scope, new_error=any(map(is_output, stated)))
    if decision.accepted:
        decision.budget = _budget(plan)
        _fill(decision, store, plan, scope)
    return decision


def _budget(plan: Plan) -> int:
    """A reason may take the whole block; what a name is for takes more than a plain fact."""
    if plan.intent.kind == WHY:
        return block.ROOM
    explains = plan.intent.kind == TASK or any(term.kind == P.NAME_WEIGHT for term in plan.terms)
    return P.TASK_BUDGET if explains else P.FACT_BUDGET


def _same_errors(store: Store, plan: Plan, scope: Scope, stated: list[str]) -> list[Match]:
    """Where the prompt's error came before: in this project, or else in one other."""
    from deja.recall.errors import occurrences

    found = occurrences(store, plan.prompt, scope, stated)
    if len(stated) > 2:
        found = [o for o in found if o.coverage >= P.ERROR_COVERAGE or o.evidence >= P.TELLING_ERROR]
    matches = []
    for occurrence in [own for own in found if own.project in scope.projects][: P.MATCHES] or found[:1]:
        match = Match(store, plan, scope, occurrence.passage)
        match.anchor, match.score, match.by_error = (occurrence.passage, occurrence.unit), occurrence.likeness, True
        match.went_away = occurrence.went_away
        if occurrence.project not in scope.projects:
            match.borrowed = True
            match.label = f"same error in another project, {store.project(occurrence.project).name}"
        matches.append(match)
    return matches


def _match_words(decision: Decision, store: Store, plan: Plan, scope: Scope, new_error: bool) -> None:
    decision.accepted = []
    if plan.weight((1 << len(plan.terms)) - 1) < P.LEAST_WEIGHT:
        decision.reason = "the prompt has no telling word that history knows"
        return
    masks = search.candidates(store, plan)
    matches = decision.matches = rank(store, plan, scope, masks)
    if not matches:
        decision.reason = "only this conversation has these words"
        return
    in_hand = 0
    for passage, mask in masks.items() if scope.live else ():
        in_hand |= mask if scope.hides_passage(passage) else 0
    decision.reason = gate.objection(plan, matches[0], new_error, in_hand, underway=bool(scope.live))
    if not decision.reason:
        from deja.recall.reversals import with_later_words

        decision.reason = f"the best match has strength {gate.strength(plan, matches[0]):.2f}, which is enough"
        close = [match for match in matches[: P.MATCHES] if match.score >= P.RUNNER_UP * matches[0].score]
        if matches[0].is_note:  # beside what someone wrote down, a transcript has to earn its place by itself
            close = [m for m in close if m.is_note or not gate.objection(plan, m, new_error, in_hand, bool(scope.live))]
        decision.accepted = with_later_words(store, plan, scope, close, matches)


def _fill(decision: Decision, store: Store, plan: Plan, scope: Scope) -> None:
    from deja.recall.pack import pack

    packed = pack(store, plan, decision.accepted, decision.budget, scope.shown)
    decision.block, decision.keys, decision.cut = block.framed(packed.lines), packed.keys, packed.cut
    decision.reason = packed.reason or decision.reason
