"""Mark the records of turns that were taken back, and unmark those of a branch that the user returned to.

A conversation is a tree that is stored in the order of writing. A record follows the one before it, unless it is
undone and its data names another under AFTER; so the way back to any branch can be found from the archive alone.
"""

from __future__ import annotations

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import orjson

from deja.records import kinds
from deja.store import ids

AFTER = "after"
Undo = tuple[int, int, dict[str, int]]  # the id of the last record before it, a count of prompts, and records' keys

_IS_UNDONE = f"""coalesce({{}}.data, '') LIKE '%"{kinds.VOID}":"{kinds.UNDONE}"%'"""


def apply(db: sqlite3.Connection, conversation: int, undos: Sequence[Undo]) -> list[int]:
    """Carry out `kinds.UNDO` records in order. Returns the ids of the records that changed."""
    sql = "SELECT id, key, kind, tool, data FROM records WHERE id BETWEEN ? AND ? ORDER BY id"
    rows = db.execute(sql, ids.record_range(conversation)).fetchall()
    where = {row[1]: row[0] for row in rows}
    rows = [row for row in rows if row[2] in (*kinds.SPEECH, *kinds.CALLS) and kinds.REFUSED not in (row[4] or "")]
    order, data = [row[0] for row in rows], [orjson.loads(row[4] or "{}") for row in rows]
    standing: list[int] = []  # indexes of the rows that lead to the place reached
    reached = 0
    for here, prompts, keys in undos:
        end = max(reached, bisect_right(order, here))
        standing += (n for n in range(reached, end) if kinds.VOID not in data[n])
        reached, kept, branch = end, len(standing), []
        if keys.get("first") in where:
            kept = bisect_left(standing, bisect_left(order, where[keys["first"]]))
        elif keys.get("after") in where:
            n = min(bisect_right(order, where[keys["after"]]), end) - 1
            while n >= 0 and data[n].pop(kinds.VOID, None):
                branch.append(n)
                link = data[n].pop(AFTER, None)
                n = -1 if link == "" else min(n, bisect_right(order, where.get(int(link or 0), order[n]))) - 1
            kept = bisect_right(standing, n)
        while prompts > 0 and kept:
            kept -= 1
            prompts -= rows[standing[kept]][2] in kinds.OPENS_TURN and not rows[standing[kept]][3]
        while len(standing) > kept:
            n = standing.pop()
            data[n][kinds.VOID] = kinds.UNDONE
            if (standing[-1] if standing else -1) != n - 1:
                data[n][AFTER] = str(rows[standing[-1]][1]) if standing else ""
        standing += reversed(branch)
    encoded = (orjson.dumps(fields).decode() if fields else None for fields in data)
    changed = [(new, row[0]) for row, new in zip(rows, encoded, strict=True) if new != row[4]]
    db.executemany("UPDATE records SET data = ? WHERE id = ?", changed)
    return [record for _, record in changed]


def prefer_standing(db: sqlite3.Connection, conversation: int) -> list[int]:
    """Where a record is undone but a fork's copy of it stands, make the copy the one that counts. Returns their ids."""
    pairs = db.execute(
        f"""SELECT undone.id, min(copy.id) FROM records own
        CROSS JOIN records undone ON undone.key = own.key CROSS JOIN records copy ON copy.key = own.key
        WHERE own.id BETWEEN ? AND ? AND NOT undone.copied AND {_IS_UNDONE.format("undone")}
            AND copy.copied AND copy.text = undone.text AND NOT {_IS_UNDONE.format("copy")} GROUP BY undone.id""",
        ids.record_range(conversation),
    ).fetchall()
    db.executemany("UPDATE records SET copied = id = ?1 WHERE id IN (?1, ?2)", pairs)
    return [record for pair in pairs for record in pair]
