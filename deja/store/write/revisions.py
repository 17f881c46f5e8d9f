"""What lets a sync cost only as much as has changed: each conversation's digest, and the digests that were dealt with.

Nothing here is history. The tables are made by the first sync, an earlier release keeps them right without knowing
of them, and a repair leaves them out, after which everything is compared again.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from deja.records import kinds
from deja.store import meta
from deja.store.sql import Db, column, value

_TERMS = "sync_terms"  # the key in `meta` of what the digests depend on besides the records

# Every change to a conversation's records ends with its header being saved or deleted.
_TABLES = (
    """TABLE IF NOT EXISTS revisions (
        conversation INTEGER PRIMARY KEY, number INTEGER NOT NULL, digest INTEGER, stale INTEGER NOT NULL)""",
    "TABLE IF NOT EXISTS taken (digest INTEGER PRIMARY KEY)",
    """TRIGGER IF NOT EXISTS conversation_changed AFTER UPDATE ON conversations
        BEGIN UPDATE revisions SET stale = 1 WHERE conversation = old.id; END""",
    """TRIGGER IF NOT EXISTS conversation_deleted AFTER DELETE ON conversations
        BEGIN DELETE FROM revisions WHERE conversation = old.id; END""",
)


class Revision(NamedTuple):
    number: int = 0  # how often a machine that reads the transcript has seen the conversation change
    digest: int | None = None  # of what may leave this machine; 0 for nothing, None if it is yet to be taken
    stale: int = 1


def prepare(db: Db, terms: str) -> None:
    """Make the tables. Under other `terms`, such as other exclusions, all is digested and asked for again."""
    for statement in _TABLES:
        db.execute(f"CREATE {statement}")
    if meta.get(db, _TERMS) != terms:
        expire(db)
        db.execute("DELETE FROM taken")
        meta.put(db, _TERMS, terms)


def are_kept(db: Db) -> bool:
    return bool(value(db, "SELECT 1 FROM sqlite_master WHERE name = 'revisions'"))


def expire(db: Db) -> None:
    """After a change to records that saved no header."""
    if are_kept(db):
        db.execute("UPDATE revisions SET stale = 1")


def get(db: Db, conversation: int) -> Revision:
    sql = "SELECT number, digest, stale FROM revisions WHERE conversation = ?"
    return Revision(*db.execute(sql, (conversation,)).fetchone() or ())


def put(db: Db, conversation: int, revision: Revision) -> None:
    db.execute("INSERT OR REPLACE INTO revisions VALUES (?, ?, ?, ?)", (conversation, *revision))


def stale(db: Db) -> list[int]:
    sql = "SELECT id FROM conversations LEFT JOIN revisions ON conversation = id WHERE agent != ? AND stale IS NOT 0"
    return column(db, sql, kinds.NOTES)


def current(db: Db) -> dict[int, Revision]:
    """By conversation, those of which anything may leave this machine."""
    sql = "SELECT conversation, number, digest, stale FROM revisions WHERE digest AND NOT stale"
    return {row[0]: Revision(*row[1:]) for row in db.execute(sql)}


def taken(db: Db) -> set[int]:
    """The digests of all that this machine has had, or has been sent and has left out."""
    return set(column(db, "SELECT digest FROM taken"))


def take(db: Db, digests: Iterable[int]) -> None:
    db.executemany("INSERT OR IGNORE INTO taken VALUES (?)", [(digest,) for digest in sorted(digests)])
