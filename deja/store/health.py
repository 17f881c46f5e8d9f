"""What the doctor and the installer ask of the store, and of SQLite."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from typing import NamedTuple

from deja.records import kinds
from deja.store.reader import Store, Stored
from deja.store.scope import Scope


class File(NamedTuple):
    """How the reading of a transcript went."""

    path: str
    agent: str
    error: str
    size: int
    records: int
    skipped: int  # lines


class Count(NamedTuple):
    """What there is of one agent's history."""

    conversations: int = 0
    subagents: int = 0
    newest: int = 0


def census(scope: Scope) -> dict[str, Count]:
    """By agent, the most used first. As in `deja stats`, a conversation counts once it has work of its own to show."""
    sql = f"""SELECT agent, sum(parent = ''), sum(parent != ''), max(ended) FROM conversations c
              WHERE agent != ? AND EXISTS (
                  SELECT 1 FROM records r CROSS JOIN places ON places.id = r.place
                  WHERE r.id BETWEEN c.id << 36 AND (c.id + 1 << 36) - 1 AND NOT copied AND {scope.visible()}
              ) GROUP BY 1 ORDER BY 2 DESC, 1"""
    return {row[0]: Count(*row[1:]) for row in scope.store.rows(sql, kinds.NOTES)}


def troubled_files(store: Store) -> list[File]:
    """Those that could not be read, gave nothing, or lost lines."""
    sql = f"SELECT {', '.join(File._fields)} FROM files WHERE error != '' OR skipped OR NOT records ORDER BY path"
    return [File(*row) for row in store.rows(sql)]


def roots(store: Store) -> list[tuple[str, str]]:
    """Each agent with each folder or file in which its history has been found."""
    return store.rows("SELECT agent, path FROM roots")


def record_count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM records"))


def latest_messages(scope: Scope, limit: int) -> list[Stored]:
    """Those that are long enough to search for."""
    where = "kind IN (?, ?) AND length(text) > 30 AND NOT copied ORDER BY r.id DESC LIMIT ?"
    return scope.records(where, kinds.USER, kinds.AGENT, limit)


def has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("CREATE VIRTUAL TABLE proof USING fts5(words)")
        except sqlite3.OperationalError:
            return False
    return True
