"""`deja why`: the hook's decision for a prompt, as data."""

from __future__ import annotations

from typing import Any

from deja.lookup.reading import timestamp
from deja.recall import gate
from deja.recall.engine import recall
from deja.recall.match import Match
from deja.recall.plan import Plan
from deja.recall.scope import Scope
from deja.store.reader import Store
from deja.text.safe import clipped

_LAST = """
    SELECT id / 1000000000, agent, session, cwd, prompt, reply FROM events WHERE via = 'prompt' AND prompt != ''
    AND coalesce(project, 0) NOT IN (SELECT id FROM projects WHERE excluded) ORDER BY id DESC"""


def explain(store: Store, prompt: str, scope: Scope) -> dict[str, Any]:
    decision = recall(store, prompt, scope)
    plan = decision.plan
    matches = list(dict.fromkeys([*decision.matches, *decision.accepted]))
    return {
        "prompt": prompt,
        "project": store.project(scope.project).name if scope.project else None,
        "intent": plan.intent.kind if plan else None,
        "terms": [
            {"term": term.text, "passages": term.passages, "weight": round(term.weight, 2)}
            for term in ([*plan.terms, *plan.unknown[:20]] if plan else [])
        ],
        "candidates": [_candidate(store, plan, match, match in decision.accepted) for match in matches if plan],
        "cut": [{"text": clipped(quote.load(store), 200), "why": why} for quote, why in decision.cut],
        "budget": decision.budget,
        "spoke": bool(decision.block),
        "reason": decision.reason,
        "block": decision.block,
    }


def explain_last(store: Store) -> dict[str, Any] | None:
    """The last prompt that the hook saw, decided again on today's history, beside what it got then."""
    for time, agent, session, cwd, prompt, reply in store.db.execute(_LAST):
        scope = Scope(store, cwd, agent, session)
        if scope.excluded:
            continue
        sql = "SELECT reply FROM events WHERE session = ? AND id / 1000000000 <= ? ORDER BY id DESC LIMIT 200 OFFSET 1"
        scope.remember([earlier for (earlier,) in store.rows(sql, session, time)])
        return explain(store, prompt, scope) | {"asked": timestamp(time), "given": reply}
    return None


def _candidate(store: Store, plan: Plan, match: Match, accepted: bool) -> dict[str, Any]:
    return {
        "id": store.conversation(match.conversation).short,
        "turn": match.turn,
        "time": timestamp(match.time),
        "score": round(match.score, 2),
        "strength": None if match.by_error else round(gate.strength(plan, match), 2),
        "terms": [term.text for i, term in enumerate(plan.terms) if match.reach >> i & 1],
        "accepted": accepted,
        "note": match.label or ("same error" if match.by_error else ""),
    }
