"""Which of this store's projects another machine's project is. A shared path alone never joins two repositories."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice

from deja.ingest.distil import MAX_LABEL, clean
from deja.ingest.placing import Placer
from deja.records.record import Json
from deja.store import aliases, repos
from deja.store.folders import portable
from deja.store.keys import repository_mark
from deja.store.sql import Db
from deja.store.write import places, records


def marks_of(db: Db, project: int) -> set[str]:
    paths, births = aliases.names(db, project, "checkout", "was"), aliases.names(db, project, "birth")
    born_here = {repository_mark(f"birth:{birth}", path) for birth in births for path in paths}
    return born_here.union(f"mark:{mark}" for mark in aliases.names(db, project, "mark"))


class Foreign:
    """A project as an export describes it."""

    def __init__(self, entry: Json) -> None:
        self.uid: str = entry["id"]
        self.name = clean(portable(entry["name"]).rpartition("/")[2] or entry["name"], MAX_LABEL)
        urls = (url if "://" in url or "@" in url else f"https://{url}" for url in entry["remotes"])
        self.remotes = set(map(repos.remote_name, urls)) - {""}
        self.marks = {f"mark:{mark}" for mark in entry["marks"]}
        self.paths = {portable(path): kind for kind in ("folder", "checkout") for path in entry[f"{kind}s"]}
        self.keys: list[int] = []  # of one record from each of its conversations

    def settle(self, placer: Placer) -> int:
        """The project that it is in this store, which is created if there is none."""
        projects = placer.projects
        project = next((found for found in self._candidates(placer) if found), None)
        names = [*sorted(self.marks), *(f"was:{path}" for path in self.paths)]
        if project is None:
            project = projects.create(self.uid, self.name)
            names += [f"{kind}:{path}" for path, kind in self.paths.items() if not repos.find_repository(path)]
        # A remote that this project has given up may be a starter's, which other clients' clones have too.
        given_up = {once.partition(" ")[2] for once in aliases.names(projects.db, project, "once")}
        return projects.name(project, [*names, *(f"remote:{remote}" for remote in sorted(self.remotes - given_up))])

    def _candidates(self, placer: Placer) -> Iterator[int | None]:
        """The surest evidence first."""
        db = placer.db
        yield from (aliases.with_remote(db, remote) for remote in sorted(self.remotes))
        for key in self.keys:  # work that both stores hold was done in one project
            yield from (places.project_of(db, row.place) for row in islice(records.by_key(db, [key]), 1))
        for project in placer.projects.names() if self.marks else ():
            if self._is(marks_of(db, project), set(aliases.names(db, project, "remote"))):
                yield project
        for path, kind in self.paths.items():
            known = aliases.first_known(db, [f"{kind}:{path}"])
            if repository := repos.find_repository(path) if os.path.isdir(path) else None:
                marks = {repository_mark(f"birth:{repository.birth()}", repository.main)}
                if self._is(marks, {repository.remote()} - {""}) or not (self.marks or self.remotes):
                    yield placer.observe(repository)
            elif known and not ((self.marks or self.remotes) and aliases.names(db, known, *aliases.IDENTITIES)):
                yield known

    def _is(self, marks: set[str], remotes: set[str]) -> bool:
        """Remotes decide where both sides have one."""
        return bool(self.remotes & remotes if self.remotes and remotes else self.marks & marks)
