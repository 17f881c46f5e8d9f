"""Find the question that a user's message answers, so that a password given in reply is masked."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable
from typing import Any

from deja.records import kinds
from deja.redact import redact_answer
from deja.store import ids

LOOK_BACK = 200  # records

_ASKS = re.compile(r"(?:^|_)ask|question|user_input", re.IGNORECASE)  # the names of tools that put a question
_INLINE = re.compile(r"^[^\n?]{1,2000}\?(?=\s)", re.MULTILINE)


def asked(kind: str, tool: str, text: str, target: str) -> str:
    """What a record says to the user, if anything."""
    if kind == kinds.AGENT and tool not in kinds.ASIDES:
        return text
    return target if kind == kinds.TOOL and _ASKS.search(tool) else ""


def mask(question: str, reply: str) -> str:
    return redact_answer(question, reply) if question else reply


def mask_inline(text: str, tool: str, questions: str = "") -> str:
    """Speech that came through a tool puts each question before its answer. `questions` has them, one to a line."""
    if not tool:
        return text
    known = "|".join(map(re.escape, filter(None, questions.split("\n"))))
    found = list((re.compile(f"^(?:{known})", re.MULTILINE) if known else _INLINE).finditer(text))
    starts = [question.start() for question in found] + [len(text)]
    kept = [text[: starts[0]]]
    for question, end in zip(found, starts[1:], strict=True):
        answer = text[question.end() : end]
        kept += (question[0], answer.replace(answer.strip(), redact_answer(question[0], answer.strip()), 1))
    return "".join(kept)


def mask_first(
    db: sqlite3.Connection, conversation: int, rows: list[tuple[Any, ...]], place: Callable[[int], int | None]
) -> None:
    """Mask, in place, the rows that answer what an earlier read stored. `place` gives the id of a key that has one."""
    first, last = ids.record_range(conversation)
    sql = "SELECT kind, tool, text, target FROM records WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT ?"
    question = None
    for n, row in enumerate(rows):
        if asked(row[1], *row[4:7]):
            return
        if row[1] == kinds.USER:
            if question is None:
                earlier = db.execute(sql, (first, place(row[0]) or last, LOOK_BACK)).fetchall()
                question = next(filter(None, (asked(*record) for record in earlier)), "")
            rows[n] = (*row[:5], mask(question, row[5]), *row[6:])
