"""The few lines that show why a conversation matched, and what came of it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from deja.index import units
from deja.recall.matching.match import Passage
from deja.recall.matching.plan import Plan
from deja.records import kinds
from deja.store import ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.terms import is_unspaced, terms

WIDTH = 260  # characters
MATCHES = 2
REPLACED_NOTE = "replaced note"

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+|[^\W\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


@dataclass
class Excerpt:
    kind: str  # a record's kind, "error", "failed", "title" or REPLACED_NOTE
    text: str
    highlights: list[tuple[int, int]]


def passage_excerpts(scope: Scope, plan: Plan, passage: int, phrases: list[str]) -> tuple[int, list[Excerpt]]:
    """A passage's time; its best-matching units, and then the outcome of its turn."""
    _, conversation, turn = ids.locate_passage(passage)
    sql = "SELECT id, time, units, terms FROM passages WHERE id BETWEEN ?1 AND ?1 | 255 AND (id = ?1 OR closing)"
    own, *later = [Passage(plan, row) for row in scope.store.rows(sql, passage)]
    if passage & ids.LAST_PART == ids.LAST_PART:
        return own.time, [_excerpt("title", scope.conversation(conversation).title, plan, phrases)]
    found = [
        (plan.weight(mask), tuple(each.numbers[4 * i : 4 * i + 4]))
        for each in (own, *later[-1:])
        for i, mask in enumerate(each.unit_masks())
    ]
    found = [
        (weight / (2 if unit[3] & (units.EMPTY | units.DISPROVED | units.FAULT) else 1), unit) for weight, unit in found
    ]
    chosen = [unit for weight, unit in sorted(found, key=lambda item: -item[0])[:MATCHES] if weight]
    outcomes = [unit for _, unit in found if unit[3] & units.CLOSING and not unit[3] & (units.EMPTY | units.DISPROVED)]
    chosen += [unit for unit in outcomes if unit[2] - unit[1] > 20][:1]
    excerpts: list[Excerpt] = []
    for position, start, end, flags in sorted(set(chosen)):
        for record in scope.records("r.id = ?", ids.record_id(conversation, turn, position)):
            if flags & units.ROLE == units.ERROR:
                excerpt = _excerpt("error", record.detail[start:end], plan, phrases)
            elif record.kind == kinds.EDIT:
                excerpt = _excerpt(record.kind, f"{record.target.rpartition('/')[2]}: {record.text}", plan, phrases)
            else:
                excerpt = _excerpt(_kind(record), record.text[start:end], plan, phrases)
            if not any(excerpt.text in other.text for other in excerpts):
                excerpts.append(excerpt)
    return own.time, excerpts


def literal_excerpt(record: Stored, literal: str) -> Excerpt:
    text = " ".join((record.text if literal.lower() in record.text.lower() else record.detail).split())
    return _windowed(_kind(record), text, _occurrences(text, literal))


def _kind(record: Stored) -> str:
    if record.kind == kinds.NOTE and record.data:
        return REPLACED_NOTE
    return "failed" if record.kind == kinds.RUN and record.outcome else record.kind


def _excerpt(kind: str, text: str, plan: Plan, phrases: list[str]) -> Excerpt:
    text = " ".join(text.replace("**", "").split())
    wanted = {term.text for term in plan.terms}
    spans = [span for phrase in phrases for span in _occurrences(text, phrase)]
    if not spans:
        for word in _WORD.finditer(text):
            if is_unspaced(word[0][0]):
                spans += [(i, i + 2) for i in range(word.start(), word.end() - 1) if text[i : i + 2] in wanted]
            elif not wanted.isdisjoint(terms(word[0])):
                spans.append(word.span())
    return _windowed(kind, text, spans)


def _occurrences(text: str, literal: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(re.escape(literal), text, re.IGNORECASE)]


def _windowed(kind: str, text: str, spans: list[tuple[int, int]]) -> Excerpt:
    """The stretch of text with the most highlights, which are merged where they overlap."""
    start = 0
    if len(text) > WIDTH:
        densest = max(spans[:50], key=lambda a: sum(a[0] <= b[0] < a[0] + WIDTH - 60 for b in spans), default=(0, 0))
        start = max(0, min(densest[0] - 60, len(text) - WIDTH))
    shown = ("…" if start else "") + text[start : start + WIDTH] + ("…" if start + WIDTH < len(text) else "")
    shift = bool(start) - start
    merged: list[tuple[int, int]] = []
    for first, last in sorted(span for span in spans if start <= span[0] and span[1] <= start + WIDTH):
        if merged and first + shift <= merged[-1][1]:
            first = merged.pop()[0] - shift
        merged.append((first + shift, last + shift))
    return Excerpt(kind, shown, merged)
