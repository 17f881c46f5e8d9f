"""The projects and their aliases: creating, naming, merging and parting them, and what the config says of them."""

from __future__ import annotations

import os
from collections.abc import Iterable

from deja.errors import DejaError
from deja.store import aliases, ids
from deja.store.folders import is_within, located
from deja.store.keys import project_uid
from deja.store.rules import Rule
from deja.store.sql import Db, column, value
from deja.store.write import places

BY_PROJECT = ("aliases", "places", "events")  # the tables whose rows belong to a project
ISOLATED = "isolated"  # the kind of the alias `isolated:TIE RANDOM`, where TIE is a machine's word that it is


class Projects:
    """Those of one store, for as long as one transaction after another succeeds."""

    def __init__(self, db: Db, exclude: list[str], isolate: list[str]) -> None:
        self.db = db
        self.exclude, self.isolate = Rule(db, exclude), Rule(db, isolate)
        self.changed: set[int] = set()  # projects that lost places, and whose passages have yet to move

    def names(self) -> dict[int, str]:
        """Of all projects, by id."""
        return dict(self.db.execute("SELECT id, name FROM projects"))

    def aliases_of_kinds(self, *kinds: str) -> dict[str, int]:
        """Each with its project, in order."""
        sql = "SELECT alias, project FROM aliases WHERE alias GLOB ?"
        return dict(sorted(row for kind in kinds for row in self.db.execute(sql, (f"{kind}:*",))))

    def exists(self, project: int | None) -> bool:
        return bool(value(self.db, "SELECT 1 FROM projects WHERE id = ?", project))

    def is_private(self, project: int) -> bool:
        return bool(value(self.db, "SELECT excluded OR isolated FROM projects WHERE id = ?", project))

    def excludes(self, cwd: str, project: int | None) -> bool:
        """Whether the config keeps a directory out. If it has no project yet, the one that it would get is judged."""
        if not self.exclude:
            return False
        flagged = value(self.db, "SELECT excluded FROM projects WHERE id = ?", project)
        return bool(
            flagged or self.exclude.has_folder(cwd, project) or (not project and self.exclude.has_stranger(cwd))
        )

    def admit(self, project: int, cwd: str) -> int | None:
        """The place of a directory in a project, or None if the config keeps it out."""
        return None if self.excludes(cwd, project) else places.in_project(self.db, project, cwd)

    def hidden_places(self) -> set[int]:
        """The stored directories that the config excludes."""
        stored = places.every(self.db) if self.exclude else ()
        return {place.id for place in stored if self.excludes(place.path, place.project)}

    def apply_settings(self, project: int | None = None) -> None:
        """Mark one project, or all, as the config excludes or isolates them, or as another machine's isolates them."""
        for number in self.names() if project is None else [project]:
            isolated = self.isolate.has_project(number) or bool(aliases.names(self.db, number, ISOLATED))
            flags = (self.exclude.has_project(number), isolated)
            self.db.execute("UPDATE projects SET excluded = ?, isolated = ? WHERE id = ?", (*flags, number))

    def create(self, uid: str, name: str) -> int:
        taken = value(self.db, "SELECT max(id) FROM projects") or 0
        project: int = max((taken, *self.changed)) + 1
        if project > ids.LAST_PROJECT:
            raise DejaError("the store holds too many projects; merge or forget some")
        while value(self.db, "SELECT 1 FROM projects WHERE uid = ?", uid):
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

    def isolate_for(self, project: int, ties: Iterable[str]) -> None:
        held = {name.partition(" ")[0] for name in aliases.names(self.db, project, ISOLATED)}
        if news := sorted(set(ties) - held):
            self.name(project, [f"{ISOLATED}:{tie} {os.urandom(8).hex()}" for tie in news])

    def merge(self, source: int, target: int, by_hand: bool = False) -> None:
        uid = value(self.db, "SELECT uid FROM projects WHERE id = ?", source)
        for table in BY_PROJECT:
            self.db.execute(f"UPDATE {table} SET project = ? WHERE project = ?", (target, source))
        self.db.execute("DELETE FROM projects WHERE id = ?", (source,))
        self.changed.add(source)
        self.name(target, [f"merged:{uid}"] * by_hand)

    def displace(self, project: int, checkouts: Iterable[str]) -> None:
        """Free the paths where a project's repository stands, whichever stood there before."""
        sql = "UPDATE OR REPLACE aliases SET alias = 'was:' || ?1 WHERE alias = 'checkout:' || ?1 AND project != ?2"
        self.db.executemany(sql, [(checkout, project) for checkout in checkouts])

    def absorb(self, project: int, checkouts: list[str]) -> int:
        """Have a repository's project take in those that were only known by a path within it."""
        within = """
            SELECT DISTINCT project FROM aliases a WHERE (alias = ?1 OR alias > ?1 || '/' AND alias < ?1 || '0')
            AND project != ?2 AND NOT EXISTS (
                SELECT 1 FROM aliases WHERE project = a.project
                AND (alias GLOB 'birth:*' OR alias GLOB 'remote:*' OR alias GLOB 'mark:*'))"""
        for prefix in [f"{kind}:{checkout}" for checkout in set(checkouts) for kind in ("checkout", "folder")]:
            for stray in column(self.db, within, prefix, project):
                self.merge(stray, project)
        return project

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

        for table, cwd in (("places", "path"), ("events", "cwd")):
            rows = self.db.execute(f"SELECT id, {cwd} FROM {table} WHERE project = ?", (source,)).fetchall()
            moved = [(target, number) for number, path in rows if moves(path)]
            self.db.executemany(f"UPDATE {table} SET project = ? WHERE id = ?", moved)
        held = column(self.db, "SELECT alias FROM aliases WHERE project = ?", source)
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
        self.isolate_for(target, [name.partition(" ")[0] for name in aliases.names(self.db, source, ISOLATED)])
        self.apply_settings(source)
        self.changed.add(source)
