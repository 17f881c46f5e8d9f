"""The `records` table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import starmap
from operator import attrgetter

from deja.records import kinds
from deja.store import ids
from deja.store.reader import slots
from deja.store.sql import Db, column, value, with_keys

_COLUMNS = (
    "key",
    "kind",
    "time",
    "tool",
    "text",
    "target",
    "detail",
    "outcome",
    "size",
    "data",
    "place",
    "copied",
    "id",
)
_INTO = f"records ({', '.join(_COLUMNS)}) VALUES ({slots(_COLUMNS)})"
_SELECT = """
    SELECT key, kind, time, coalesce(path, ''), tool, text, target, detail, outcome, size, data, place, r.id, copied
    FROM records r LEFT JOIN places p ON p.id = place"""
_values = attrgetter(*_COLUMNS)


@dataclass(slots=True)
class Row:
    """A record as the store holds it. `deja.records.kinds` says which fields each kind uses."""

    key: int
    kind: str
    time: int
    cwd: str = field(compare=False)  # what is stored is its `place`
    tool: str = ""
    text: str = ""
    target: str = ""
    detail: str = ""
    outcome: int | None = None
    size: int = 0
    data: str | None = None  # JSON
    place: int = 0
    id: int = 0  # none until it is merged
    copied: int = 0  # a fork's copy of a record that counts in its origin

    @property
    def conversation(self) -> int:
        return ids.locate_record(self.id)[0]

    @property
    def turn(self) -> int:
        return ids.locate_record(self.id)[1]

    @property
    def position(self) -> int:
        return ids.locate_record(self.id)[2]

    @property
    def refused(self) -> bool:
        return kinds.REFUSED in (self.data or "")


def of(db: Db, conversation: int, first_turn: int = 0) -> Iterator[Row]:
    """A conversation's, in order."""
    sql = f"{_SELECT} WHERE r.id BETWEEN ? AND ? ORDER BY r.id"
    return starmap(Row, db.execute(sql, ids.record_range(conversation, first_turn)))


def ids_of(db: Db, conversation: int, first_turn: int = 0, last_turn: int = ids.LAST_TURN) -> list[int]:
    sql = "SELECT id FROM records WHERE id BETWEEN ? AND ? ORDER BY id"
    return column(db, sql, *ids.record_range(conversation, first_turn, last_turn))


def backwards(db: Db, conversation: int, start: int | None = None) -> Iterator[Row]:
    """A conversation's, from an id or its end back to its beginning."""
    first, last = ids.record_range(conversation)
    sql = f"{_SELECT} WHERE r.id BETWEEN ? AND ? ORDER BY r.id DESC"
    return starmap(Row, db.execute(sql, (first, start or last)))


def nearest(db: Db, conversation: int, kind: str, moment: int, limit: int) -> Iterator[Row]:
    sql = f"{_SELECT} WHERE r.id BETWEEN ? AND ? AND kind = ? ORDER BY abs(time - ?), r.id DESC LIMIT ?"
    return starmap(Row, db.execute(sql, (*ids.record_range(conversation), kind, moment, limit)))


def of_kinds(db: Db, *wanted: str) -> Iterator[Row]:
    """Those of all conversations, in order."""
    return starmap(Row, db.execute(f"{_SELECT} WHERE kind IN ({slots(wanted)}) ORDER BY r.id", wanted))


def by_key(db: Db, keys: Iterable[int]) -> Iterator[Row]:
    """In whichever conversations they are."""
    return starmap(Row, with_keys(db, _SELECT, keys))


def ids_by_key(db: Db, keys: Iterable[int]) -> list[int]:
    return [record for (record,) in with_keys(db, "SELECT id FROM records", keys)]


def all_keys(db: Db) -> list[int]:
    return column(db, "SELECT key FROM records")


def count(db: Db) -> int:
    return int(value(db, "SELECT count(*) FROM records"))


def insert(db: Db, rows: Iterable[Row], replacing: bool = False) -> None:
    db.executemany(f"INSERT {'OR REPLACE' * replacing} INTO {_INTO}", map(_values, rows))


def save(db: Db, row: Row) -> None:
    changed = _COLUMNS[:-1]
    db.execute(f"UPDATE records SET ({', '.join(changed)}) = ({slots(changed)}) WHERE id = ?", _values(row))


def clear(db: Db, conversation: int) -> int:
    """Delete a conversation's. Returns how many."""
    return db.execute("DELETE FROM records WHERE id BETWEEN ? AND ?", ids.record_range(conversation)).rowcount
