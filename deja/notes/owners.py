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
from deja.store import repos

_CLAUDE_MEMORY = re.compile(r"(.*/projects/(-[^/]*))/memory/")
_FOLDERS = """
    SELECT name, substr(alias, instr(alias, ':') + 1) FROM aliases JOIN projects ON id = project
    WHERE alias GLOB 'checkout:/*' OR alias GLOB 'folder:/*' ORDER BY id, length(alias)"""


@dataclass(frozen=True)
class Owner:
    """A project, in the terms that a file can carry to another machine."""

    path: str
    remote: str = ""  # as host/path

    @classmethod
    def at(cls, folder: str) -> Owner:
        path = repos.real_path(folder)
        repository = repos.find_repository(path)
        if not repository:
            return cls(path)
        remotes = [alias.removeprefix("remote:") for alias in repository.aliases() if alias.startswith("remote:")]
        return cls(repository.main, "".join(remotes[:1]))

    def project(self, db: sqlite3.Connection) -> int | None:
        found = repos.find_project(db, self.path)
        return repos.first_known(db, [f"remote:{self.remote}"]) if found is None else found

    def is_same(self, other: Owner, db: sqlite3.Connection) -> bool:
        if self.path == other.path or (self.remote and self.remote == other.remote):
            return True
        project = self.project(db)
        return project is not None and project == other.project(db)

    def front_matter(self) -> str:
        home = repos.real_path(os.path.expanduser("~"))
        path = "~" + self.path.removeprefix(home) if self.path.startswith(f"{home}/") else self.path
        if not re.fullmatch(r"[\w~/.-]+", path):
            path = "'" + path.replace("'", "''") + "'"
        return f"---\nproject: {path}\n" + (f"remote: {self.remote}\n" if self.remote else "") + "---\n"


class Owners:
    """The projects that the store knows, by name and by Claude Code's spelling of their folders."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._named: dict[str, str] = {}
        self._spelt: dict[str, str] = {}
        for name, path in db.execute(_FOLDERS).fetchall():
            if not repos.is_home(path):
                self._named.setdefault(folded(name), path)  # of namesakes, the one that was known first
            self._spelt.setdefault(re.sub(r"[^A-Za-z0-9]", "-", path), path)

    def of(self, file: NoteFile, fields: dict[str, str]) -> Owner | None:
        stated = fields.get("project", "")
        if stated.startswith(("/", "~/")):
            return Owner(repos.real_path(os.path.expanduser(stated)), fields.get("remote", "").lower())
        if stated == "all":
            return None
        path = self._named.get(folded(stated)) or self.implied(file)
        return Owner(path) if path else None

    def implied(self, file: NoteFile) -> str:
        """The folder of the project that a file's own path points to, or nothing."""
        if not file.writable and (memory := _CLAUDE_MEMORY.match(file.path)):
            # The memory of an unknown project must not pass for notes that apply everywhere.
            return self._spelt.get(memory[2], memory[1])
        return self._named.get(folded(file.subject), "")
