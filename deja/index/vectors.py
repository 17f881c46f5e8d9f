"""The vectors of the semantic extra, in a database beside the store. All of it is derived, and may be deleted.

A row belongs to a passage, and holds a checksum of its terms. A reader takes passages from the store and so through its
`Scope`, and trusts a row only while the checksum agrees. Rows of passages that are gone are overwritten by `prune`.
"""

from __future__ import annotations

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager

from deja.index.passage import inflated
from deja.store import ids
from deja.store.home import Home
from deja.store.reader import slots
from deja.system.files import remove, touch

Row = tuple[int, int, bytes]  # a passage, its checksum, and its vectors one after another

_TABLE = (
    "CREATE TABLE IF NOT EXISTS vectors (passage INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL)"
)
_PATIENCE = 30.0


def path(home: Home) -> str:
    return f"{home.semantic}/vectors.db"


def checksum(terms: str) -> int:
    return zlib.crc32(terms.encode(errors="replace"))


def of_projects(home: Home, projects: list[int]) -> list[Row]:
    """Nothing while the database is missing, damaged or busy: a search then goes by words."""
    sql = "SELECT * FROM vectors WHERE passage BETWEEN ? AND ? AND data != x''"
    try:
        with closing(sqlite3.connect(_uri(home), timeout=1.0, uri=True)) as db:
            return [row for project in sorted(projects) for row in db.execute(sql, ids.project_range(project))]
    except sqlite3.DatabaseError:
        return []


def progress(home: Home, store: sqlite3.Connection) -> tuple[int, int]:
    """How many passages have been embedded, and how many there are."""
    total = store.execute("SELECT count(*) FROM passages").fetchone()[0]
    try:
        with closing(sqlite3.connect(_uri(home), timeout=1.0, uri=True)) as db:
            return min(total, db.execute("SELECT count(*) FROM vectors").fetchone()[0]), total
    except sqlite3.DatabaseError:
        return 0, total


def prune(home: Home, store: sqlite3.Connection) -> list[int]:
    """Erase the rows of passages that are gone or changed. Returns the passages that lack one, newest first."""
    if not os.path.isdir(home.semantic):
        return []
    passages = store.execute("SELECT time, id, terms FROM passages")
    current = {(number, checksum(inflated(terms))): time for time, number, terms in passages}
    try:
        with _writing(home) as db:
            stored = set(db.execute("SELECT passage, checksum FROM vectors"))
            db.executemany("DELETE FROM vectors WHERE passage = ?", [row[:1] for row in stored - current.keys()])
    except sqlite3.Error:  # what cannot be pruned must not stay
        remove(path(home))
        remove(f"{path(home)}-journal")
        stored = set()
    return [number for _, number in sorted(((current[row], row[0]) for row in current.keys() - stored), reverse=True)]


def add(home: Home, store: sqlite3.Connection, rows: list[Row]) -> None:
    """Keep those whose passages still stand. That is asked under the lock that `prune` takes, so none outlives it."""
    with _writing(home) as db:
        sql = f"SELECT id, terms FROM passages WHERE id IN ({slots(rows)})"
        current = {
            number: checksum(inflated(terms))
            for number, terms in store.execute(sql, [row[0] for row in rows]).fetchall()
        }
        db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", [row for row in rows if current.get(row[0]) == row[1]])


@contextmanager
def _writing(home: Home) -> Iterator[sqlite3.Connection]:
    """One transaction. It has no write-ahead log, which would keep what is deleted."""
    touch(path(home))
    with closing(sqlite3.connect(path(home), timeout=_PATIENCE, isolation_level=None)) as db:
        db.execute("PRAGMA page_size = 16384")
        db.execute("PRAGMA secure_delete = ON")
        db.execute("BEGIN IMMEDIATE")
        db.execute(_TABLE)
        yield db
        db.execute("COMMIT")


def _uri(home: Home) -> str:
    return "file:" + path(home).replace("%", "%25").replace("?", "%3f").replace("#", "%23") + "?mode=rw"
