"""Whether the best match is good enough to speak."""

from __future__ import annotations

from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.recall.matching.work import Work
from deja.text.english.intent import HOW, TASK


def strength(plan: Plan, match: Match) -> float:
    """The score, less for each word of the prompt that the match lacks."""
    fit = _coverage(plan, match) ** (P.COVERAGE if match.brief else P.LONG_COVERAGE)
    return float(match.score * _typed(plan, match.reach) * fit / max(plan.total, P.LEAST_WEIGHT) ** P.DILUTION)


def objection(plan: Plan, match: Match, new_error: bool, underway: bool) -> str:
    """Why a match may not be shown; nothing if it may."""
    in_hand = plan.in_hand
    doubtful = underway and _may_be_in_hand(plan, match, in_hand)
    asks = _asks_history(plan, match, in_hand, doubtful)
    needed, occasion = (P.ASKED_STRENGTH, "a question") if asks else (P.TASK_STRENGTH, "a task")
    if new_error:
        needed, occasion = needed * P.NEW_ERROR, "an error that history has not seen"
    elif match.states_rule():
        needed, occasion = needed * P.LESSON, f"{occasion} that a rule may apply to"
    if doubtful:
        needed, occasion = needed * P.IN_HAND, f"{occasion} that follows on from this conversation"
    if (found := strength(plan, match)) < needed:
        return f"the best match has strength {found:.2f}, under the {needed:.2f} needed for {occasion}"
    if not asks and plan.total < P.TASK_WEIGHT and not any(term.kind == P.NAME_WEIGHT for term in plan.terms):
        return "the prompt is too short to be a task of its own"
    if not (match.brief or plan.is_long) and (covered := _coverage(plan, match)) < P.LEAST_COVERAGE:
        return f"the best match is a long turn, and covers only {covered:.0%} of the prompt"
    if plan.is_long and not new_error and (covered := _coverage(plan, match)) < P.BRIEFING_COVERAGE:
        return f"the best match covers {covered:.0%} of the prompt, under the {P.BRIEFING_COVERAGE:.0%} needed"
    return ""


def work_strength(plan: Plan, work: Work) -> float:
    return float(work.score * _typed(plan, work.mask) / max(plan.total, 1) ** 0.5)


def goes_on_from(plan: Plan, work: Work, underway: bool) -> bool:
    """Whether a prompt that no one passage answers still takes up some earlier work."""
    if not underway:
        return work_strength(plan, work) >= P.FIRST_STRENGTH
    fresh = plan.weight(work.mask & ~plan.in_hand)
    return work_strength(plan, work) >= P.LATER_STRENGTH and fresh >= max(P.FRESH_WEIGHT, P.FRESH_SHARE * plan.total)


def _may_be_in_hand(plan: Plan, match: Match, in_hand: int) -> bool:
    """Most prompts in mid-conversation are about the work in hand, and some long turn always shares their words."""
    if plan.intent.goes_on or not (match.is_note or match.brief):
        return True
    return not plan.intent.looks_back and plan.weight(match.reach & in_hand) > plan.weight(match.reach) / 2


def _asks_history(plan: Plan, match: Match, in_hand: int, doubtful: bool) -> bool:
    """Whether a prompt is a question that the past is expected to answer, rather than the code or the agent."""
    intent = plan.intent
    if intent.kind == TASK or (doubtful and intent.points):
        return False
    if intent.looks_back or (not doubtful and (intent.kind == HOW or match.brief)):
        return True
    fresh = match.reach & ~in_hand
    return any(term.kind == P.NAME_WEIGHT and fresh >> i & 1 for i, term in enumerate(plan.terms))


def _coverage(plan: Plan, match: Match) -> float:
    """The share of the prompt's weight that a match earns. A paste is judged by its most telling terms alone."""
    if not plan.is_long:
        return match.earned * _typed(plan, match.reach) / plan.total
    known = sum(term.weight for term in plan.terms)
    return match.earned / (known + min(plan.total - known, known / 2))


def _typed(plan: Plan, mask: int) -> float:
    """The share of a match that counts for the gate. Near words choose among matches, but are no grounds to speak."""
    whole = plan.weight(mask)
    return plan.weight(mask & (1 << plan.typed) - 1) / whole if whole else 1.0
