"""How far the tools that run without the user's permission may look."""

from __future__ import annotations

from deja.store import aliases
from deja.store.repos import find_repository
from deja.store.scope import Scope

ADVICE = "projects of other owners are out of reach, unless the user sets mcp.all_owners"


def of_other_owners(scope: Scope) -> set[int]:
    """The projects whose remote is under another account than this one's, or under any if this has no remote."""
    if scope.store.settings.get("mcp.all_owners"):
        return set()
    repository = find_repository(scope.cwd)
    ours = _owners([repository.remote()] if repository else _remotes(scope, scope.project or 0))
    others = (project for project in scope.allowed() if project not in scope.projects)
    return {project for project in others if _owners(_remotes(scope, project)) - ours}


def _remotes(scope: Scope, project: int) -> list[str]:
    return aliases.names(scope.store.db, project, "remote")


def _owners(remotes: list[str]) -> set[str]:
    return {remote.rpartition("/")[0] for remote in remotes if remote}
