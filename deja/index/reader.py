"""Read the search tables. Fast zone."""

from __future__ import annotations

from deja.store.scope import Scope

# One text crosses into Python several times faster than a row for each id.
_MATCH = """SELECT group_concat(id, ' ')
    FROM (SELECT rowid AS id FROM postings WHERE postings MATCH ? AND rowid BETWEEN ? AND ? LIMIT ?)"""


def matching(scope: Scope, terms: list[str], span: tuple[int, int], limit: int) -> list[int]:
    """Passages in a range of ids that hold all of some terms. Terms hold no quotes, so they cannot be syntax."""
    query = '" AND "'.join(terms)
    return list(map(int, (scope.store.value(_MATCH, f'"{query}"', *span, limit) or "").split()))
