"""Lessons with their evidence and their cost, for a person."""

from __future__ import annotations

from typing import Any

from deja.errors import DejaError, NotFoundError
from deja.evidence import render
from deja.evidence.transcript import timestamp
from deja.index.lessons import table
from deja.recall.lessons.current import Told, lessons, told
from deja.store import history
from deja.store.scope import Scope


def listed(scope: Scope, dropped: bool = False) -> list[Told]:
    """The costliest first: those that hold, or else those that were dropped."""
    return told(scope, lessons(scope, dropped))


def find(scope: Scope, reference: str, dropped: bool = False) -> Told:
    found = [one for one in listed(scope, dropped) if reference and one.id.startswith(reference.lower())]
    if not found:
        listing = "deja lessons --dropped" if dropped else "deja lessons"
        raise NotFoundError(f"no lesson here has the id {reference!r}; `{listing}` lists them")
    if len(found) > 1:
        raise DejaError(f"{reference!r} fits {len(found)} lessons: {', '.join(one.id for one in found)}")
    return found[0]


def as_json(scope: Scope, one: Told) -> dict[str, Any]:
    lesson = one.lesson
    records = [record for source in lesson.sources if (record := history.record(scope, source, with_void=True))]
    typed = lesson.kind == table.INSTRUCTION
    return {
        "id": one.id,
        "kind": lesson.kind,
        "lines": render.lines(*one.entry().lines),
        **{part: one.texts.get(part) for part in (table.COMMAND, table.ERROR, table.REMEDY, table.REASON, table.WORDS)},
        "other_project": one.borrowed,
        "conversations": len(lesson.sources),
        "wasted_calls": 0 if typed else lesson.calls,
        "repeated_prompts": lesson.calls if typed else 0,
        "last": timestamp(max([record.time for record in records], default=one.citation.time)),
        "sources": [f"{scope.conversation(record.conversation).short}:{record.turn}" for record in records],
    }
