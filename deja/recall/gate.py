"""Whether the best match is good enough to speak."""

from __future__ import annotations

from deja.recall import parameters as P
from deja.recall.match import Match
from deja.recall.plan import TASK, Plan


def strength(plan: Plan, match: Match) -> float:
    return float(match.score / max(plan.total, P.LEAST_WEIGHT) ** P.DILUTION)


def objection(plan: Plan, match: Match, new_error: bool, in_hand: int, underway: bool) -> str:
    """Why a match may not be shown; nothing if it may. `in_hand` are the terms that the live conversation has."""
    needed, occasion = (P.TASK_STRENGTH, "a task") if plan.intent == TASK else (P.ASKED_STRENGTH, "a question")
    brief = match.is_brief(match.turn)
    if new_error:
        needed, occasion = needed * P.NEW_ERROR, "an error that history has not seen"
    elif match.states_rule():
        needed, occasion = needed * P.LESSON, f"{occasion} that a rule may apply to"
    follows_on = plan.goes_on or plan.weight(match.reach & in_hand) > plan.weight(match.reach) / 2
    if underway and follows_on and not plan.looks_back:
        needed, occasion = needed * P.IN_HAND, f"{occasion} that follows on from this conversation"
    if strength(plan, match) < needed:
        return f"the best match has strength {strength(plan, match):.2f}, under the {needed:.2f} needed for {occasion}"
    if not new_error and (plan.is_long or (underway and not (plan.looks_back or brief))):
        least = P.DOUBTFUL_COVERAGE
    else:
        least = P.COVERAGE if brief and not new_error else P.LONG_COVERAGE
    if (covered := _coverage(plan, match)) < least:
        return f"the best match covers {covered:.0%} of the prompt, under the {least:.0%} needed"
    return ""


def _coverage(plan: Plan, match: Match) -> float:
    """The share of the prompt's weight that a match earns. A paste is judged by its most telling terms alone."""
    if not plan.is_long:
        return match.earned / plan.total
    known = sum(term.weight for term in plan.terms)
    return match.earned / (known + min(plan.total - known, known / 2))
