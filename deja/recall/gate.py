"""Whether the best match is good enough to speak."""

from __future__ import annotations

from deja.recall import parameters as P
from deja.recall import units
from deja.recall.plan import TASK, Plan
from deja.recall.rank import Match

LONG_PROMPT = 30  # distinct terms


def strength(plan: Plan, match: Match) -> float:
    return float(match.score / max(plan.total, 1.0) ** P.DILUTION)


def objection(plan: Plan, match: Match, new_error: bool, in_hand: int) -> str:
    """Why a match may not be shown; nothing if it may. `in_hand` are the terms that the live conversation has."""
    needed, occasion = (P.TASK_STRENGTH, "a task") if plan.intent == TASK else (P.ASKED_STRENGTH, "a question")
    if new_error:
        needed, occasion = needed * P.NEW_ERROR, "an error that history has not seen"
    elif _states_rule(match):
        needed, occasion = needed * P.LESSON, f"{occasion} that a rule may apply to"
    if plan.weight(match.reach & in_hand) > 0.8 * plan.weight(match.reach):
        needed, occasion = needed * P.IN_HAND, f"{occasion}, on a subject that this conversation is already on"
    if strength(plan, match) < needed:
        return f"the best match has strength {strength(plan, match):.2f}, under the {needed:.2f} needed for {occasion}"
    least = P.LONG_COVERAGE if len(plan.all) > LONG_PROMPT else P.COVERAGE
    if (covered := _coverage(plan, match)) < least:
        return f"the best match covers {covered:.0%} of the prompt, under the {least:.0%} needed"
    return ""


def _coverage(plan: Plan, match: Match) -> float:
    """The share of the prompt's weight that a match earns. A paste is judged by its most telling terms alone."""
    if len(plan.all) <= LONG_PROMPT:
        return match.earned / plan.total
    known = sum(term.weight for term in plan.terms)
    return match.earned / (known + min(plan.total - known, known / 2))


def _states_rule(match: Match) -> bool:
    """A note, or a brief exchange that ends in a rule. Long turns say "must" and "never" in passing."""
    return match.flags & units.ROLE == units.NOTE or any(
        flags & units.RULE and units.is_quotable(flags)
        for passage in match.passages
        if 0 <= passage.turn - match.turn <= 1 and match.is_brief(match.turn) and match.is_brief(passage.turn)
        for flags in passage.numbers[3::4]
    )
