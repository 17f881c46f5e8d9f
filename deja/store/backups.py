"""Compressed copies of the archive without its search tables. Only the holder of the ingester's lock makes one."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from deja.errors import StoreDamagedError
from deja.records import kinds
from deja.store import meta
from deja.store.home import Home, backups_of
from deja.store.sql import ITS_RECORDS, value
from deja.system.files import make_folder, remove, size_of, sync
from deja.system.host import open_private

ROUTINE, MIGRATION = "routine", "migration"
KEPT = {ROUTINE: 3, MIGRATION: 2}
INTERVAL = 86400
FIRST_DELAY = 3600  # after the store's creation, when it holds nothing that the transcripts do not
MAX_EVENTS = 100_000

_DRAFT = "store-draft"


class Holding(NamedTuple):
    """What a store or a backup holds. Of two states of one archive, the later one compares greater or equal."""

    tombstones: int = 0
    records: int = 0  # without notes, which come and go with their files
    events: int = 0

    @classmethod
    def of(cls, db: sqlite3.Connection) -> Holding:
        notes = f"SELECT total((SELECT count(*) FROM {ITS_RECORDS})) FROM conversations c WHERE agent = ?"
        sql = f"""SELECT (SELECT count(*) FROM tombstones), (SELECT count(*) FROM records) - CAST(({notes}) AS INT),
                  (SELECT count(*) FROM events)"""
        return cls(*db.execute(sql, (kinds.NOTES,)).fetchall()[0])


def holding(backup: str) -> Holding:
    """What is in a backup, whatever its name and date say. One that cannot be read holds less than any other."""
    with (
        suppress(FileNotFoundError, sqlite3.DatabaseError),
        ExitStack() as after,
    ):
        fd, plain = tempfile.mkstemp(dir=os.path.dirname(backup), prefix=f"{_DRAFT}-", suffix=".db")
        after.callback(remove, plain)
        os.close(fd)  # Windows opens a temporary file only once
        if unpack(backup, plain):
            with closing(sqlite3.connect(plain)) as db:
                return Holding.of(db)
    return Holding(tombstones=-1)


def fullest_first(copies: list[str]) -> list[str]:
    """The clock decides only between equals, and then a date that is yet to come counts as the oldest."""
    now = time.time()
    dates = {copy: moment if (moment := os.stat(copy).st_mtime) <= now else 0 for copy in copies}
    return sorted(copies, key=lambda copy: (holding(copy), dates[copy]), reverse=True)


def daily(home: Home, db: sqlite3.Connection) -> None:
    """The routine round, if it is due: cap the events, and take a backup."""
    if meta.get(db, meta.OWED) or _is_due(home, meta.get(db, "created") or 0):
        oldest = "SELECT id FROM events ORDER BY id DESC LIMIT 1 OFFSET ?"
        db.execute(f"DELETE FROM events WHERE id <= ({oldest})", (MAX_EVENTS,))
        take(home, db)
        meta.drop(db, meta.OWED)


def _is_due(home: Home, created: float) -> bool:
    """Whether the store has changed since a backup that is a day old. One dated well ahead says nothing."""
    now, copies = time.time(), backups_of(home)
    if not copies:
        return abs(now - created) > FIRST_DELAY
    taken = max((moment for copy in copies if (moment := os.stat(copy).st_mtime) < now + FIRST_DELAY), default=0)
    written = max(os.stat(path).st_mtime for path in (home.store, f"{home.store}-wal") if size_of(path) > 0)
    return now - taken > INTERVAL and written > taken


def take(home: Home, db: sqlite3.Connection, reason: str = ROUTINE) -> str:
    """Make a backup, and only then drop the one that holds least. A damaged store never displaces a sound copy."""
    if (verdict := value(db, "PRAGMA quick_check(1)")) != "ok":
        raise StoreDamagedError(f"the store is damaged ({' '.join(verdict.split())}); run `deja doctor --repair`")
    make_folder(home.backups)
    plain, packed = f"{home.backups}/{_DRAFT}.db", f"{home.backups}/{_DRAFT}.db.packed"
    path = f"{home.backups}/store-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{reason}.db.zst"
    try:
        _remove_drafts(home)
        _copy_archive(home.store, plain)
        _compress(plain, packed)
        os.replace(packed, path)
        sync(home.backups)
    finally:
        _remove_drafts(home)
    others = [copy for copy in backups_of(home) if copy.endswith(f"-{reason}.db.zst") and copy != path]
    for old in fullest_first(others)[KEPT[reason] - 1 :] if len(others) >= KEPT[reason] else ():
        remove(old)
    return path


def renew(home: Home, db: sqlite3.Connection) -> None:
    """Replace all backups with one of the store as it is, because they hold text that it no longer does."""
    _remove_drafts(home)
    if old := backups_of(home):
        kept = take(home, db)
        for path in old:
            if path != kept:
                remove(path)


def unpack(backup: str, path: str) -> bool:
    """Write a backup out as a database. False if it fails its checksum or is cut short."""
    import zstandard

    stream = zstandard.ZstdDecompressor().decompressobj()
    with (
        open(backup, "rb") as source,
        open(open_private(path, os.O_TRUNC), "wb") as target,
        suppress(zstandard.ZstdError),
    ):
        while not stream.eof and (chunk := source.read(1 << 16)):
            target.write(stream.decompress(chunk))
    return stream.eof


def _copy_archive(store: str, path: str) -> None:
    from deja.store.schema import SEARCH_TABLES

    os.close(open_private(path))
    with closing(sqlite3.connect(path, isolation_level=None)) as copy:
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        copy.execute("ATTACH ? AS store", (store,))
        copy.execute("BEGIN")
        schema = copy.execute("SELECT type, tbl_name, sql FROM store.sqlite_master WHERE sql NOT NULL ORDER BY rowid")
        for kind, table, sql in schema.fetchall():
            if table not in SEARCH_TABLES and table.rpartition("_")[0] not in (*SEARCH_TABLES, "sqlite"):
                copy.execute(sql)
                if kind == "table":
                    copy.execute(f'INSERT INTO main."{table}" SELECT * FROM store."{table}"')
        copy.execute("DELETE FROM main.meta WHERE key = 'derivation'")  # whoever opens it rebuilds the search tables
        copy.execute(f"PRAGMA main.user_version = {value(copy, 'PRAGMA store.user_version'):d}")
        copy.execute("COMMIT")


def _compress(plain: str, packed: str) -> None:
    import zstandard

    with open(plain, "rb") as source, open(open_private(packed, os.O_TRUNC), "wb") as target:
        with zstandard.ZstdCompressor(write_checksum=True).stream_writer(target, closefd=False) as stream:
            shutil.copyfileobj(source, stream)
        target.flush()
        os.fsync(target.fileno())


def _remove_drafts(home: Home) -> None:
    for draft in Path(home.backups).glob(f"{_DRAFT}*"):
        draft.unlink(missing_ok=True)
