"""A full check of the store, which reads every page."""

from __future__ import annotations

import sqlite3
from collections import deque
from contextlib import closing

from deja.errors import StoreDamagedError
from deja.records import kinds
from deja.store import tally, versions
from deja.store.backups import Holding
from deja.store.home import Home, backups_of
from deja.store.reader import connect, explain, newer_store
from deja.store.sql import ITS_RECORDS
from deja.system.files import size_of

_WITH_TEXT = ("records", "conversations", "events", "places", "projects", "aliases", "files")
# Each finds a row that should not exist.
_LOOSE_ENDS = {
    "a record has no conversation": "records WHERE id >> 36 NOT IN (SELECT id FROM conversations)",
    "a record has no directory": "records WHERE place NOT IN (SELECT id FROM places)",
    "a directory has no project": "places WHERE project AND project NOT IN (SELECT id FROM projects)",
    "a conversation has no records": (
        f"conversations c WHERE agent != '{kinds.NOTES}' AND NOT EXISTS (SELECT 1 FROM {ITS_RECORDS})"
    ),
}


def archive_damage(home: Home) -> str:
    """What is wrong with the file or the records in it, if anything. Raises DejaError if it cannot be judged."""
    if size_of(home.store) <= 0:
        return "it is missing or empty, though backups exist" if backups_of(home) else _loss(home, Holding())
    try:
        db, found = connect(home.store)
        with closing(db):
            if found > versions.FORMAT:
                raise newer_store(found)
            if not found:
                return "it is empty, though backups exist" if backups_of(home) else _loss(home, Holding())
            if (verdict := db.execute("PRAGMA integrity_check(1)").fetchall()[0][0]) != "ok":
                return " ".join(verdict.removeprefix("*** in database main ***").split())
            # SQLite does not look inside text. Reading it raises where bytes that are not UTF-8 were written over it.
            for table in _WITH_TEXT if found == versions.FORMAT else ():
                deque(db.execute(f"SELECT * FROM {table}"), maxlen=0)
            ends = _LOOSE_ENDS.items() if found == versions.FORMAT else ()
            loose = (fault for fault, rows in ends if db.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall())
            return _loss(home, Holding.of(db)) or next(loose, "")
    except UnicodeDecodeError:
        return "its schema is not text"
    except sqlite3.Error as error:
        if not isinstance(problem := explain(error), StoreDamagedError):
            raise problem from error
        return str(error).partition(" with text ")[0]


def _loss(home: Home, now: Holding) -> str:
    try:
        lost = tally.missing(home, now)
    except OSError:  # no room to look into a backup, which the check of the folder reports
        return ""
    return f"it has lost {lost:,} of its records{'' if now.records else ', and is empty'}" if lost else ""
