"""The `files` table: how far each transcript has been read, and how that went."""

from __future__ import annotations

import sqlite3
import time

import orjson

from deja.ingest.prepare import Reading
from deja.ingest.scan import Found
from deja.records import kinds
from deja.records.record import Json
from deja.sources import all_sources
from deja.store.keys import sealed_path

RETRY_SECONDS = 60  # doubles with each failure of a file
PREAMBLE_BYTES = 1 << 20

_BOOKKEEPING = (kinds.USAGE, kinds.CONTEXT, *kinds.NEVER_STORED)


def cursor(db: sqlite3.Connection, file: Found) -> Json:
    sql = "SELECT cursor FROM files WHERE path = ? AND version = ?"
    row = db.execute(sql, (file.path, all_sources()[file.agent].version)).fetchone()
    return orjson.loads(row[0]) if row else {}


def note_reading(db: sqlite3.Connection, file: Found, reading: Reading, withheld_now: int) -> None:
    """Record a reading, in the transaction that stores its records. A failed one moves nothing but the next try."""
    path = sealed_path(file.path) if file.sealed else file.path
    if file.sealed and db.execute("SELECT 1 FROM conversations WHERE file = ?", (file.path,)).fetchone():
        db.execute("DELETE FROM files WHERE path = ?", (path,))  # new work has been done there
        path = file.path
    sql = "SELECT records, skipped, withheld, failures FROM files WHERE path = ?"
    before = None if reading.restarted else db.execute(sql, (path,)).fetchone()
    records, skipped, withheld, failures = before or (0, 0, 0, 0)
    records += sum(row[1] not in _BOOKKEEPING for prepared in reading.conversations for row in prepared.rows)
    failures = failures + 1 if reading.error else 0
    retry_at = int(time.time()) + (RETRY_SECONDS << min(failures - 1, 10)) if failures else 0
    position = cursor(db, file) if reading.error else reading.cursor
    # A title can come before the first record, when there is no conversation to keep it in, so that part is read again.
    if path != file.path or (not records and file.size < PREAMBLE_BYTES):
        position = {}
    db.execute(
        "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(path, file.agent, "" if reading.more else file.stamp, all_sources()[file.agent].version),
            *(orjson.dumps(position).decode(), file.size, records, skipped + reading.skipped, withheld + withheld_now),
            *(reading.error if path == file.path else "", failures, retry_at),
        ),
    )


def seal(db: sqlite3.Connection, folders: set[str]) -> None:
    """Keep only a digest of the paths, below some folders, of files from which nothing is stored."""
    if not folders:
        return
    below = tuple(f"{folder}/" for folder in folders)
    paths = db.execute("SELECT path FROM files WHERE path NOT IN (SELECT file FROM conversations)").fetchall()
    db.executemany(
        "UPDATE OR REPLACE files SET path = ?, cursor = '{}', error = '' WHERE path = ?",
        [(sealed_path(path), path) for (path,) in paths if path.startswith(below)],
    )
