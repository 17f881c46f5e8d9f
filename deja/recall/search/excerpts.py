"""The few lines that show why a conversation matched, and what came of it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from deja.index import reader, units
from deja.index.passage import Passage, Unit
from deja.recall.search.query import Query
from deja.records import kinds
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.terms import is_unspaced, terms

WIDTH = 260  # characters
MATCHES = 2
REPLACED_NOTE = "replaced note"

# Compiled only for text that needs it, since ranges this wide take milliseconds.
_WORD = r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+|[^\W\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"


@dataclass
class Excerpt:
    kind: str  # a record's kind, "error", "failed", "title" or REPLACED_NOTE
    text: str
    highlights: list[tuple[int, int]]


def passage_excerpts(scope: Scope, query: Query, own: Passage, phrases: list[str]) -> list[Excerpt]:
    """A passage's best-matching units, and then the outcome of its turn."""
    project, conversation, turn = ids.locate_passage(own.id)
    if own.is_title:
        return [_excerpt("title", scope.conversation(conversation).title, query, phrases)]
    later = reader.gist(scope, (own.id + 1, ids.passage_range(project, conversation, turn, turn)[1]), -1)
    closing = [each for each in later if any(flags & (units.CLOSING | units.FIX) for flags in each.flags)]
    found = [(_weight(query, unit), unit) for each in (own, *closing[-1:]) for unit in each.units()]
    chosen = [unit for weight, unit in sorted(found, key=lambda item: -item[0])[:MATCHES] if weight]
    chosen = chosen or [unit for _, unit in found if units.is_quotable(unit.flags)][:1]  # it matched in meaning
    outcomes = [unit for _, unit in found if unit.flags & units.CLOSING and units.is_quotable(unit.flags)]
    chosen += [unit for unit in outcomes if unit.length > 20][:1]
    excerpts: list[Excerpt] = []
    for unit in sorted(set(chosen), key=lambda unit: (unit.record, unit.start, unit.end, unit.flags)):
        if record := history.record(scope, unit.record):
            if unit.role == units.ERROR:
                excerpt = _excerpt("error", record.detail[unit.start : unit.end], query, phrases)
            elif record.kind == kinds.EDIT:
                excerpt = _excerpt(record.kind, f"{record.target.rpartition('/')[2]}: {record.text}", query, phrases)
            else:
                excerpt = _excerpt(_kind(record), record.text[unit.start : unit.end], query, phrases)
            if not any(excerpt.text in other.text for other in excerpts):
                excerpts.append(excerpt)
    return excerpts


def _weight(query: Query, unit: Unit) -> float:
    mask = query.mask(unit.terms)
    weight = query.weight(mask) + query.near_weight(mask) / 2
    return weight / 2 if unit.flags & (units.EMPTY | units.DISPROVED | units.FAULT) else weight


def literal_excerpts(record: Stored, literal: str) -> list[Excerpt]:
    text = " ".join((record.text if literal.lower() in record.text.lower() else record.detail).split())
    return [_windowed(_kind(record), text, _occurrences(text, literal))]


def _kind(record: Stored) -> str:
    if record.kind == kinds.NOTE and record.data:
        return REPLACED_NOTE
    return "failed" if record.kind == kinds.RUN and record.outcome else record.kind


def _excerpt(kind: str, text: str, query: Query, phrases: list[str]) -> Excerpt:
    text = " ".join(text.replace("**", "").split())
    held = set(terms(text))
    wanted = {word.text for word in query.words if word.suffices or word.stands_for not in held}
    spans = [span for phrase in phrases for span in _occurrences(text, phrase)]
    if not spans:
        for word in re.finditer(_WORD if max(text, default="") >= "\u3040" else r"\w+", text):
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
