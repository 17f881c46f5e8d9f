"""From marks to the latest passages that bear them. Apart from `reader`, which a tool hook cannot afford. Fast zone."""

from __future__ import annotations

from deja.store import ids
from deja.store.reader import slots
from deja.store.scope import Scope


def latest(
    scope: Scope, marks: list[int], project: int, limit: int, after: int = -1, elsewhere: bool = False
) -> list[tuple[int, int, int]]:
    """The time, passage and mark of each, the latest first: in a project, or in all others."""
    sql = f"""SELECT time, passage, mark FROM marks CROSS JOIN passages ON id = passage
              WHERE mark IN ({slots(marks)}) AND passage {"NOT" * elsewhere} BETWEEN ? AND ? AND time > ?
              ORDER BY time DESC LIMIT ?"""
    return scope.store.rows(sql, *marks, *ids.project_range(project), after, limit)
