"""Reads of recent work whose cost does not grow with the history. Fast zone."""

from __future__ import annotations

from deja.records import kinds
from deja.store import ids
from deja.store.history import Span
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope

SCANNED = 5000  # records of one conversation, the latest
_LATEST = f"SELECT * FROM records WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT {SCANNED}"


def holding(scope: Scope, within: Span, project: int, kind: str, texts: list[str], limit: int) -> list[Stored]:
    """The latest records of a kind that hold one of some texts, in order."""
    held = " OR ".join(["instr(text, ?)"] * len(texts))
    where = f"""r.id IN (SELECT id FROM ({_LATEST}) WHERE kind = ? AND NOT copied AND ({held}))
                AND places.project = ? ORDER BY r.id DESC LIMIT ?"""
    return scope.records(where, *within, kind, *texts, project, limit)[::-1]


def conversations_since(scope: Scope, limit: int, subagents: bool = False) -> list[Conversation]:
    """Those that went on after the scope's date and began in a project that it allows, the newest first."""
    where = f"""ended >= ? AND agent != ? AND (parent != '') = ?
                AND places.project IN ({",".join(map(str, scope.allowed()))}) ORDER BY ended DESC LIMIT ?"""
    return scope.conversations(where, scope.since, kinds.NOTES, subagents, limit)


def first_turns(scope: Scope, conversation: int) -> dict[int, int]:
    """For each project in which a conversation worked since the scope's date, the first such turn."""
    sql = f"""SELECT project, min(r.id) FROM ({_LATEST}) r JOIN places ON places.id = r.place
              WHERE time >= ? AND NOT copied AND {scope.visible()} GROUP BY project"""
    rows = scope.store.rows(sql, *ids.record_range(conversation), scope.since)
    return {project: ids.locate_record(first)[1] for project, first in rows if scope.allows(project)}
