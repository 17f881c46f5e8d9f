"""What the store knows about each project."""

from __future__ import annotations

from typing import Any

from deja.evidence.transcript import timestamp
from deja.store.scope import Scope

_ACTIVITY = """
    SELECT project, count(DISTINCT conversation), max(time) FROM (
        SELECT id >> 36 AS conversation, place, max(time) AS time
        FROM records WHERE kind IN ('user', 'note') GROUP BY 1, 2
    ) JOIN places ON places.id = place GROUP BY project"""


def overview(scope: Scope) -> list[dict[str, Any]]:
    """The projects that hold history or are excluded, the most recently used first."""
    activity = {project: (count, last) for project, count, last in scope.store.rows(_ACTIVITY)}
    found = []
    for project in scope.store.projects():
        count, last = activity.get(project.id, (0, 0))
        aliases = [
            row[0].partition(":") for row in scope.store.rows("SELECT alias FROM aliases WHERE project = ?", project.id)
        ]
        if count or project.excluded:
            found.append(
                {
                    "id": project.uid,
                    "name": project.name,
                    "conversations": count,
                    "last_used": timestamp(last) if last else None,
                    "paths": sorted({name for kind, _, name in aliases if kind in ("checkout", "folder")})
                    or [name for kind, _, name in aliases if kind == "was"],
                    "remotes": [name for kind, _, name in aliases if kind == "remote"],
                    "excluded": project.excluded,
                    "isolated": project.isolated,
                }
            )
    return sorted(found, key=lambda project: project["last_used"] or "", reverse=True)
