"""Find the question that a user's message answers, so that a password given in reply is masked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import islice

from deja.records import kinds
from deja.records.record import Record
from deja.redact import redact_answer
from deja.store.write.records import Row

LOOK_BACK = 200  # records

_ASKS = re.compile(r"(?:^|_)ask|question|user_input", re.IGNORECASE)  # the names of tools that put a question
_INLINE = re.compile(r"^[^\n?]{1,2000}\?(?=\s)", re.MULTILINE)


def asked(record: Record | Row) -> str:
    """What a record says to the user, if anything."""
    if record.kind == kinds.AGENT and record.tool not in kinds.ASIDES:
        return record.text
    return record.target if record.kind == kinds.TOOL and _ASKS.search(record.tool) else ""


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


def mask_first(rows: list[Row], leading_to: Callable[[Row], Iterator[Row]]) -> None:
    """Mask the rows that answer what an earlier read stored. `leading_to` gives those records, backwards."""
    question = None
    for row in rows:
        if asked(row):
            return
        if row.kind == kinds.USER:
            if question is None:
                question = next(filter(None, map(asked, islice(leading_to(row), LOOK_BACK))), "")
            row.text = mask(question, row.text)
