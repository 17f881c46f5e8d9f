"""A search as an agent gets it: the hits that are worth their tokens, each as whole evidence or as a pointer to it."""

from __future__ import annotations

import re
from dataclasses import replace

from deja.lookup import paging
from deja.lookup.bundles import bundles
from deja.lookup.paging import Entry
from deja.lookup.references import NOTES
from deja.lookup.search import Hit, Results
from deja.recall import block
from deja.recall.scope import Scope
from deja.store import ids
from deja.store.reader import Store
from deja.text.safe import quoted

FACT_FLOOR, ANALYSIS_FLOOR = 0.6, 0.3  # of the best hit's score
FACT_SIZE, ANALYSIS_SIZE = 900, 2000  # bytes for one conversation
SIBLINGS = 12  # notes from one file
SIBLING_FLOOR = 0.75  # of the query's weight in the file's best note


def answer(store: Store, results: Results, scope: Scope, budget: int) -> list[Entry]:
    """Entries for a budget in tokens. A larger one takes weaker hits, and more of each."""
    deep = budget > paging.DEPTHS["fact"]
    hits = [hit for hit in results.hits if not scope.hides(hit.conversation.id, hit.turn)]
    hits = [hit for hit in hits if hit.score >= hits[0].score * (ANALYSIS_FLOOR if deep else FACT_FLOOR)]
    most = paging.room(budget, paged=False) * 4 // 5  # of a page, for one entry
    entries = bundles(store, replace(results, hits=hits), scope, min(ANALYSIS_SIZE if deep else FACT_SIZE, most))
    if entries and len(entries[0]) == 1:  # a mere pointer, but the best evidence may take the page
        entries[:1] = bundles(store, replace(results, hits=hits[:1]), scope, most)
    found = []
    for hit, entry in zip(hits, entries, strict=True):
        found.append(_whole(store, hit, entry))
        if hit.conversation.agent == NOTES and hit.passage:
            found += [other for other in _sibling_notes(store, results, hit) if other[1] not in entry]
    return found


def remarks(results: Results) -> list[str]:
    """How the query was bent to find anything."""
    found = [f"nothing matches as typed; showing results for {results.corrected}"] if results.corrected else []
    return found + ["no conversation holds the quoted phrase; showing matches for the words"] * results.relaxed


def _sibling_notes(store: Store, results: Results, hit: Hit) -> list[Entry]:
    """A search gives one hit for a file, whose other notes may match as well. The best and then the newest first."""
    plan, first = results.plan, ids.passage_id(hit.project, hit.conversation.id, 1)
    last = ids.passage_id(hit.project, hit.conversation.id, ids.LAST_TURN)
    rows = store.rows("SELECT id, terms FROM passages WHERE id BETWEEN ? AND ?", first, last)
    weights = {ids.locate_passage(passage)[2]: plan.weight(plan.mask(terms)) for passage, terms in rows}
    floor = SIBLING_FLOOR * max(weights.values(), default=0)
    turns = sorted((turn for turn in weights if weights[turn] >= floor > 0), key=lambda turn: (-weights[turn], -turn))
    return [
        [block.heading(hit.conversation, turn, note.time), f"note: {quoted(note.text.replace('**', ''))}"]
        for turn in turns[:SIBLINGS]
        for note in store.turns(hit.conversation.id, turn, turn)
        if turn != hit.turn and not note.data
    ]


def _whole(store: Store, hit: Hit, entry: Entry) -> Entry:
    """Where nothing could be quoted, an entry holds excerpts, which may be cut or come from a replaced note."""
    excerpts = {f"{excerpt.kind}: {excerpt.text}": excerpt.text for excerpt in hit.excerpts}
    shown = [excerpts[line] for line in entry[1:] if line in excerpts]
    sql = "SELECT text FROM records WHERE id = ? AND kind = 'note' AND data LIKE '%replaced%'"
    replaced = store.value(sql, ids.record_id(hit.conversation.id, hit.turn))
    if replaced and any(text.strip("…") in " ".join(replaced.replace("**", "").split()) for text in shown):
        return [f"{entry[0]} a replaced note matches; it no longer holds"]
    if len(entry) == 1 or any(text.startswith("…") or text.endswith("…") for text in shown):
        return [
            f"{entry[0].partition(']')[0]}] {paging.INSUFFICIENT}: what matches is too long to quote; show it by its id"
        ]
    return entry


def source_of(line: str) -> str:
    """The `ID:TURN` in an entry's heading; nothing for any other line."""
    heading = re.match(r"\[([0-9a-f]{8}:\d+) \d{4}-", line)
    return heading[1] if heading else ""
