"""A search as an agent gets it: the hits that are worth their tokens, each as whole evidence or as a pointer to it."""

from __future__ import annotations

from deja.evidence import paging
from deja.evidence.entry import Citation, Entry, Line, cite
from deja.recall.matching.match import Match
from deja.recall.matching.pack import pack
from deja.recall.matching.plan import Plan
from deja.recall.search.excerpts import REPLACED_NOTE
from deja.recall.search.find import Hit, Results
from deja.store.scope import Scope

FACT_FLOOR, ANALYSIS_FLOOR = 0.6, 0.3  # of the best hit's score
FACT_SIZE, ANALYSIS_SIZE = 900, 2000  # bytes for one conversation


def answer(scope: Scope, results: Results, budget: int) -> list[list[Entry]]:
    """The entries of each hit, for a budget in tokens. A larger one takes weaker hits, and more of each."""
    deep = budget > paging.DEPTHS["fact"]
    hits = [hit for hit in results.hits if not scope.seen.holds(hit.conversation.id, hit.turn)]
    hits = [hit for hit in hits if hit.score >= hits[0].score * (ANALYSIS_FLOOR if deep else FACT_FLOOR)]
    most = paging.room(budget, paged=False) * 4 // 5  # of a page, for one entry
    found = [_evidence(scope, results.plan, hit, min(ANALYSIS_SIZE if deep else FACT_SIZE, most)) for hit in hits]
    if found and not found[0][0].lines:  # a mere pointer, but the best evidence may take the page
        found[0] = _evidence(scope, results.plan, hits[0], most)
    return found


def remarks(results: Results) -> list[str]:
    """How the query was bent to find anything."""
    found = [f"nothing matches as typed; showing results for {results.corrected}"] if results.corrected else []
    return found + ["no conversation holds the quoted phrase; showing matches for the words"] * results.relaxed


def _evidence(scope: Scope, plan: Plan, hit: Hit, size: int) -> list[Entry]:
    """About `size` bytes, packed by the hook's own rules. Failing that, the excerpts if they are whole."""
    label = "" if hit.project in scope.projects else f"project {scope.store.project(hit.project).name}"
    citation: Citation | None = cite(hit.conversation, hit.turn, hit.time, label)
    entries = []
    if hit.passage:
        match = Match(scope, plan, hit.passage)
        match.score, match.label = 1.0, label
        entries = pack(scope, plan, [match], size, set()).entries
    if entries and entries[0].lines:
        return entries
    if entries:
        citation = entries[0].citation
    elif hit.excerpts and hit.excerpts[0].kind == REPLACED_NOTE:
        return [Entry(citation, [], remark="a replaced note matches; it no longer holds")]
    elif hit.excerpts and not any("…" in (excerpt.text[:1], excerpt.text[-1:]) for excerpt in hit.excerpts):
        return [Entry(citation, [Line(excerpt.kind, excerpt.text) for excerpt in hit.excerpts])]
    return [Entry(citation, [], remark=f"{paging.INSUFFICIENT}: what matches is too long to quote; show it by its id")]
