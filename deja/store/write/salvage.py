"""Read what can still be read of a damaged SQLite file. It is changed in the process, so work on a copy."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from deja.store.write.connection import PAGE_SIZE

Row = tuple[Any, ...]
FIRST_ID, LAST_ID = -(1 << 63), (1 << 63) - 1

_TABLE_LEAF = b"\x0d"  # how such a page begins
_SOME_PAGE = 0x7EADBEEF  # a page number that takes four bytes, and is easy to find again
_TYPES = {"INTEGER": int, "TEXT": str}


def open_damaged(path: str, model: sqlite3.Connection, tables: tuple[str, ...]) -> sqlite3.Connection | None:
    """A connection that finds the tables, if need be by way of a new first page. `model` is an empty store."""
    for first_page in _first_pages(model, tables, f"{path}.page"):
        with open(path, "r+b") as file:
            file.write(first_page)
        db = _connect(path)
        with suppress(sqlite3.DatabaseError, ValueError):
            db.execute(f"SELECT 1 FROM {', '.join(tables)} WHERE 0")
            if not first_page or next(Table(db, model, "records").rows(), None):
                return db
        db.close()
    return None


def _first_pages(model: sqlite3.Connection, tables: tuple[str, ...], path: str) -> Iterator[bytes]:
    """Nothing, to try the file as it is; then pages that say where the tables begin, before and after a VACUUM."""
    yield b""
    for _ in range(2):
        schema = [row for row in model.execute("SELECT * FROM sqlite_master WHERE type = 'table'") if row[1] in tables]
        yield _first_page(schema, path)
        model.execute("VACUUM")


def _first_page(schema: list[Row], path: str) -> bytes:
    """The header and the schema of a database, made in a scratch file."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(f"PRAGMA page_size = {PAGE_SIZE}")
        db.execute("PRAGMA writable_schema = ON")
        db.executemany("INSERT INTO sqlite_master VALUES (?, ?, ?, ?, ?)", schema)
    with open(path, "rb") as file:
        page = bytearray(file.read())
    os.unlink(path)
    page[28:32] = bytes(4)  # the number of pages: take it from the file's length
    return bytes(page)


def loose_rows(path: str, model: sqlite3.Connection, name: str, gaps: list[tuple[int, int]]) -> Iterator[Row]:
    """Rows in a table's gaps, from pages that are whole but that nothing leads to any more.

    Each leaf page is named in turn as the root of the table, so that SQLite does the decoding.
    """
    if not gaps:
        return
    sql = model.execute("SELECT sql FROM sqlite_master WHERE name = ?", (name,)).fetchone()[0]
    template = _first_page([("table", name, name, _SOME_PAGE, sql)], f"{path}.page")
    with open(path, "r+b", buffering=0) as file:
        for page in range(2, os.path.getsize(path) // len(template) + 1):
            file.seek((page - 1) * len(template))
            if file.read(1) != _TABLE_LEAF:
                continue
            file.seek(0)
            file.write(template.replace(_SOME_PAGE.to_bytes(4, "big"), page.to_bytes(4, "big")))
            with closing(_connect(path)) as db, suppress(sqlite3.DatabaseError):
                rows = Table(db, model, name).until_damage()
                yield from (row for row in rows if any(low < row[0] < high for low, high in gaps))


def _connect(path: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None)
    db.text_factory = lambda data: data.decode(errors="replace")
    db.execute("PRAGMA writable_schema = ON")  # tolerates a broken schema, and a file shorter than it says
    return db


class Table:
    """One table of a damaged store, in the columns that the model has too."""

    def __init__(self, db: sqlite3.Connection, model: sqlite3.Connection, name: str) -> None:
        self.db, self.name = db, name
        present = {row[1] for row in db.execute(f"PRAGMA table_info({name})")}
        declared = [row[1:3] for row in model.execute(f"PRAGMA table_info({name})") if row[1] in present]
        self.columns = [column for column, _ in declared]
        self._types = [_TYPES.get(kind, object) for _, kind in declared]
        sql = model.execute("SELECT sql FROM sqlite_master WHERE name = ?", (name,)).fetchone()[0]
        self._numbered = "WITHOUT ROWID" not in sql
        self.gaps: list[tuple[int, int]] = []  # the ids on each side of what could not be read

    def rows(self) -> Iterator[Row]:
        """The rows that can be reached, less those whose values cannot be theirs."""
        return filter(self._fits, self._stepping_over_damage()) if self._numbered else self.until_damage()

    def until_damage(self) -> Iterator[Row]:
        with suppress(sqlite3.DatabaseError, MemoryError):
            yield from filter(self._fits, self.db.execute(f"SELECT {', '.join(self.columns)} FROM {self.name}"))

    def _fits(self, row: Row) -> bool:
        return all(value is None or isinstance(value, kind) for value, kind in zip(row, self._types, strict=True))

    def _stepping_over_damage(self) -> Iterator[Row]:
        select = f"SELECT rowid, {', '.join(self.columns)} FROM {self.name} WHERE rowid > ? ORDER BY rowid"
        last = FIRST_ID if self.name == "tombstones" else 0
        while True:
            with suppress(sqlite3.DatabaseError, MemoryError):
                for number, *row in self.db.execute(select, (last,)):
                    if number <= last:
                        break
                    last = number
                    yield tuple(row)
                else:
                    return
            found = self._one(select, last)  # a cursor that fails takes the row before the damage with it
            if found is None:
                found = self._first_beyond(select, last)
                self.gaps.append((last, found[0] if found else LAST_ID))
            if not found:
                return
            last = found[0]
            yield found[1:]

    def _one(self, select: str, after: int) -> Row | None:
        """The row after an id: empty at the end of the table, and None in damage."""
        try:
            row: Row = self.db.execute(f"{select} LIMIT 1", (after,)).fetchone() or ()
        except (sqlite3.DatabaseError, MemoryError):
            return None
        return row if not row or row[0] > after else None

    def _first_beyond(self, select: str, damaged: int) -> Row:
        """Stride out of the damage, then close in on its far edge."""
        step = 1
        while (found := self._one(select, sound := min(damaged + step, LAST_ID))) is None:
            if sound == LAST_ID:
                return ()
            damaged, step = sound, step * 2
        while sound - damaged > 1:
            middle = (damaged + sound) // 2
            if (row := self._one(select, middle)) is None:
                damaged = middle
            else:
                sound, found = middle, row
        return found
