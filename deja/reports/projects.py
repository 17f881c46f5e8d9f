"""What the store knows about each project."""

from __future__ import annotations

from typing import Any

from deja.evidence.transcript import timestamp
from deja.store import ids, projects
from deja.store.aliases import names
from deja.store.scope import Scope


def labels(scope: Scope, project: int | None) -> dict[str, str | None]:
    """How JSON names a project, or none."""
    found = scope.store.project(project or ids.EVERYWHERE)
    return {"project": found.name or None, "project_id": found.uid or None}


def overview(scope: Scope) -> list[dict[str, Any]]:
    """The projects that hold history or are excluded, the most recently used first."""
    activity, db = projects.activity(scope), scope.store.db
    found = [
        {
            "id": project.uid,
            "name": project.name,
            "conversations": count,
            "last_used": timestamp(last) if last else None,
            "paths": sorted({*names(db, project.id, "checkout", "folder")}) or names(db, project.id, "was"),
            "remotes": names(db, project.id, "remote"),
            "excluded": project.excluded,
            "isolated": project.isolated,
        }
        for project in scope.store.projects()
        for count, last in [activity.get(project.id, (0, 0))]
        if count or project.excluded
    ]
    return sorted(found, key=lambda project: project["last_used"] or "", reverse=True)
