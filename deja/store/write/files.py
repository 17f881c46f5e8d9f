"""The `files` and `roots` tables: where history is looked for, how far each file has been read, and how that went."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from deja.store.sql import Db, column, value

GONE = "-"  # the stamp of a file of notes that is no more


@dataclass
class File:
    path: str
    agent: str
    stamp: str = ""  # as it was when all of it had been read
    version: int = 0  # of the parser
    cursor: str = "{}"
    size: int = 0
    records: int = 0  # for a file of notes, the highest turn that it ever had
    skipped: int = 0
    withheld: int = 0  # records that the config kept out
    error: str = ""
    failures: int = 0  # in a row
    retry_at: int = 0


def get(db: Db, path: str) -> File | None:
    row = db.execute(f"SELECT {', '.join(File.__match_args__)} FROM files WHERE path = ?", (path,)).fetchone()
    return File(*row) if row else None


def put(db: Db, file: File) -> None:
    names = File.__match_args__
    db.execute(f"INSERT OR REPLACE INTO files ({', '.join(names)}) VALUES (:{', :'.join(names)})", vars(file))


def drop(db: Db, path: str) -> None:
    db.execute("DELETE FROM files WHERE path = ?", (path,))


def progress(db: Db) -> dict[str, tuple[str, int, int]]:
    """Each file's stamp, version and next try."""
    return {row[0]: row[1:] for row in db.execute("SELECT path, stamp, version, retry_at FROM files").fetchall()}


def stamps(db: Db, agent: str) -> dict[str, str]:
    return dict(db.execute("SELECT path, stamp FROM files WHERE agent = ? AND stamp != ?", (agent, GONE)))


def has_sealed(db: Db) -> bool:
    return bool(value(db, "SELECT 1 FROM files WHERE path GLOB 'sealed:*'"))


def has_history_from(db: Db, path: str) -> bool:
    return bool(value(db, "SELECT 1 FROM conversations WHERE file = ?", path))


def mark_gone(db: Db, paths: list[str]) -> None:
    db.executemany("UPDATE files SET stamp = ?, size = 0, error = '' WHERE path = ?", [(GONE, path) for path in paths])


def rewind(db: Db, agent: str = "", only_withheld: bool = False) -> None:
    """Have files read again from their start: all, or one agent's."""
    sql = "UPDATE files SET stamp = '', cursor = '{}' WHERE ? IN ('', agent) AND (withheld OR NOT ?)"
    db.execute(sql, (agent, only_withheld))


def roots(db: Db) -> list[tuple[str, str]]:
    """Each agent's folders that have ever been seen."""
    return db.execute("SELECT agent, path FROM roots").fetchall()


def add_roots(db: Db, seen: list[tuple[str, str]]) -> None:
    db.executemany("INSERT INTO roots VALUES (?, ?)", sorted(set(seen).difference(roots(db))))


def drop_roots(db: Db, paths: Iterable[str]) -> None:
    db.executemany("DELETE FROM roots WHERE path = ?", [(path,) for path in paths])


def checkouts(db: Db) -> list[str]:
    """The folders of projects that are not excluded. Some agents keep their history there."""
    sql = "SELECT alias FROM aliases JOIN projects ON id = project WHERE NOT excluded AND alias GLOB '[cf]*:/*'"
    return [alias.partition(":")[2] for alias in column(db, f"{sql} ORDER BY alias")]
