"""`deja why`: the hook's decision for a prompt, as data."""

from __future__ import annotations

from typing import Any

from deja.evidence import render
from deja.evidence.transcript import timestamp
from deja.index.units import checksum
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.recall.matching.work import Work
from deja.recall.prompt import gate
from deja.recall.prompt.engine import recall
from deja.store import events
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.store.seen import Seen
from deja.text.safe import clipped


def explain(scope: Scope, prompt: str) -> dict[str, Any]:
    decision = recall(scope, prompt)
    plan = decision.plan
    matches = list(dict.fromkeys([*decision.matches, *decision.accepted]))
    return {
        "moment": "prompt",
        "prompt": prompt,
        "project": scope.store.project(scope.project).name if scope.project else None,
        "intent": plan.intent.kind if plan else None,
        "terms": [
            {"term": term.text, "passages": term.passages, "weight": round(term.weight, 2)}
            for term in ([*plan.terms, *plan.unknown[:20]] if plan else [])
        ],
        "candidates": [_candidate(scope, plan, match, match in decision.accepted) for match in matches if plan],
        "related": [_related(scope, plan, work) for work in decision.work if plan],
        "cut": [{"text": clipped(render.line(quote.line(scope)), 200), "why": why} for quote, why in decision.cut],
        "budget": decision.budget,
        "spoke": bool(decision.block),
        "reason": decision.reason,
        "block": decision.block,
    }


def explain_last(store: Store) -> dict[str, Any] | None:
    """The last prompt that the hook saw, decided again on today's history, beside what it got then."""
    everywhere = Scope.by_hand(store)
    prompts = (found for found in events.retrievals(everywhere) if found.via == "prompt")
    last = next((found for found in prompts if events.texts(everywhere, found)[0]), None)  # once its transcript is read
    if last is None:
        return None
    seen = Seen.in_session(store, last.agent, last.session)
    for earlier in events.blocks_in(everywhere, last.agent, last.session, last.id)[-200:]:
        seen.shown.update(map(checksum, events.texts(everywhere, earlier)[1].split("\n")))
    prompt, reply = events.texts(everywhere, last)
    scope = Scope.for_agent(store, last.cwd, seen).unasked()
    return explain(scope, prompt) | {"asked": timestamp(last.time), "given": reply}


def _candidate(scope: Scope, plan: Plan, match: Match, accepted: bool) -> dict[str, Any]:
    return {
        "id": scope.conversation(match.conversation).short,
        "turn": match.turn,
        "time": timestamp(match.time),
        "score": round(match.score, 2),
        "strength": None if match.by_error else round(gate.strength(plan, match), 2),
        "terms": [term.text for i, term in enumerate(plan.terms) if match.reach >> i & 1],
        "accepted": accepted,
        "note": match.label or ("same error" if match.by_error else ""),
    }


def _related(scope: Scope, plan: Plan, work: Work) -> dict[str, Any]:
    short, strength = scope.conversation(work.conversation).short, round(gate.work_strength(plan, work), 2)
    return {"id": short, "turn": work.turn, "time": timestamp(work.time), "strength": strength}
