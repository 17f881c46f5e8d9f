"""The projects, and the directories in which their work was done."""

from __future__ import annotations

from sqlite3 import Connection

from deja.store.reader import Store
from deja.store.scope import Scope

_ACTIVITY = """
    SELECT project, count(DISTINCT CASE WHEN is_talk THEN conversation END), max(time) FROM (
        SELECT id >> 36 AS conversation, place, max(time) AS time, kind = 'user' AS is_talk
        FROM records WHERE kind IN ('user', 'note') GROUP BY 1, 2
    ) JOIN places ON places.id = place GROUP BY project"""
_FOLDERS = """
    SELECT name, substr(alias, instr(alias, ':') + 1) FROM aliases JOIN projects ON id = project
    WHERE alias GLOB 'checkout:/*' OR alias GLOB 'folder:/*' ORDER BY id, length(alias)"""


def activity(scope: Scope) -> dict[int, tuple[int, int]]:
    """Each project's count of conversations, and when it was last used. Excluded ones are counted too."""
    return {row[0]: row[1:] for row in scope.store.rows(_ACTIVITY)}


def places(store: Store) -> list[tuple[str, int]]:
    """Each directory that work was done in, with its project."""
    return store.rows("SELECT path, project FROM places")


def folders(db: Connection) -> list[tuple[str, str]]:
    """Each project's name with each of its folders on this machine; older projects and shorter paths first."""
    return db.execute(_FOLDERS).fetchall()
