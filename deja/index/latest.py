"""The latest conversations of a scope. Only the search tables know at once where a conversation has worked."""

from __future__ import annotations

from contextlib import closing
from itertools import islice

from deja.records import kinds
from deja.store import ids
from deja.store.scope import Scope


def conversations(scope: Scope, limit: int, prefix: str = "") -> list[tuple[int, int]]:
    """The last conversations in scope whose short ids have a prefix, without subagents and notes.

    Each comes with the project in which it began or, if that is out of scope, one in which it went on.
    """
    allowed = ",".join(map(str, scope.allowed())) or "NULL"
    # The LIMIT keeps the sorting inside, so that only the rows which are taken are looked into.
    sql = f"""
        SELECT c.id, CASE WHEN turns AND project IN ({allowed}) AND {scope.visible("place", "project")} THEN project
        ELSE (
            SELECT o.id FROM projects o CROSS JOIN passages p WHERE o.id IN ({allowed})
            AND p.id BETWEEN (o.id << 49) + (c.id << 28) AND (o.id << 49) + (c.id + 1 << 28) - 1
        ) END
        FROM (
            SELECT id, place, turns FROM conversations
            WHERE parent = '' AND agent != ?1 AND ?2 IN ('', agent) AND ended >= ?3 AND substr(short, 1, ?4) = ?5
            ORDER BY ended DESC, id DESC LIMIT ?6
        ) c CROSS JOIN places ON places.id = c.place"""
    for among in (20 * limit, -1):  # the latest few are found without sorting all, and are nearly always enough
        given = (kinds.NOTES, scope.agent, scope.since, len(prefix), prefix, among)
        with closing(scope.store.db.execute(sql, given)) as rows:
            reached = (row for row in rows if row[1] is not None and scope.reaches(ids.passage_id(row[1], row[0])))
            if len(found := list(islice(reached, limit))) == limit:
                break
    return found
