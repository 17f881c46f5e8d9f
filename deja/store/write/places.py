"""The `places` table: each directory in which work was done, with its project."""

from __future__ import annotations

from itertools import starmap
from typing import NamedTuple

from deja.store import ids
from deja.store.folders import unsuffixed
from deja.store.sql import ITS_RECORDS, Db, column, value

EVERYWHERE = "*"  # the path of notes that belong to no project

_SELECT = "SELECT id, path, project FROM places"
_AT = "path = ?1 OR path > ?1 || '/' AND path < ?1 || '/.0'"  # a path in all the spellings that `in_project` gives it


class Place(NamedTuple):
    id: int
    path: str
    project: int


def every(db: Db) -> list[Place]:
    """Those that have a project."""
    return list(starmap(Place, db.execute(f"{_SELECT} WHERE project")))


def of_project(db: Db, project: int) -> list[Place]:
    return list(starmap(Place, db.execute(f"{_SELECT} WHERE project = ?", (project,))))


def at(db: Db, cwd: str) -> list[Place]:
    """One for each project that has had a directory, the first first."""
    found = starmap(Place, db.execute(f"{_SELECT} WHERE {_AT} ORDER BY id", (cwd,)))
    return [place for place in found if unsuffixed(place.path) == cwd]


def spelled(db: Db, path: str) -> Place | None:
    return next(starmap(Place, db.execute(f"{_SELECT} WHERE path = ?", (path,))), None)


def with_records(db: Db) -> set[int]:
    return set(column(db, "SELECT DISTINCT place FROM records"))


def project_of(db: Db, place: int) -> int:
    return int(value(db, "SELECT project FROM places WHERE id = ?", place))


def in_project(db: Db, project: int, path: str) -> int:
    """The id of a directory in a project. If another project has had the path, it is spelled with `/.`."""
    while known := spelled(db, path):
        if known.project == project:
            return known.id
        path += "/."
    return db.execute("INSERT INTO places (path, project) VALUES (?, ?)", (path, project)).lastrowid or 0


def everywhere(db: Db) -> int:
    return known.id if (known := spelled(db, EVERYWHERE)) else in_project(db, ids.EVERYWHERE, EVERYWHERE)


def assign(db: Db, place: int, project: int) -> None:
    db.execute("UPDATE places SET project = ? WHERE id = ?", (project, place))


def has_had(db: Db, place: int, session: str, or_later: bool) -> bool:
    """Whether a conversation began in a place, or with `or_later` has any record there."""
    later = f"EXISTS (SELECT 1 FROM {ITS_RECORDS} AND r.place = ?2)"
    sql = f"SELECT 1 FROM conversations c WHERE session = ?1 AND (place = ?2 OR ?3 AND {later})"
    return bool(value(db, sql, session, place, or_later))


def move_turn(db: Db, conversation: int, turn: int, cwd: str, place: int) -> bool:
    """Give a place the records that a turn has in a directory. Returns whether any moved."""
    sql = f"""UPDATE records SET place = ?2 WHERE id BETWEEN ?3 AND ?4 AND place != ?2
              AND place IN (SELECT id FROM places WHERE {_AT})"""
    return bool(db.execute(sql, (cwd, place, *ids.record_range(conversation, turn, turn))).rowcount)
