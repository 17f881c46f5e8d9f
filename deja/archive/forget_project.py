"""What `forget --project` takes: one project at most, and of that only what the name or path plainly means."""

from __future__ import annotations

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from deja.errors import DejaError
from deja.store import aliases
from deja.store.folders import real_path
from deja.store.reader import Project, Store
from deja.store.references import projects_named
from deja.store.write import places

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")


@dataclass
class Extent:
    project: Project
    folder: str = ""  # only the work done at or below it; empty for all of the project
    others: list[Project] = field(default_factory=list)  # that have work below the path too, which stays

    def covers(self, cwd: str) -> bool:
        return not self.folder or _is_under(_spelled(cwd), self.folder)


def find_extent(store: Store, reference: str) -> Extent:
    """From a project's id, its name or a path. Raises DejaError unless that means exactly one thing."""
    named = projects_named(store, reference)
    if len(named) > 1:
        raise DejaError(f"{len(named)} projects are named {reference!r}; give an id: {_listed(named)}")
    path = _spelled(reference if _WINDOWS.match(reference) else os.path.abspath(os.path.expanduser(reference)))
    used = places.with_records(store.db)
    worked = (place for place in places.every(store.db) if place.id in used)
    below = sorted({place.project for place in worked if _is_under(_spelled(place.path), path)})
    owner = aliases.find_project(store.db, path) if os.path.isdir(path) else None
    if named:
        its_own = path in _paths(store, named[0].id, *aliases.PATH_KINDS) or (
            not below and owner in (None, named[0].id)
        )
        if not its_own and reference != named[0].uid:
            raise DejaError(
                f"{reference!r} is both a project and a folder here; give {named[0].uid} for the project, "
                f"or ./{reference} for the folder"
            )
        return Extent(named[0])
    if owner is None or not (owner in below or _is_root(store, owner, path)):
        rooted = [project.id for project in store.projects() if path in _paths(store, project.id, *aliases.PATH_KINDS)]
        owners = [project for project in below if project in rooted] or below
        if not owners:
            raise DejaError(f"no project is named {reference!r}, and no work is known under {path}")
        if len(owners) > 1:
            raise DejaError(
                f"{len(owners)} projects have work there; give an id: {_listed(map(store.project, owners))}"
            )
        owner = owners[0]
    others = [store.project(project) for project in below if project != owner]
    return Extent(store.project(owner), "" if _is_root(store, owner, path) else path, others)


def _is_root(store: Store, project: int, path: str) -> bool:
    """Whether a path stands for all of a project. A linked worktree, a submodule or an abandoned copy does not."""
    if os.path.isdir(path):
        return os.path.isdir(f"{path}/.git") and aliases.find_project(store.db, path) == project
    checkouts = _paths(store, project, "checkout")
    alive = any(os.path.isdir(f"{checkout}/.git") for checkout in checkouts)
    return path in checkouts and not alive and os.path.basename(path) == _spelled(store.project(project).name)


def _paths(store: Store, project: int, *kinds: str) -> list[str]:
    return list(map(_spelled, aliases.names(store.db, project, *kinds)))


def _spelled(path: str) -> str:
    """One spelling for each folder: no links, no `/.` as `places` adds it, and on Windows no case."""
    if _WINDOWS.match(path) or path.startswith("//"):
        return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/").casefold())
    return real_path(path)


def _is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _listed(projects: Iterable[Project]) -> str:
    return ", ".join(f"{project.uid} ({project.name})" for project in projects)
