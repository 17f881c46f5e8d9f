"""Search hits as whole evidence bundles, packed by the hook's own rules, for agents and for piping."""

from __future__ import annotations

from deja.evidence import block
from deja.recall.matching.match import Match
from deja.recall.matching.pack import pack
from deja.recall.search.find import Results
from deja.store.scope import Scope
from deja.text.safe import quoted


def bundles(scope: Scope, results: Results, size: int) -> list[list[str]]:
    """The lines of one entry for each hit, best first, each of about `size` bytes and opening with its heading."""
    entries = []
    for hit in results.hits:
        label = "" if hit.project in scope.projects else f"project {scope.store.project(hit.project).name}"
        lines = []
        if hit.passage:
            match = Match(scope, results.plan, hit.passage)
            match.score, match.label = 1.0, label
            lines = pack(scope, results.plan, [match], size, set()).lines
        excerpts = [f"{excerpt.kind}: {quoted(excerpt.text)}" for excerpt in hit.excerpts]
        entries.append(lines or [block.heading(hit.conversation, hit.turn, hit.time, label), *excerpts])
    return entries
