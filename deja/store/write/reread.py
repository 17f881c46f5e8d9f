"""Fit what a better parser finds into a conversation that is already stored. No turn changes its number."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from deja.records import kinds
from deja.store import ids, tombstones
from deja.store.sql import Db, value
from deja.store.write import records
from deja.store.write.conversations import Header
from deja.store.write.records import Row

_OWN = "SELECT id, time, copied FROM records INDEXED BY records_key WHERE key = ? AND id BETWEEN ? AND ?"


@dataclass
class Part:
    """How some rows lie in their file."""

    whole: bool = False  # they begin at its start
    more: bool = False  # they stop before its end
    follows: int | None = None  # the key of the record before them, where a big file is read in parts
    former: dict[int, int] = field(default_factory=dict)  # by key: that under which a record may be stored


def rename(db: Db, header: Header, rows: list[Row], part: Part) -> tuple[set[int], bool]:
    """Give records that are stored under a former key their present one.

    Unrelated records could share a former key, so one that was taken for a fork's copy is judged again. Returns the
    keys that were forgotten under the former, and whether any judgement changed.
    """
    span = ids.record_range(header.id)
    twin = "SELECT 1 FROM records WHERE key IN (?, ?) AND time IN (?, ?) AND id != ?"
    original = "SELECT 1 FROM records WHERE key = ? AND NOT copied AND id NOT BETWEEN ? AND ?"
    forgotten, changed = set(), False
    for row in rows:
        if (former := part.former.get(row.key)) is None or value(db, _OWN, row.key, *span):
            continue
        if stored := db.execute(_OWN, (former, *span)).fetchone():
            record, time, was_copy = stored
            if was_copy:
                copied = bool(value(db, twin, row.key, former, row.time, time, record))
            else:  # it may be a fork's, under a new id
                copied = bool(value(db, original, row.key, *span))
            db.execute(
                "UPDATE records SET (key, time, copied) = (?, ?, ?) WHERE id = ?", (row.key, row.time, copied, record)
            )
            changed |= copied != was_copy
            if was_copy and not copied:
                copies = "SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND copied"
                db.execute(f"DELETE FROM forks WHERE conversation = ? AND NOT EXISTS ({copies})", (header.id, *span))
        elif (part.whole or row.time <= header.ended) and tombstones.among(db, [former]):
            forgotten.add(row.key)
    return forgotten, changed


def make_room(db: Db, header: Header, rows: list[Row], own: dict[int, Row], part: Part) -> bool:
    """Move stored records down within their turns, and give ids to the new rows that come between them, if any."""
    by_turn: dict[int, dict[int, list[Row]]] = defaultdict(dict)
    for after, new in _gaps(db, header, rows, own, part).items():
        by_turn[ids.locate_record(after)[1]][after] = new
    for turn, gaps in by_turn.items():
        free, last = ids.record_range(header.id, turn, turn)
        moves, placed = [], []
        for id in (0, *records.ids_of(db, header.id, turn, turn)):
            if id:
                moves.append((max(id, free), id))
                free = moves[-1][0] + 1
            placed += list(enumerate(gaps.get(id, []), free))
            free += len(gaps.get(id, []))
        if free <= last:  # otherwise they go to the end
            db.executemany("UPDATE records SET id = ? WHERE id = ?", [m for m in reversed(moves) if m[0] != m[1]])
            for id, row in placed:
                row.id = id
    return bool(by_turn)


def _gaps(db: Db, header: Header, rows: list[Row], own: dict[int, Row], part: Part) -> dict[int, list[Row]]:
    """The new rows that are older than the stored end, by the id of the record before them, or 0."""
    if not own and part.follows is None:
        return {}
    first, last = ids.record_range(header.id)
    gaps: dict[int, list[Row]] = defaultdict(list)
    new: list[Row] = []
    here = value(db, _OWN, part.follows, first, last) or 0
    for row in rows:
        if row.kind in kinds.NEVER_STORED:
            continue
        if not (stored := own.get(row.key)):
            new.append(row)
        elif stored.id > here and row.kind == kinds.USAGE:  # it comes again with each line of a reply, so ends no gap
            here = stored.id if here and not new else here
        elif stored.id > here:
            if new and new[0].time <= header.ended and here:
                gaps[here] += new
            elif new and _leads_up_to(new, stored, header.ended, part):
                gaps[value(db, "SELECT max(id) FROM records WHERE id >= ? AND id < ?", first, stored.id) or 0] += new
            here, new = stored.id, []
    later = "SELECT 1 FROM records WHERE id > ? AND id <= ? AND kind != ?"
    if new and here and part.more and new[-1].time <= header.ended and value(db, later, here, last, kinds.USAGE):
        gaps[here] += new
    return gaps


def _leads_up_to(new: list[Row], known: Row, ended: int, part: Part) -> bool:
    """Whether the rows that open a read belong before a known record, rather than being news that an update follows."""
    if any(row.kind in (kinds.COMPACTION, kinds.SUMMARY) for row in new):  # some agents put it before what they keep
        return False
    return new[-1].time <= known.time and (part.whole or new[-1].time < ended)
