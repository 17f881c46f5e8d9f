"""The `conversations` table, whatever the config hides."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import starmap
from operator import attrgetter

from deja.store import ids
from deja.store.keys import short_id
from deja.store.reader import slots
from deja.store.sql import ITS_RECORDS, Db, column
from deja.store.write import records

_CHANGING = ("parent", "title", "named", "branch", "file", "place", "started", "ended", "turns", "compacted")
_SELECT = f"""SELECT c.id, short, agent, session, {", ".join(_CHANGING)}, coalesce(path, ''), project
    FROM conversations c LEFT JOIN places p ON p.id = place"""


@dataclass(slots=True)
class Header:
    """All of a conversation but its records. `deja.store.reader.Conversation` explains the fields."""

    id: int
    short: str
    agent: str
    session: str
    parent: str
    title: str
    named: int  # the user chose the title
    branch: str
    file: str
    place: int
    started: int
    ended: int
    turns: int
    compacted: int
    cwd: str  # this and the project are those of `place`
    project: int


def every(db: Db) -> list[Header]:
    return _where(db, "1 ORDER BY c.id")


def get(db: Db, conversation: int) -> Header | None:
    return next(iter(_where(db, "c.id = ?", conversation)), None)


def find(db: Db, agent: str, session: str) -> Header | None:
    return next(iter(_where(db, "session = ? AND agent = ?", session, agent)), None)


def with_subagents(db: Db, agent: str, session: str) -> list[Header]:
    return _where(db, "(session = ?1 OR (parent = ?1 AND parent != '')) AND agent = ?2", session, agent)


def of_agent(db: Db, agent: str) -> list[Header]:
    return _where(db, "agent = ?", agent)


def begun_in(db: Db, project: int) -> list[Header]:
    return _where(db, "project = ?", project)


def active_since(db: Db, moment: int) -> list[Header]:
    return _where(db, "ended >= ?", moment)


def sizes(db: Db) -> dict[int, int]:
    """How many records each has."""
    return dict(db.execute(f"SELECT id, (SELECT count(*) FROM {ITS_RECORDS}) FROM conversations c"))


def projects(db: Db, header: Header) -> set[int]:
    """Those that it has work in."""
    sql = "SELECT project FROM places WHERE id IN (SELECT place FROM records WHERE id BETWEEN ? AND ?)"
    return {header.project, *column(db, sql, *ids.record_range(header.id))}


def count_by_agent(db: Db) -> dict[str, int]:
    return dict(db.execute("SELECT agent, count(*) FROM conversations GROUP BY agent"))


def create(db: Db, agent: str, session: str, place: int, started: int = 0) -> Header:
    sql = "INSERT INTO conversations (short, agent, session, place, started, ended) VALUES (?, ?, ?, ?, ?, 0)"
    created = db.execute(sql, (short_id(agent, session), agent, session, place, started))
    return _where(db, "c.id = ?", created.lastrowid)[0]


def save(db: Db, header: Header) -> None:
    sql = f"UPDATE conversations SET ({', '.join(_CHANGING)}) = ({slots(_CHANGING)}) WHERE id = ?"
    db.execute(sql, attrgetter(*_CHANGING, "id")(header))


def rewrite(db: Db, header: Header, rows: list[records.Row]) -> None:
    """Replace all its records, as only a file of notes may."""
    records.clear(db, header.id)
    records.insert(db, rows, replacing=True)
    header.started, header.ended = min(row.time for row in rows), max(row.time for row in rows)
    save(db, header)


def drop(db: Db, *doomed: int) -> None:
    for conversation in doomed:
        records.clear(db, conversation)
        db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))
    listed = ",".join(map(str, doomed))
    db.execute(f"DELETE FROM forks WHERE conversation IN ({listed}) OR origin IN ({listed})")


def _where(db: Db, condition: str, *parameters: object) -> list[Header]:
    return list(starmap(Header, db.execute(f"{_SELECT} WHERE {condition}", parameters)))
