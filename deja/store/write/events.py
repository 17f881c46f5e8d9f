"""The `events` table: each retrieval or silence. `deja.store.log.spool` explains the fields."""

from __future__ import annotations

from itertools import starmap
from typing import NamedTuple

from deja.store.reader import slots
from deja.store.sql import Db, value


class Event(NamedTuple):
    id: int  # when it happened, in nanoseconds
    via: str
    agent: str
    session: str
    cwd: str
    project: int | None
    prompt: str
    reply: str
    micros: int


_COLUMNS = ", ".join(Event._fields)


def add(db: Db, event: Event) -> None:
    db.execute(f"INSERT OR IGNORE INTO events ({_COLUMNS}) VALUES ({slots(event)})", event)


def between(db: Db, first: int, last: int) -> list[Event]:
    return list(starmap(Event, db.execute(f"SELECT {_COLUMNS} FROM events WHERE id BETWEEN ? AND ?", (first, last))))


def set_prompt(db: Db, event: int, prompt: str) -> None:
    db.execute("UPDATE events SET prompt = ? WHERE id = ?", (prompt, event))


def count(db: Db) -> int:
    return int(value(db, "SELECT count(*) FROM events"))
