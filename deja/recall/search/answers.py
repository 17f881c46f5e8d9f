"""A search as an agent gets it: the hits that are worth their tokens, each as whole evidence or as a pointer to it."""

from __future__ import annotations

import re
from dataclasses import replace

from deja.evidence import paging
from deja.evidence.paging import Entry
from deja.recall.search.bundles import bundles
from deja.recall.search.excerpts import REPLACED_NOTE
from deja.recall.search.find import Hit, Results
from deja.store.scope import Scope
from deja.text.safe import quoted

FACT_FLOOR, ANALYSIS_FLOOR = 0.6, 0.3  # of the best hit's score
FACT_SIZE, ANALYSIS_SIZE = 900, 2000  # bytes for one conversation


def answer(scope: Scope, results: Results, budget: int) -> list[Entry]:
    """Entries for a budget in tokens. A larger one takes weaker hits, and more of each."""
    deep = budget > paging.DEPTHS["fact"]
    hits = [hit for hit in results.hits if not scope.seen.holds(hit.conversation.id, hit.turn)]
    hits = [hit for hit in hits if hit.score >= hits[0].score * (ANALYSIS_FLOOR if deep else FACT_FLOOR)]
    most = paging.room(budget, paged=False) * 4 // 5  # of a page, for one entry
    entries = bundles(scope, replace(results, hits=hits), min(ANALYSIS_SIZE if deep else FACT_SIZE, most))
    if entries and len(entries[0]) == 1:  # a mere pointer, but the best evidence may take the page
        entries[:1] = bundles(scope, replace(results, hits=hits[:1]), most)
    return [_whole(hit, entry) for hit, entry in zip(hits, entries, strict=True)]


def remarks(results: Results) -> list[str]:
    """How the query was bent to find anything."""
    found = [f"nothing matches as typed; showing results for {results.corrected}"] if results.corrected else []
    return found + ["no conversation holds the quoted phrase; showing matches for the words"] * results.relaxed


def _whole(hit: Hit, entry: Entry) -> Entry:
    """Where nothing could be quoted, an entry holds excerpts, which may be cut or come from a replaced note."""
    excerpts = {f"{excerpt.kind}: {quoted(excerpt.text)}": excerpt.text for excerpt in hit.excerpts}
    shown = [excerpts[line] for line in entry[1:] if line in excerpts]
    if shown and hit.excerpts[0].kind == REPLACED_NOTE:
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
