"""Whether a match is good enough to speak."""

from __future__ import annotations

from deja.recall import parameters as P
from deja.recall.plan import TASK, Plan
from deja.recall.rank import Match


def objection(plan: Plan, match: Match) -> str:
    """Why a match may not be shown; nothing if it may."""
    if match.earned < P.EVIDENCE:
        return "too little evidence"
    if match.earned / plan.total < (P.TASK_COVERAGE if plan.intent == TASK else P.ASKED_COVERAGE):
        return "covers too little"
    return ""
