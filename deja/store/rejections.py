"""The turns that were marked as wrong. Fast zone.

A turn's number may differ between machines, so a ruling names records of it, as tombstones do. It thereby holds in
the forks that copied the turn as well.
"""

from __future__ import annotations

from deja.records import kinds
from deja.store import ids, rulings
from deja.store.reader import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.store.rulings import Reader

Turns = dict[int, set[int]]  # by conversation


def turns(scope: Reader) -> Turns:
    found: Turns = {}
    if keys := rulings.holding(scope, rulings.REJECTED):
        for (record,) in scope.store.rows(f"SELECT id FROM records WHERE key IN ({','.join(map(str, keys))})"):
            conversation, turn, _ = ids.locate_record(record)
            found.setdefault(conversation, set()).add(turn)
    return found


def switch(store: Store, places: list[tuple[int, int]], on: bool) -> None:
    """Mark some turns, each given after its conversation, or take all their marks away."""
    sql = f"SELECT key FROM records WHERE id BETWEEN ? AND ? AND kind != '{kinds.USAGE}' ORDER BY id"
    keys: list[int] = []
    for conversation, turn in places:
        own = [key for (key,) in store.rows(sql, *ids.record_range(conversation, turn, turn))]
        keys += own[:1] + own[-1:] if on else own  # two, so that the mark outlasts forgetting either
    rulings.switch(store.home, rulings.REJECTED, keys, on)
