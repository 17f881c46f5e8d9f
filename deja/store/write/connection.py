"""Open the store for writing. Only the holder of the ingester's lock may."""

from __future__ import annotations

import errno
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from deja.errors import CannotWriteError, DejaError, StoreDamagedError
from deja.store import backups, versions
from deja.store.home import Home
from deja.store.reader import explain, newer_store, refuse_fresh_start
from deja.system.files import size_of
from deja.system.host import open_private
from deja.system.mounts import is_networked

PAGE_SIZE = 16384  # rows are large, and leave less of a large page empty. Repair relies on it when the header is lost.
WAL_LIMIT = 8 << 20

# They only save time where there are many projects or files, so a store with them has the same format as one without.
_INDEXES = ("aliases_project ON aliases (project)", "projects_uid ON projects (uid)", "files_agent ON files (agent)")
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_PERMISSION = (errno.EROFS, errno.EACCES, errno.EPERM)

# Without an adapter, sqlite3 looks for one on each None that it binds, which is a quarter of the cost of a record.
sqlite3.register_adapter(type(None), lambda _: None)


@contextmanager
def explained(home: Home) -> Iterator[None]:
    """Turn a failure of the disk or the store into an error that names its remedy."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        problem = explain(error)
        raise (problem if isinstance(problem, StoreDamagedError) else CannotWriteError(problem)) from error
    except OSError as error:
        ours = not error.filename or str(error.filename).startswith(home.data)
        if not ours or error.errno not in (*_NO_SPACE, *_NO_PERMISSION):
            raise
        remedy = "free some disk space" if error.errno in _NO_SPACE else "check its permissions"
        raise CannotWriteError(
            f"cannot write to {home.data} ({error.strerror}); {remedy}. Nothing stored is lost"
        ) from error


def open_for_writing(home: Home) -> sqlite3.Connection:
    """The store, created or migrated to the current format, with transactions left to the caller."""
    home.create()
    if size_of(home.store) <= 0:
        refuse_fresh_start(home)
        if home.had_store():  # the hook, the MCP server and commands that only read never get this far
            print(f"deja: the store in {home.data} is gone or empty, so a new one is begun", file=sys.stderr)
        os.close(open_private(home.store))  # SQLite gives its side files the same mode
    db = sqlite3.connect(home.store, timeout=30, isolation_level=None)
    try:
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found > versions.FORMAT:
            raise newer_store(found)
        if not found:
            refuse_fresh_start(home)
            db.execute(f"PRAGMA page_size = {PAGE_SIZE}")
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        if is_networked(home.data):  # WAL needs memory that all readers share
            db.execute("PRAGMA journal_mode = DELETE")
        else:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")  # a power cut can undo a commit, and its read offsets with it
        db.execute(f"PRAGMA journal_size_limit = {WAL_LIMIT}")
        db.execute("PRAGMA cache_size = -32000")
        if 0 < found < versions.FORMAT:
            backups.take(home, db, backups.MIGRATION)
        if found < versions.FORMAT:
            _migrate(db)
        for index in _INDEXES:
            db.execute(f"CREATE INDEX IF NOT EXISTS {index}")
        with suppress(OSError):  # the program's folder may be read-only
            home.note_store()
    except BaseException:
        db.close()
        raise
    return db


def _migrate(db: sqlite3.Connection) -> None:
    from sqlite_utils import Database  # slow to import, and needed once for each release

    from deja.store.schema import migrations

    try:
        migrations.apply(Database(db, execute_plugins=False, recursive_triggers=False))
    except sqlite3.OperationalError as error:
        if "fts5" in str(error):
            raise DejaError("this Python's SQLite lacks FTS5; install deja with another Python") from error
        raise


@contextmanager
def transaction(db: sqlite3.Connection, commit: bool = True) -> Iterator[None]:
    """Take the write lock first: a deferred transaction that reads and then writes can fail at once as locked."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        if commit:
            db.commit()
    finally:
        db.rollback()


def vacuum(home: Home, db: sqlite3.Connection) -> None:
    """Rewrite the store and its backups, so that they hold no trace of what was deleted."""
    db.execute("VACUUM")
    backups.renew(home, db)
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise CannotWriteError("another program is reading the store and keeps old text in it; then run `deja index`")


def tidy(db: sqlite3.Connection) -> None:
    """Give back free pages and empty the write-ahead log, without waiting for readers."""
    if db.execute("PRAGMA freelist_count").fetchone()[0] > 256:
        db.executescript("PRAGMA incremental_vacuum")
    db.execute("PRAGMA busy_timeout = 50")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    db.execute("PRAGMA busy_timeout = 30000")
