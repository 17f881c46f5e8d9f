"""Which of this store's projects another machine's project is. A shared path alone never joins two repositories."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator

from deja.ingest.distil import MAX_LABEL, clean
from deja.ingest.projects import Projects
from deja.sources.records import Json, Transcript
from deja.store import repos
from deja.store.keys import repository_mark


def marks_of(db: sqlite3.Connection, project: int) -> set[str]:
    paths = [alias.partition(":")[2] for alias in repos.aliases_of(db, project, "checkout", "was")]
    born_here = {repository_mark(birth, path) for birth in repos.aliases_of(db, project, "birth") for path in paths}
    return born_here.union(repos.aliases_of(db, project, "mark"))


class Foreign:
    """A project as an export describes it."""

    def __init__(self, entry: Json) -> None:
        self.uid: str = entry["id"]
        self.name = clean(entry["name"], MAX_LABEL)
        urls = (url if "://" in url or "@" in url else f"https://{url}" for url in entry["remotes"])
        self.remotes = {alias for url in urls for alias in repos.remote_aliases(url)}
        self.marks = {f"mark:{mark}" for mark in entry["marks"]}
        self.paths = {path: kind for kind in ("folder", "checkout") for path in entry[f"{kind}s"]}
        self.keys: list[int] = []  # of one record from each of its conversations

    def settle(self, projects: Projects) -> int:
        """The project that it is in this store, which is created if there is none."""
        project = next((found for found in self._candidates(projects) if found), None)
        aliases = [*sorted(self.remotes), *sorted(self.marks), *(f"was:{path}" for path in self.paths)]
        if project is None:
            project = projects.create(self.uid, self.name)
            aliases += [f"{kind}:{path}" for path, kind in self.paths.items() if not repos.find_repository(path)]
        return projects.name(project, aliases)

    def _candidates(self, projects: Projects) -> Iterator[int | None]:
        """The surest evidence first."""
        db = projects.db
        yield repos.first_known(db, sorted(self.remotes))
        for key in self.keys:  # work that both stores hold was done in one project
            sql = "SELECT project FROM records JOIN places ON places.id = place WHERE key = ? LIMIT 1"
            yield from (project for (project,) in db.execute(sql, (key,)).fetchall())
        for (project,) in db.execute("SELECT id FROM projects").fetchall() if self.marks else ():
            if self._is(marks_of(db, project), set(repos.aliases_of(db, project, "remote"))):
                yield project
        for path, kind in self.paths.items():
            known = repos.first_known(db, [f"{kind}:{path}"])
            if repository := repos.find_repository(path) if os.path.isdir(path) else None:
                marks = {repository_mark(birth, repository.main) for birth in repository.birth()}
                if self._is(marks, set(repository.remote())) or not (self.marks or self.remotes):
                    yield projects.resolve(path, Transcript(""))
            elif known and not ((self.marks or self.remotes) and repos.aliases_of(db, known, *_IDENTITIES)):
                yield known

    def _is(self, marks: set[str], remotes: set[str]) -> bool:
        """Remotes decide where both sides have one."""
        return bool(self.remotes & remotes if self.remotes and remotes else self.marks & marks)


_IDENTITIES = ("birth", "remote", "mark")
