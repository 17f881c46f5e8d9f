"""Give a repository the turns that worked on it from a folder above, where the agent was started."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from deja.ingest.placing import Placer
from deja.records import kinds
from deja.shell.commands import invocations
from deja.store import aliases, ids
from deja.store.folders import is_within, located, unsuffixed
from deja.store.repos import Repository, find_repository

_FROM_FOLDER = """
    SELECT r.id, kind, text, target, path FROM records r CROSS JOIN places p ON p.id = r.place
    WHERE r.id BETWEEN ? AND ? AND (p.path = ?3 OR p.path > ?3 || '/' AND p.path < ?3 || '/.0') ORDER BY r.id"""


def attribute(placer: Placer, conversation: int, first_turn: int = 0) -> list[int]:
    """Place a conversation's turns from one on. Returns those that moved.

    A turn is a repository's if it touched no other. One that touched several stays with the folder, unless the config
    keeps one of them private.
    """
    db, projects = placer.db, placer.projects
    sql = "SELECT place, path FROM conversations c JOIN places p ON p.id = place WHERE c.id = ?"
    home, cwd = db.execute(sql, (conversation,)).fetchone() or (0, "")
    cwd = unsuffixed(cwd)
    folder = located(cwd)
    if not folder.startswith("/") or find_repository(folder) or not aliases.first_known(db, [f"folder:{folder}"]):
        return []
    touched: dict[int, dict[str, Repository]] = defaultdict(dict)
    for turn, path in _paths(db, conversation, first_turn, cwd):
        if is_within(path, [folder]) and (repository := find_repository(path)):
            touched[turn][repository.common] = repository
    moved = []
    for turn, repositories in touched.items():
        owners = sorted(set(map(placer.observe, repositories.values())))
        sql = "SELECT 1 FROM projects WHERE id = ? AND (excluded OR isolated)"
        private = [owner for owner in owners if db.execute(sql, (owner,)).fetchone()]
        place = projects.place_in((private or owners)[0], cwd) if private or len(owners) == 1 else home
        sql = """UPDATE records SET place = ?4 WHERE id BETWEEN ?1 AND ?2 AND place != ?4 AND place IN (
                 SELECT id FROM places WHERE path = ?3 OR path > ?3 || '/' AND path < ?3 || '/.0')"""
        if db.execute(sql, (*ids.record_range(conversation, turn, turn), cwd, place)).rowcount:
            moved.append(turn)
    return moved


def _paths(db: sqlite3.Connection, conversation: int, first_turn: int, cwd: str) -> Iterator[tuple[int, str]]:
    """The files that each turn read or edited, and the directories that its commands went into."""
    found: set[tuple[int, str]] = set()
    for record, kind, text, target, path in db.execute(
        _FROM_FOLDER, (*ids.record_range(conversation, first_turn), cwd)
    ):
        if unsuffixed(path) == cwd and kind in (kinds.EDIT, kinds.READ, kinds.RUN):
            named = [folder for folder, _ in invocations(text)] if kind == kinds.RUN else [target.rpartition("/")[0]]
            found.update((ids.locate_record(record)[1], name) for name in named if name)
    return ((turn, located(name if name.startswith("/") else f"{cwd}/{name}")) for turn, name in sorted(found))
