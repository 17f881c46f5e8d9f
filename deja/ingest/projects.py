"""The store's projects and places: creating, naming, merging and parting them, and what the config says of them."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable

from deja.config import Settings
from deja.errors import DejaError
from deja.store import aliases, ids
from deja.store.folders import is_within, located
from deja.store.keys import project_uid
from deja.store.rules import Rule


class Projects:
    """Those of one store, for as long as one transaction after another succeeds."""

    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        self.db = db
        self.settings = settings
        self.exclude, self.isolate = (Rule(db, settings[f"projects.{key}"]) for key in ("exclude", "isolate"))
        self.changed: set[int] = set()  # projects that lost places, and whose passages have yet to move

    def place_in(self, project: int, path: str) -> int:
        """The id of a directory in a project. If another project has had the path, it is spelled with `/.`."""
        while known := self.db.execute("SELECT id, project FROM places WHERE path = ?", (path,)).fetchone():
            if known[1] == project:
                return int(known[0])
            path += "/."
        return self.db.execute("INSERT INTO places (path, project) VALUES (?, ?)", (path, project)).lastrowid or 0

    def excludes(self, cwd: str, project: int | None) -> bool:
        """Whether the config keeps a directory out. If it has no project yet, the one that it would get is judged."""
        if not self.exclude:
            return False
        flagged = self.db.execute("SELECT 1 FROM projects WHERE id = ? AND excluded", (project,)).fetchone()
        return bool(flagged or self.exclude.has_folder(cwd, project)) or (
            not project and self.exclude.has_stranger(cwd)
        )

    def hidden_places(self) -> set[int]:
        """The stored directories that the config excludes."""
        places = self.db.execute("SELECT id, path, project FROM places WHERE project") if self.exclude else ()
        return {place for place, path, project in list(places) if self.excludes(path, project)}

    def project_of(self, place: int) -> int:
        return int(self.db.execute("SELECT project FROM places WHERE id = ?", (place,)).fetchone()[0])

    def apply_settings(self, project: int | None = None) -> None:
        """Mark one project, or all, as the config excludes or isolates them."""
        for (number,) in self.db.execute("SELECT id FROM projects").fetchall() if project is None else [(project,)]:
            flags = (self.exclude.has_project(number), self.isolate.has_project(number))
            self.db.execute("UPDATE projects SET excluded = ?, isolated = ? WHERE id = ?", (*flags, number))

    def create(self, uid: str, name: str) -> int:
        taken = self.db.execute("SELECT coalesce(max(id), 0) FROM projects").fetchone()[0]
        project: int = max((taken, *self.changed)) + 1
        if project > ids.LAST_PROJECT:
            raise DejaError("the store holds too many projects; merge or forget some")
        while self.db.execute("SELECT 1 FROM projects WHERE uid = ?", (uid,)).fetchone():
            uid = project_uid(uid)
        self.db.execute("INSERT INTO projects (id, uid, name) VALUES (?, ?, ?)", (project, uid, name))
        return project

    def found_at(self, path: str, kind: str = "checkout") -> int:
        """A new project, called after its first folder."""
        name = os.path.basename(path).removesuffix(".git" if kind == "checkout" else "")
        return self.create(project_uid(f"{kind}:{path}"), name or path or "unknown")

    def name(self, project: int, names: Iterable[str]) -> int:
        """Give a project those of some aliases that are free."""
        self.db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", [(alias, project) for alias in names])
        self.apply_settings(project)
        return project

    def unname(self, project: int, names: Iterable[str]) -> None:
        self.db.executemany("DELETE FROM aliases WHERE alias = ? AND project = ?", [(name, project) for name in names])

    def merge(self, source: int, target: int, by_hand: bool = False) -> None:
        uid = self.db.execute("SELECT uid FROM projects WHERE id = ?", (source,)).fetchone()[0]
        for table in ("aliases", "places", "events"):
            self.db.execute(f"UPDATE {table} SET project = ? WHERE project = ?", (target, source))
        self.db.execute("DELETE FROM projects WHERE id = ?", (source,))
        self.changed.add(source)
        self.name(target, [f"merged:{uid}"] * by_hand)

    def part(self, project: int, folders: list[str]) -> int:
        """Make two projects of one: the work in some folders, and the rest. Returns that of the folders.

        The side that gave the project its name keeps it.
        """
        uid, name = self.db.execute("SELECT uid, name FROM projects WHERE id = ?", (project,)).fetchone()
        kinds = {path: kind for kind in ("was", "folder", "checkout") for path in aliases.names(self.db, project, kind)}
        rest = [path for path in sorted(kinds, key=len) if not is_within(path, folders)]
        stays = any(project_uid(f"{kinds.get(path)}:{path}") == uid for path in folders) or (
            os.path.basename(folders[0]) == name and name not in map(os.path.basename, rest)
        )
        first = rest[0] if stays and rest else folders[0]
        other = self.found_at(first, "folder" if kinds.get(first) == "folder" else "checkout")
        self.unname(project, [f"merged:{project_uid(f'{kinds.get(path)}:{path}')}" for path in (first, *folders)])
        self.hand_over(project, other, folders, inverted=first != folders[0])
        return other if first == folders[0] else project

    def hand_over(self, source: int, target: int, folders: list[str], inverted: bool = False) -> None:
        """Move the work in some folders, or else all other work, to another project, with the aliases that name it."""

        def moves(path: str) -> bool:
            return is_within(located(path), folders) != inverted

        for table, column in (("places", "path"), ("events", "cwd")):
            rows = self.db.execute(f"SELECT id, {column} FROM {table} WHERE project = ?", (source,)).fetchall()
            moved = [(target, number) for number, path in rows if moves(path)]
            self.db.executemany(f"UPDATE {table} SET project = ? WHERE id = ?", moved)
        held = [alias for (alias,) in self.db.execute("SELECT alias FROM aliases WHERE project = ?", (source,))]
        births = {
            site.partition(" ")[0] for site in aliases.names(self.db, source, "site") if moves(site.split(" ", 1)[1])
        }
        clones = [clone.partition(" ")[::2] for clone in aliases.names(self.db, source, "clone")]
        staying = {remote for birth, remote in clones if birth not in births}
        leaving = {remote for birth, remote in clones if birth in births}

        def follows(kind: str, name: str) -> bool:
            if kind in aliases.PATH_KINDS:
                return moves(name)
            if kind == "remote":
                return name not in staying and (inverted or name in leaving)
            return inverted if kind in ("mark", "merged") else name.partition(" ")[0] in births

        following = [alias for alias in held if follows(*alias.split(":", 1))]
        self.unname(source, following)
        self.name(target, following)
        self.apply_settings(source)
        self.changed.add(source)
