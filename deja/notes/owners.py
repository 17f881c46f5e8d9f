"""Which project a file of notes belongs to.

In order: the one that its front matter names, the one whose Claude Code memory it is, and the one that has its
subject's name. Any other file applies everywhere.
"""

from __future__ import annotations

import os
import re
import sqlite3
from dataclasses import dataclass

from deja.notes.folder import NoteFile
from deja.notes.markdown import folded
from deja.store import aliases, notes, projects, repos
from deja.store.folders import is_absolute, portable, real_path, user_home

_CLAUDE_MEMORY = re.compile(r"(.*/projects/(-[^/]*))/memory/")


@dataclass(frozen=True)
class Owner:
    """A project, in the terms that a file can carry to another machine."""

    path: str
    remote: str = ""  # as host/path
    known: int | None = None  # the project that the file's notes are stored under, whatever stands at the path now

    @classmethod
    def at(cls, folder: str) -> Owner:
        path = real_path(folder)
        repository = repos.find_repository(path)
        return cls(repository.main, repository.remote()) if repository else cls(path)

    def project(self, db: sqlite3.Connection) -> int | None:
        if self.known:
            return self.known
        here = aliases.find_project(db, self.path)
        had = aliases.names(db, here or 0, "remote") + [
            once.partition(" ")[2] for once in aliases.names(db, here or 0, "once")
        ]
        return here if here and (self.remote in ("", *had) or not had) else aliases.with_remote(db, self.remote)

    def is_same(self, other: Owner, db: sqlite3.Connection) -> bool:
        ours, theirs = self.project(db), other.project(db)
        if ours or theirs:
            return ours == theirs
        return self.remote == other.remote if self.remote and other.remote else self.path == other.path

    def front_matter(self) -> str:
        home = user_home()
        path = "~" + self.path.removeprefix(home) if self.path.startswith(f"{home}/") else self.path
        if not re.fullmatch(r"[\w~/.-]+", path):
            path = "'" + path.replace("'", "''") + "'"
        return f"---\nproject: {path}\n" + (f"remote: {self.remote}\n" if self.remote else "") + "---\n"


class Owners:
    """The projects that the store knows, by name and by Claude Code's spelling of their folders."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._named: dict[str, str] = {}
        self._spelt: dict[str, str] = {}
        for name, path in projects.folders(db):
            if path != user_home():
                self._named.setdefault(folded(name), path)  # of namesakes, the one that was known first
            self._spelt.setdefault(re.sub(r"[^A-Za-z0-9]", "-", path), path)

    def of(self, file: NoteFile, fields: dict[str, str]) -> Owner | None:
        stated = fields.get("project", "")
        if is_absolute(portable(stated)) or stated.startswith("~/"):
            path = real_path(portable(os.path.expanduser(stated)))
            return Owner(path, fields.get("remote", "").lower(), notes.project_at(self._db, file.session, path))
        if stated == "all":
            return None
        path = self._named.get(folded(stated)) or self.implied(file)
        return Owner(path, known=notes.project_at(self._db, file.session, path)) if path else None

    def implied(self, file: NoteFile) -> str:
        """The folder of the project that a file's own path points to, or nothing."""
        if not file.writable and (memory := _CLAUDE_MEMORY.match(file.path)):
            # The memory of an unknown project must not pass for notes that apply everywhere.
            return self._spelt.get(memory[2], memory[1])
        return self._named.get(folded(file.subject), "")
