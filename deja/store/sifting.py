"""What a search asks about conversations as a whole, before it reads any."""

from __future__ import annotations

from typing import NamedTuple

from deja.records import kinds
from deja.store import ids
from deja.store.scope import STANDS, Scope

OPENING = 300  # characters


class Outline(NamedTuple):
    short: str
    started: int
    turns: int
    is_subagent: bool
    is_notes: bool


class Outlines(dict[int, Outline]):
    """Each conversation's, read when it is first asked for."""

    def __init__(self, scope: Scope) -> None:
        self._store = scope.store

    def __missing__(self, conversation: int) -> Outline:
        sql = "SELECT short, started, turns, parent != '', agent = ? FROM conversations WHERE id = ?"
        found = self[conversation] = Outline(*self._store.rows(sql, kinds.NOTES, conversation)[0])
        return found


def ends(scope: Scope) -> dict[int, int]:
    """When each conversation ended that the scope's agent and date let through."""
    sql = "SELECT id, ended FROM conversations WHERE ?1 IN ('', agent) AND ended >= ?2"
    return dict(scope.store.rows(sql, scope.agent, scope.since))


def of_notes(scope: Scope) -> list[int]:
    return [row[0] for row in scope.store.rows("SELECT id FROM conversations WHERE agent = ?", kinds.NOTES)]


def opening(scope: Scope, conversation: int) -> str:
    """How its first prompt begins. This is for comparing, not for showing."""
    sql = f"SELECT substr(text, 1, {OPENING}) FROM records WHERE id BETWEEN ? AND ? AND kind IN (?, ?) LIMIT 1"
    return scope.store.value(sql, *ids.record_range(conversation, 1, 1), kinds.USER, kinds.BRIEF) or ""


def texts(scope: Scope, conversation: int, turn: int) -> list[str]:
    """All that a turn says, runs and edits. This too is only for comparing."""
    sql = f"""SELECT text, target, detail FROM records r CROSS JOIN places ON places.id = r.place
              WHERE r.id BETWEEN ? AND ? AND kind != '{kinds.USAGE}' AND {STANDS} AND {scope.visible()}"""
    return [text for row in scope.store.rows(sql, *ids.record_range(conversation, turn, turn)) for text in row if text]


def touching(scope: Scope, paths: set[str], ending: str) -> set[int]:
    """The conversations that read or edited one of some paths, a path with some ending, or anything below those."""
    sql = f"""SELECT DISTINCT r.id >> 36, target FROM records r CROSS JOIN places ON places.id = r.place
              WHERE kind IN (?, ?) AND instr(target, ?) AND {STANDS} AND {scope.visible()}"""
    name = min(paths, key=len).rpartition("/")[2]
    folders = tuple(f"{path}/" for path in paths)
    return {
        conversation
        for conversation, target in scope.store.rows(sql, kinds.READ, kinds.EDIT, name)
        if f"{target}/".startswith(folders) or (ending and f"/{ending}/" in f"/{target}/")
    }
