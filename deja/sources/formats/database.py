"""The shared reader for agents that keep history in SQLite. It leaves their folder exactly as it was."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from deja.errors import DejaError
from deja.records.record import Batch, Json

BATCH_BYTES = 8 << 20  # of rows in one read; an open read keeps the agent from resetting its log
BUSY_SECONDS = 1.0
_SIDECARS = ("-wal", "-journal")  # not -shm, which holds no data and which readers touch

T = TypeVar("T")


def read_database(path: str, cursor: Json, label: str, rows: Callable[[sqlite3.Connection, Json], Batch]) -> Batch:
    """`rows` reads about BATCH_BYTES on from its cursor, and leaves that unchanged."""
    status = os.stat(path)
    place = cursor["place"] if cursor.get("inode") == status.st_ino else {}
    if not status.st_size:  # the agent has only just created it
        return Batch([], {}, restarted=True)
    try:
        batch = snapshot(path, lambda db: rows(db, place))
    except sqlite3.Error as error:
        raise DejaError(f"cannot read {label}'s database, whose format may have changed: {error}") from None
    batch.cursor = {"inode": status.st_ino, "place": batch.cursor}
    batch.restarted = not place
    batch.position = 0 if batch.more else status.st_size
    return batch


def snapshot(path: str, query: Callable[[sqlite3.Connection], T]) -> T:
    """Run queries on one consistent state of a database, in place if that is safe and on a private copy if not.

    Even a read-only connection creates the sidecars that a WAL database lacks. Without a log the file is complete
    and is read as immutable, which holds only if no writer came meanwhile.
    """
    path = os.path.realpath(path)
    before = _stamp(path)
    has_log = os.path.exists(path + "-wal")
    unlocked = not has_log and _is_wal(path)
    if not has_log or os.path.exists(path + "-shm"):
        try:
            with closing(_connect(path, "immutable=1" if unlocked else "mode=ro")) as db:
                found = query(db)
            if not unlocked or _stamp(path) == before:
                return found
        except sqlite3.DatabaseError as error:
            # A copy would lack the table or column too, unless a writer tore the pages that were read.
            if str(error).startswith("no such ") and (not unlocked or _stamp(path) == before):
                raise
    with _private_copy(path) as db:
        return query(db)


def columns(db: sqlite3.Connection, table: str) -> set[str]:
    """For columns that only some versions of an agent have."""
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def _connect(path: str, mode: str) -> sqlite3.Connection:
    from urllib.parse import quote

    uri = f"file:{quote(os.fsencode(path))}?{mode}"
    db = sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None)
    try:
        db.text_factory = lambda text: text.decode(errors="replace")
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except sqlite3.Error:
        db.close()
        raise
    return db


@contextmanager
def _private_copy(path: str) -> Iterator[sqlite3.Connection]:
    """The copy may hold the agent's credentials, so it is unlinked as soon as it is open, or on Windows closed."""
    import shutil
    import tempfile

    before = _stamp(path)
    with tempfile.TemporaryDirectory(prefix="deja-") as folder:
        copy = os.path.join(folder, "copy.db")
        for suffix in ("", *_SIDECARS):
            if os.path.isfile(path + suffix):
                shutil.copyfile(path + suffix, copy + suffix)
        if _stamp(path) != before:
            raise DejaError("the database is locked, and changed while it was being copied")
        with closing(_connect(copy, "mode=rw")) as db:
            shutil.rmtree(folder, ignore_errors=True)
            yield db


def _is_wal(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(20)[18:] == b"\2\2"


def _stamp(path: str) -> list[tuple[int, int] | None]:
    found = [os.stat(path + suffix) if os.path.exists(path + suffix) else None for suffix in ("", *_SIDECARS)]
    return [status and (status.st_size, status.st_mtime_ns) for status in found]
