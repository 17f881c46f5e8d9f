"""What the writer's statements have in common."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from deja.store.reader import slots

Db = sqlite3.Connection

ITS_RECORDS = "records r WHERE r.id BETWEEN c.id << 36 AND (c.id + 1 << 36) - 1"  # those of the conversation `c`
KEYS_AT_ONCE = 500


def value(db: Db, sql: str, *parameters: object) -> Any:
    """The first column of the first row, or None."""
    row = db.execute(sql, parameters).fetchone()
    return row[0] if row else None


def column(db: Db, sql: str, *parameters: object) -> list[Any]:
    return [row[0] for row in db.execute(sql, parameters)]


def with_keys(db: Db, select: str, keys: Iterable[int]) -> Iterator[Any]:
    """The rows whose `key` is one of any number."""
    wanted = sorted(keys)
    for start in range(0, len(wanted), KEYS_AT_ONCE):
        chunk = wanted[start : start + KEYS_AT_ONCE]
        yield from db.execute(f"{select} WHERE key IN ({slots(chunk)})", chunk).fetchall()
