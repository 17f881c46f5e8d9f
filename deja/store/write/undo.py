"""Mark the records of turns that were taken back, and unmark those of a branch that the user returned to.

A conversation is a tree that is stored in the order of writing. A record follows the one before it, unless it is
undone and its data names another under AFTER; so the way back to any branch can be found from the archive alone.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import orjson

from deja.records import kinds
from deja.store import ids
from deja.store.sql import Db
from deja.store.write import records
from deja.store.write.records import Row

AFTER = "after"
Undo = tuple[int, Row]  # the id of the last record before it; its `size` counts prompts, and its `data` has keys

_IS_UNDONE = f"""coalesce({{}}.data, '') LIKE '%"{kinds.VOID}":"{kinds.UNDONE}"%'"""


def apply(db: Db, conversation: int, undos: Sequence[Undo]) -> list[int]:
    """Returns the ids of the records that changed."""
    changed = carry_out(list(records.of(db, conversation)), undos)
    db.executemany("UPDATE records SET data = ? WHERE id = ?", [(row.data, row.id) for row in changed])
    return [row.id for row in changed]


def carry_out(rows: list[Row], undos: Sequence[Undo]) -> list[Row]:
    """Apply `kinds.UNDO` records in order to the rows of a conversation. Returns those whose data changed."""
    where = {row.key: row.id for row in rows}
    rows = [row for row in rows if row.kind in (*kinds.SPEECH, *kinds.CALLS) and not row.refused]
    order, data = [row.id for row in rows], [orjson.loads(row.data or "{}") for row in rows]
    standing: list[int] = []  # indexes of the rows that lead to the place reached
    reached = 0
    for here, undo in undos:
        prompts, keys = undo.size, orjson.loads(undo.data or "{}")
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
            prompts -= rows[standing[kept]].kind in kinds.OPENS_TURN and not rows[standing[kept]].tool
        while len(standing) > kept:
            n = standing.pop()
            data[n][kinds.VOID] = kinds.UNDONE
            if (standing[-1] if standing else -1) != n - 1:
                data[n][AFTER] = str(rows[standing[-1]].key) if standing else ""
        standing += reversed(branch)
    changed = []
    for row, fields in zip(rows, data, strict=True):
        if (encoded := orjson.dumps(fields).decode() if fields else None) != row.data:
            row.data = encoded
            changed.append(row)
    return changed


def prefer_standing(db: Db, conversation: int) -> list[int]:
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
