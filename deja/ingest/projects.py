"""Attribute each directory to a project, creating and merging projects as their aliases come to light."""

from __future__ import annotations

import os
import re
import sqlite3

from deja.config import Settings
from deja.errors import DejaError
from deja.sources.records import Transcript
from deja.store import ids, repos
from deja.store.keys import project_uid

PATH_KINDS = ("checkout", "folder", "was")  # of alias
_AGENT_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")


class Projects:
    """The places and projects of one store, for as long as one transaction after another succeeds."""

    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        self.db = db
        self.settings = settings
        self.merged: dict[int, int] = {}  # projects whose passages have yet to move, and where to
        self._places: dict[str, int | None] = {}

    def place(self, cwd: str, transcript: Transcript) -> int | None:
        """The id of a directory, or None if the config excludes it."""
        if cwd not in self._places:
            self._places[cwd] = self._place(cwd, transcript)
        return self._places[cwd]

    def place_in(self, project: int, path: str) -> int:
        """The id of a directory in a project. If another repository has had the path, it is spelled with `/.`."""
        while known := self.db.execute("SELECT id, project FROM places WHERE path = ?", (path,)).fetchone():
            if known[1] == project:
                return int(known[0])
            path += "/."
        return self.db.execute("INSERT INTO places (path, project) VALUES (?, ?)", (path, project)).lastrowid or 0

    def excludes(self, cwd: str, project: int | None) -> bool:
        """Whether the config keeps a directory out. If it has no project yet, its repository is judged instead."""
        patterns = self.settings["projects.exclude"]
        if not patterns:
            return False
        path = repos.real_path(cwd)
        if project is None:
            repository = repos.find_repository(path)
            flagged = repos.covered(self.db, patterns, repository.main if repository else path)
        else:
            flagged = bool(self.db.execute("SELECT 1 FROM projects WHERE id = ? AND excluded", (project,)).fetchone())
        return flagged or repos.covered(self.db, patterns, path, "/")

    def hidden_places(self) -> set[int]:
        """The stored directories that the config excludes."""
        sql = "SELECT id, path, project FROM places WHERE project"
        places = self.db.execute(sql).fetchall() if self.settings["projects.exclude"] else []
        return {place for place, path, project in places if self.excludes(path, project)}

    def project_of(self, place: int) -> int:
        return int(self.db.execute("SELECT project FROM places WHERE id = ?", (place,)).fetchone()[0])

    def merge(self, source: int, target: int) -> None:
        for table in ("aliases", "places", "events"):
            self.db.execute(f"UPDATE {table} SET project = ? WHERE project = ?", (target, source))
        self.db.execute("DELETE FROM projects WHERE id = ?", (source,))
        self.merged[source] = target
        self.apply_settings(target)

    def apply_settings(self, project: int | None = None) -> None:
        """Mark one project, or all, as the config excludes or isolates them."""
        where = "" if project is None else f"WHERE id = {project:d}"
        for number, uid, name in self.db.execute(f"SELECT id, uid, name FROM projects {where}").fetchall():
            flags = [self.covers(self.settings[f"projects.{key}"], number, uid, name) for key in ("exclude", "isolate")]
            self.db.execute("UPDATE projects SET excluded = ?, isolated = ? WHERE id = ?", (*flags, number))

    def with_aliases(self, aliases: list[str], name: str) -> int:
        """The project that has the first known of some aliases, or a new one. It gets those that are free."""
        project = repos.first_known(self.db, aliases)
        if project is None:
            project = self.create(project_uid(aliases[0]), name)
        return self.name(project, aliases)

    def create(self, uid: str, name: str) -> int:
        taken = self.db.execute("SELECT coalesce(max(id), 0) FROM projects").fetchone()[0]
        project: int = max((taken, *self.merged)) + 1
        if project > ids.LAST_PROJECT:
            raise DejaError("the store holds too many projects; merge or forget some")
        while self.db.execute("SELECT 1 FROM projects WHERE uid = ?", (uid,)).fetchone():
            uid = project_uid(uid)
        self.db.execute("INSERT INTO projects (id, uid, name) VALUES (?, ?, ?)", (project, uid, name))
        return project

    def name(self, project: int, aliases: list[str]) -> int:
        """Give a project those of some aliases that are free."""
        self.db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", [(alias, project) for alias in aliases])
        self.apply_settings(project)
        return project

    def covers(self, patterns: list[str], project: int, uid: str, name: str) -> bool:
        """Whether a list from the config takes in a whole project."""
        if not patterns:
            return False
        paths = [alias.partition(":")[2] for alias in repos.aliases_of(self.db, project, *PATH_KINDS)] or [name]
        return uid in patterns or any(repos.covered(self.db, patterns, path, name) for path in paths)

    def _place(self, cwd: str, transcript: Transcript) -> int | None:
        known = self.db.execute("SELECT id, project FROM places WHERE path = ?", (cwd,)).fetchone()
        path = repos.real_path(cwd)
        # A place keeps its project once its checkout is gone; while it exists, it may have gained aliases.
        settled = known and (known[1] == ids.EVERYWHERE or not os.path.isdir(path))
        project = known[1] if settled else self.resolve(path, transcript)
        return None if self.excludes(cwd, project) else self.place_in(project, cwd)

    def resolve(self, path: str, transcript: Transcript) -> int:
        """The project of a directory, which is created if need be."""
        exists = os.path.isdir(path)
        if not exists:
            if (project := repos.find_project(self.db, path)) is not None:
                return project
            path = self._lost_checkout(path, transcript)
        if repository := repos.find_repository(path):
            return self._repository(repository)
        remote = repos.remote_aliases(transcript.remote)
        if not exists and path.startswith("/") and (transcript.branch or remote) and not _is_a_home(path):
            return self._absorb(self.with_aliases([f"checkout:{path}", *remote], os.path.basename(path)), [path])
        return self.with_aliases([f"folder:{path}"], os.path.basename(path) or path or "unknown")

    def _lost_checkout(self, path: str, transcript: Transcript) -> str:
        """Where the repository of a deleted directory most likely was."""
        began = repos.real_path(transcript.cwd)
        if transcript.checkout:
            return repos.real_path(transcript.checkout)
        if transcript.branch and path.startswith(f"{began}/") and began and not _is_a_home(began):
            path = began
        owner = _AGENT_WORKTREE.sub("", path)
        return path if _is_a_home(owner) else owner

    def _repository(self, repository: repos.Repository) -> int:
        checkouts = [repository.main, repository.checkout, *repository.worktrees()]
        project = repository.project(self.db) or self.create(
            project_uid(f"checkout:{repository.main}"), os.path.basename(repository.main).removesuffix(".git")
        )
        self._absorb(project, checkouts)
        # The paths where it stands are its own now, whichever repository stood there before.
        sql = "UPDATE OR REPLACE aliases SET alias = 'was:' || ?1 WHERE alias = 'checkout:' || ?1 AND project != ?2"
        self.db.executemany(sql, [(checkout, project) for checkout in checkouts[:2]])
        return self.name(project, [*repository.aliases(), *(f"checkout:{checkout}" for checkout in checkouts)])

    def _absorb(self, project: int, checkouts: list[str]) -> int:
        """Have a repository's project take in those that were only known by a path within it."""
        within = """
            SELECT DISTINCT project FROM aliases a WHERE (alias = ?1 OR alias > ?1 || '/' AND alias < ?1 || '0')
            AND project != ?2 AND NOT EXISTS (
                SELECT 1 FROM aliases WHERE project = a.project
                AND (alias GLOB 'birth:*' OR alias GLOB 'remote:*' OR alias GLOB 'mark:*'))"""
        for prefix in [f"{kind}:{checkout}" for checkout in set(checkouts) for kind in ("checkout", "folder")]:
            for (stray,) in self.db.execute(within, (prefix, project)).fetchall():
                self.merge(stray, project)
        return project


def _is_a_home(path: str) -> bool:
    """This user's home, or one from the machine that a transcript was copied from. Neither is a checkout."""
    return repos.is_home(path) or os.path.dirname(path) in ("/home", "/Users")
