"""From a file's name to the edits of it. The work is bounded, however long the history. Fast zone."""

from __future__ import annotations

from deja.index import marks, units
from deja.records import kinds
from deja.store import ids
from deja.store.reader import Stored
from deja.store.scope import Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# The latest passages that edited a file of the name, in any folder: in the file's project, and in all others.
OWN, OTHERS = 1000, 200
LATEST = 30  # and those that are looked at when a file is opened


def editors(scope: Scope, path: str) -> list[int]:
    """The turns that edited a file of the same name, the latest first, other than those in the context."""
    if scope.project is None:
        return []
    found = marks.latest(scope, [units.file_mark(path)], scope.project, LATEST)
    return list(dict.fromkeys([ids.turn_key(passage) for _, passage, _ in found if scope.offers(passage)]))


def by_turn(scope: Scope, names: list[str], project: int) -> Iterator[list[Stored]]:
    """For each turn, the latest first, the edits that it made to files with some names. Only what is taken is read."""
    wanted = list(map(units.file_mark, names))
    found = marks.latest(scope, wanted, project, OWN) + marks.latest(scope, wanted, project, OTHERS, elsewhere=True)
    named = " OR ".join(f"substr('/' || target, -length(?{n}) - 1) = '/' || ?{n}" for n in range(3, len(names) + 3))
    where = f"""r.id BETWEEN ?1 AND ?2 AND kind = '{kinds.EDIT}' AND coalesce(outcome, 0) = 0 AND NOT copied
                AND ({named}) ORDER BY r.id"""
    for conversation, turn in dict.fromkeys(ids.locate_passage(row[1])[1:] for row in sorted(found, reverse=True)):
        if edits := scope.records(where, *ids.record_range(conversation, turn, turn), *names):
            yield edits


def key_of(scope: Scope, edit: Stored) -> int:
    """That by which it is known in its transcript."""
    return int(scope.store.value("SELECT key FROM records WHERE id = ?", edit.id))
