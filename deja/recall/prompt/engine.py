"""The one path from a prompt to a block, for the hook, `deja why` and the benchmarks."""

from __future__ import annotations

from deja.evidence import block
from deja.recall.matching import parameters as P
from deja.recall.matching.candidates import best_turns, candidates
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.recall.matching.work import Work, related
from deja.recall.prompt import gate
from deja.recall.prompt.rank import rank
from deja.records import kinds
from deja.shell.pastes import is_output, pasted_errors
from deja.store import ids
from deja.store.scope import Scope
from deja.text.english.intent import TASK, WHY
from deja.text.harness import is_notification, typed_text, without_own_blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.evidence.offer import Offer
    from deja.recall.matching.quotes import Quote


class Decision:
    """What recall decided for a prompt, and how."""

    def __init__(self) -> None:
        self.offer: Offer | None = None
        self.reason = ""  # why it spoke or kept silent
        self.plan: Plan | None = None
        self.matches: list[Match] = []  # the candidates, best first
        self.accepted: list[Match] = []
        self.work: list[Work] = []  # whole turns that may bear on it, best first
        self.budget = 0
        self.cut: list[tuple[Quote, str]] = []  # what was left out, and why

    @property
    def hints(self) -> list[int]:
        """The turns that are worth telling if the agent goes on to open a file that they edited."""
        plan = self.plan
        found = [ids.turn_key(match.anchor[0]) for match in self.accepted if not match.lender]
        return found + [work.number for work in self.work if plan and gate.work_strength(plan, work) >= P.HINT_STRENGTH]

    @property
    def block(self) -> str:
        return block.framed(self.offer.entries) if self.offer else ""


def recall(scope: Scope, prompt: str) -> Decision:
    with scope.store.snapshot():
        return _decide(scope, prompt)


def _decide(scope: Scope, prompt: str) -> Decision:
    """Modules that only a match needs are imported once there is one: most prompts get silence."""
    decision = Decision()
    if scope.excluded or is_notification(prompt):
        decision.reason = "this project is excluded" if scope.excluded else "a machine sent this prompt"
        return decision
    plan = decision.plan = Plan(scope, typed_text(without_own_blocks(prompt)), scope.projects, scope.now, near=True)
    stated = pasted_errors(plan.prompt)
    if stated and (same := _same_errors(scope, plan, stated)):
        decision.accepted, decision.reason = same, "the same error came before"
        decision.budget = P.TASK_BUDGET if not same[0].lender else P.BORROWED_BUDGET
        if _fill(decision, scope, plan):
            return decision
    masks = candidates(scope, plan) if plan.weight((1 << plan.typed) - 1) >= P.LEAST_WEIGHT else {}
    _match_words(decision, scope, plan, masks, new_error=any(map(is_output, stated)))
    if decision.accepted:
        decision.budget = _budget(plan, decision.accepted[0])
        if _fill(decision, scope, plan):
            return decision
    decision.work = related(scope, plan, masks, P.HINT_STRENGTH * max(plan.total, 1) ** 0.5)
    if decision.work and gate.goes_on_from(plan, decision.work[0], scope.seen.underway):
        _retell(decision, scope, plan)
    return decision


def _budget(plan: Plan, best: Match) -> int:
    """A reason may take the whole block, and so may a long turn, in which the answer is harder to place."""
    if plan.intent.kind == WHY or not best.brief:
        return block.ROOM
    explains = plan.intent.kind == TASK or any(term.kind == P.NAME_WEIGHT for term in plan.terms)
    return P.TASK_BUDGET if explains else P.FACT_BUDGET


def _same_errors(scope: Scope, plan: Plan, stated: list[str]) -> list[Match]:
    """Where the prompt's error came before: in this project, or else in one other."""
    from deja.recall.matching.occurrences import occurrences, unasked

    found = unasked(scope, occurrences(scope, plan.prompt, stated))
    if not found and any(map(is_output, stated)):
        from deja.recall.matching.wordings import main_error, same_wording

        found = same_wording(scope, main_error(stated))
    elif len(stated) > 2:
        found = [o for o in found if o.coverage >= P.ERROR_COVERAGE or o.evidence >= P.TELLING_ERROR]
    matches = []
    for occurrence in [own for own in found if scope.owns(own.project, own.conversation)][: P.MATCHES] or found[:1]:
        match = Match(scope, plan, occurrence.passage)
        match.anchor, match.score, match.by_error = (occurrence.passage, occurrence.unit), occurrence.likeness, True
        match.went_away = occurrence.went_away
        if not scope.owns(occurrence.project, occurrence.conversation):
            from deja.recall.matching.lending import Lender

            match.lender = Lender(scope, occurrence.project, occurrence.record, occurrence.line, plan.prompt)
            match.label = "same error in another project"
        matches.append(match)
    return matches


def _match_words(decision: Decision, scope: Scope, plan: Plan, masks: dict[int, int], new_error: bool) -> None:
    decision.accepted, shortlist = [], best_turns(plan, masks)
    matches = decision.matches = rank(scope, plan, shortlist)
    if not matches:
        live = "only this conversation has these words"
        decision.reason = live if plan.in_hand else "the prompt has no telling word that history knows"
        return
    decision.reason = gate.objection(plan, matches[0], new_error, underway=scope.seen.underway)
    if not decision.reason:
        from deja.recall.prompt.reversals import with_later_words

        decision.reason = f"the best match has strength {gate.strength(plan, matches[0]):.2f}, which is enough"
        if not matches[0].brief:
            matches = decision.matches = rank(scope, plan, shortlist, matches)
        least = P.RUNNER_UP if matches[0].brief else P.LONG_RUNNER_UP
        close = [match for match in matches[: P.MATCHES] if match.score >= least * matches[0].score]
        if matches[0].is_note:  # beside what someone wrote down, a transcript has to earn its place by itself
            close = [m for m in close if m.is_note or not gate.objection(plan, m, new_error, scope.seen.underway)]
        decision.accepted = with_later_words(scope, plan, close, matches)


def _fill(decision: Decision, scope: Scope, plan: Plan) -> bool:
    """Returns whether the prompt is answered, now or by a block that the context holds."""
    from deja.evidence.offer import Offer
    from deja.recall.matching.pack import pack

    packed = pack(scope, plan, decision.accepted, decision.budget, scope.seen.shown)
    decision.offer, decision.cut, decision.reason = Offer(block.ROOM), packed.cut, packed.reason or decision.reason
    for entry in packed.entries:
        is_note = bool(entry.citation and entry.citation.agent == kinds.NOTES)
        decision.offer.add("note" if is_note else "earlier work", entry, packed.keys)
    return bool(packed.entries or scope.seen.shown.intersection(packed.keys))


def _retell(decision: Decision, scope: Scope, plan: Plan) -> None:
    from deja.evidence.offer import Offer
    from deja.recall.matching.retelling import retold

    best = decision.work[0]
    decision.offer, decision.budget = Offer(block.ROOM), block.ROOM
    decision.reason = f"it takes up earlier work, with strength {gate.work_strength(plan, best):.2f}"
    close = [work for work in decision.work if work.score >= P.RETOLD_RUNNER_UP * best.score]
    if best.key not in scope.seen.shown:
        retold(scope, plan, close, P.RETOLD_SHARES, decision.offer)
