"""`deja why` for the moments that are no prompt: what would be said, and what is left out."""

from __future__ import annotations

from typing import Any

from deja.evidence import block, render
from deja.evidence.offer import Offer
from deja.index.edits import editors
from deja.recall.moments.file import file_history
from deja.recall.moments.opening import opening
from deja.recall.moments.result import known_error
from deja.recall.moments.subagent import briefing, done_before
from deja.store.scope import Scope
from deja.text.safe import clipped

Explanation = dict[str, Any]


def of_opening(scope: Scope, agent: str) -> Explanation:
    silence = "there is no pinned note, lesson, earlier work on this branch or usual command"
    return _explained(scope, "opening", agent, opening(scope, agent), silence)


def of_file(scope: Scope, path: str) -> Explanation:
    turns = editors(scope, path)
    silence = f"none of the {len(turns)} turns that edited a file of this name ended on a reason that still holds"
    offer = file_history(scope, path, turns)
    return _explained(scope, "file", path, offer, silence if turns else "no conversation has edited it")


def of_result(scope: Scope, command: str, output: str) -> Explanation:
    silence = "the error belongs to no lesson, and has no fix that a command proved"
    return _explained(scope, "result", output, known_error(scope, command, output), silence)


def of_subagent(scope: Scope, task: str) -> Explanation:
    offer = briefing(scope, done_before(scope, task))
    return _explained(scope, "subagent", task, offer, "no earlier turn did enough of this task")


def _explained(scope: Scope, moment: str, subject: str, offer: Offer, silence: str) -> Explanation:
    text = "" if scope.excluded else block.framed(offer.entries)
    return {
        "moment": moment,
        "subject": subject,
        "project": scope.store.project(scope.project).name if scope.project else None,
        "cut": [{"text": clipped(" ".join(render.lines(entry)), 200), "why": why} for entry, why in offer.left_out],
        "spoke": bool(text),
        "reason": f"it has {offer.summary()}" if text else "this project is excluded" if scope.excluded else silence,
        "block": text,
    }
