"""The `meta` table: what the store knows of itself. Readers find it in `Store.meta`."""

from __future__ import annotations

from typing import Any

from deja.store.sql import Db, value

IDENTITY = "store"  # what tells this store's exports from another's
APPLIED = "forgotten_size"  # the length of the tombstone file when it was last applied
SCRUB = "scrub"  # set while removed text may linger in free pages, backups or side files
OWED = "backup_owed"  # set while the store holds history that no transcript or backup does
REPAIRED = "repaired"  # set once what the first release stored has been corrected


def get(db: Db, key: str) -> Any:
    return value(db, "SELECT value FROM meta WHERE key = ?", key)


def put(db: Db, key: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def drop(db: Db, key: str) -> None:
    db.execute("DELETE FROM meta WHERE key = ?", (key,))


def identify(db: Db) -> None:
    db.execute("INSERT OR IGNORE INTO meta VALUES (?, lower(hex(randomblob(8))))", (IDENTITY,))
