"""Fit what a better parser finds into a conversation that is already stored. No turn changes its number."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from deja.ingest.prepare import Prepared
from deja.records import kinds
from deja.store import ids

Stored = tuple[Any, ...]

_OWN = "SELECT id, time, copied FROM records INDEXED BY records_key WHERE key = ? AND id BETWEEN ? AND ?"
_ENDED = "SELECT ended FROM conversations WHERE id = ?"


def rename(db: sqlite3.Connection, conversation: int, prepared: Prepared, touch: Callable[[int], None]) -> set[int]:
    """Give records that are stored under a former key their present one. Returns those forgotten under the former.

    Unrelated records could share a former key, so one that was taken for a fork's copy is judged again.
    """
    first, last = ids.record_range(conversation)
    (ended,) = db.execute(_ENDED, (conversation,)).fetchone()
    twin = "SELECT 1 FROM records WHERE key IN (?, ?) AND time IN (?, ?) AND id != ?"
    original = "SELECT 1 FROM records WHERE key = ? AND NOT copied AND id NOT BETWEEN ? AND ?"
    forgotten = set()
    for key, _, time, *_ in (row for row in prepared.rows if row[0] in prepared.former):
        former = prepared.former[key]
        if db.execute(_OWN, (key, first, last)).fetchone():
            continue
        if stored := db.execute(_OWN, (former, first, last)).fetchone():
            copied = stored[2] and bool(db.execute(twin, (key, former, time, stored[1], stored[0])).fetchone())
            if not stored[2] and db.execute(original, (key, first, last)).fetchone():  # a fork's, under a new id
                copied = True
                touch(conversation)
            db.execute("UPDATE records SET key = ?, time = ?, copied = ? WHERE id = ?", (key, time, copied, stored[0]))
            if stored[2] and not copied:
                touch(conversation)
                copies = "SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND copied"
                db.execute(
                    f"DELETE FROM forks WHERE conversation = ? AND NOT EXISTS ({copies})", (conversation, first, last)
                )
        elif (prepared.whole or time <= ended) and db.execute(
            "SELECT 1 FROM tombstones WHERE key = ?", (former,)
        ).fetchone():
            forgotten.add(key)
    return forgotten


def make_room(
    db: sqlite3.Connection, conversation: int, rows: list[Stored], own: dict[int, Stored], prepared: Prepared
) -> dict[int, int]:
    """Move stored records down within their turns, for the new rows that come between them. Returns those rows' ids."""
    by_turn: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for after, keys in _gaps(db, conversation, rows, own, prepared).items():
        by_turn[ids.locate_record(max(after, ids.record_id(conversation)))[1]][after] = keys
    placed: dict[int, int] = {}
    for turn, gaps in by_turn.items():
        first, last = ids.record_range(conversation, turn, turn)
        stored = [id for (id,) in db.execute("SELECT id FROM records WHERE id BETWEEN ? AND ?", (first, last))]
        found: dict[int, int] = {}
        moves, free = [], first
        for id in (0, *stored):
            if id:
                moves.append((max(id, free), id))
                free = moves[-1][0] + 1
            found |= {key: free + n for n, key in enumerate(gaps.get(id, ()))}
            free += len(gaps.get(id, ()))
        if free <= last:  # otherwise they go to the end
            db.executemany("UPDATE records SET id = ? WHERE id = ?", [m for m in reversed(moves) if m[0] != m[1]])
            placed |= found
    return placed


def _gaps(
    db: sqlite3.Connection, conversation: int, rows: list[Stored], own: dict[int, Stored], prepared: Prepared
) -> dict[int, list[int]]:
    """The keys of new rows that are older than the stored end, by the id of the record before them, or 0."""
    if not own and prepared.follows is None:
        return {}
    (ended,) = db.execute(_ENDED, (conversation,)).fetchone()
    first, last = ids.record_range(conversation)
    gaps: dict[int, list[int]] = defaultdict(list)
    new: list[Stored] = []
    (here,) = (db.execute(_OWN, (prepared.follows, first, last)).fetchone() or (0,))[:1]
    for row in rows:
        if row[1] in kinds.NEVER_STORED:
            continue
        if not (stored := own.get(row[0])):
            new.append(row)
        elif stored[0] > here and row[1] == kinds.USAGE:  # it comes again with each line of a reply, so it ends no gap
            here = stored[0] if here and not new else here
        elif stored[0] > here:
            if new and new[0][2] <= ended and here:
                gaps[here] += (each[0] for each in new)
            elif new and _leads_up_to(new, stored, ended, prepared):
                sql = "SELECT coalesce(max(id), 0) FROM records WHERE id BETWEEN ? AND ?"
                (before,) = db.execute(sql, (first, stored[0] - 1)).fetchone()
                gaps[before] += (each[0] for each in new)
            here, new = stored[0], []
    sql = "SELECT 1 FROM records WHERE id > ? AND id <= ? AND kind != ?"
    if new and here and prepared.more and new[-1][2] <= ended and db.execute(sql, (here, last, kinds.USAGE)).fetchone():
        gaps[here] += (each[0] for each in new)
    return gaps


def _leads_up_to(new: list[Stored], known: Stored, ended: int, prepared: Prepared) -> bool:
    """Whether the rows that open a read belong before a known record, rather than being news that an update follows."""
    if any(row[1] in (kinds.COMPACTION, kinds.SUMMARY) for row in new):  # some agents put it before what they keep
        return False
    return bool(new[-1][2] <= known[3] and (prepared.whole or new[-1][2] < ended))
