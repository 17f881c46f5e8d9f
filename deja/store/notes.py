"""Notes as they are stored: a file is a conversation, whose session is the file's name, and a note is a turn."""

from __future__ import annotations

from sqlite3 import Connection

from deja.records import kinds
from deja.store import ids
from deja.store.folders import unsuffixed
from deja.store.reader import Conversation
from deja.store.scope import Scope


def files(scope: Scope) -> list[Conversation]:
    return scope.conversations("agent = ? ORDER BY title", kinds.NOTES)


def key_at(scope: Scope, file: Conversation, turn: int) -> int | None:
    key: int | None = scope.store.value("SELECT key FROM records WHERE id = ?", ids.record_id(file.id, turn))
    return key


def turns_by_key(scope: Scope, session: str) -> dict[int, tuple[int, int]]:
    """The turn and the time of each note of a file."""
    sql = """SELECT key, r.id >> 16 & 1048575, time FROM conversations c JOIN records r
             ON r.id BETWEEN c.id << 36 AND (c.id + 1 << 36) - 1 WHERE session = ? AND agent = ?"""
    return {row[0]: row[1:] for row in scope.store.rows(sql, session, kinds.NOTES)}


def is_forgotten(scope: Scope, key: int) -> bool:
    return bool(scope.store.value("SELECT 1 FROM tombstones WHERE key = ?", key))


def project_at(db: Connection, session: str, path: str) -> int | None:
    """The project that a file's notes are stored under, if they were placed at that path."""
    sql = "SELECT project, path FROM conversations JOIN places ON places.id = place WHERE session = ? AND agent = ?"
    found = db.execute(sql, (session, kinds.NOTES)).fetchall()
    return next((int(project) for project, place in found if unsuffixed(place) == path), None)
