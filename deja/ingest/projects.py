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
            flags = [
                self._covered(self.settings[f"projects.{key}"], number, uid, name) for key in ("exclude", "isolate")
            ]
            self.db.execute("UPDATE projects SET excluded = ?, isolated = ? WHERE id = ?", (*flags, number))

    def with_aliases(self, aliases: list[str], name: str) -> int:
        """The project that has the first known of some aliases, or a new one. It gets those that are free."""
        project = repos.first_known(self.db, aliases)
        if project is None:
            taken = self.db.execute("SELECT coalesce(max(id), 0) FROM projects").fetchone()[0]
            project = max((taken, *self.merged)) + 1
            if project > ids.LAST_PROJECT:
                raise DejaError("the store holds too many projects; merge or forget some")
            sql = "INSERT INTO projects (id, uid, name) VALUES (?, ?, ?)"
            self.db.execute(sql, (project, project_uid(aliases[0]), name))
        self.db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", [(alias, project) for alias in aliases])
        self.apply_settings(project)
        return project

    def _covered(self, patterns: list[str], project: int, uid: str, name: str) -> bool:
        if not patterns:
            return False
        aliases = self.db.execute("SELECT alias FROM aliases WHERE project = ?", (project,)).fetchall()
        paths = [alias.partition(":")[2] for (alias,) in aliases if alias.startswith(("checkout:", "folder:"))]
        return uid in patterns or any(repos.covered(self.db, patterns, path, name) for path in paths)

    def _place(self, cwd: str, transcript: Transcript) -> int | None:
        known = self.db.execute("SELECT id, project FROM places WHERE path = ?", (cwd,)).fetchone()
        path = repos.real_path(cwd)
        # A place keeps its project once its checkout is gone; while it exists, it may have gained aliases.
        project = known[1] if known and not os.path.isdir(path) else self._resolve(path, transcript)
        excluded = self.db.execute("SELECT excluded FROM projects WHERE id = ?", (project,)).fetchone()
        if (excluded and excluded[0]) or repos.covered(self.db, self.settings["projects.exclude"], path, "/"):
            return None
        if known:
            return int(known[0])
        return self.db.execute("INSERT INTO places (path, project) VALUES (?, ?)", (cwd, project)).lastrowid

    def _resolve(self, path: str, transcript: Transcript) -> int:
        exists = os.path.isdir(path)
        if not exists:
            if (project := repos.find_project(self.db, path)) is not None:
                return project
            path = self._lost_checkout(path, transcript)
        if repository := repos.find_repository(path):
            checkouts = [repository.main, repository.checkout, *repository.worktrees()]
            return self._checkout(checkouts, repository.aliases())
        remote = repos.remote_aliases(transcript.remote)
        if not exists and path.startswith("/") and (transcript.branch or remote) and not repos.is_home(path):
            return self._checkout([path], [f"checkout:{path}", *remote])
        return self.with_aliases([f"folder:{path}"], os.path.basename(path) or path or "unknown")

    def _lost_checkout(self, path: str, transcript: Transcript) -> str:
        """Where the repository of a deleted directory most likely was."""
        began = repos.real_path(transcript.cwd)
        if transcript.checkout:
            return repos.real_path(transcript.checkout)
        if transcript.branch and path.startswith(f"{began}/") and began and not repos.is_home(began):
            path = began
        return _AGENT_WORKTREE.sub("", path)

    def _checkout(self, checkouts: list[str], aliases: list[str]) -> int:
        """A repository's project, which takes in those that were only known by a path within it."""
        aliases = [*aliases, *(f"checkout:{checkout}" for checkout in checkouts)]
        project = self.with_aliases(aliases, os.path.basename(checkouts[0]).removesuffix(".git"))
        within = """
            SELECT DISTINCT project FROM aliases a WHERE (alias = ?1 OR alias > ?1 || '/' AND alias < ?1 || '0')
            AND project != ?2 AND NOT EXISTS (
                SELECT 1 FROM aliases WHERE project = a.project AND (alias GLOB 'birth:*' OR alias GLOB 'remote:*'))"""
        for prefix in [f"{kind}:{checkout}" for checkout in set(checkouts) for kind in ("checkout", "folder")]:
            for (stray,) in self.db.execute(within, (prefix, project)).fetchall():
                self.merge(stray, project)
        return project
