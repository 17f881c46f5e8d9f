"""Which of this store's projects another machine's project is. A shared path alone never joins two repositories."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import islice

from deja.ingest.distil import MAX_LABEL, clean
from deja.ingest.placing import Placer
from deja.records.record import Json
from deja.store import aliases, repos, tombstones
from deja.store.folders import is_within, portable, unsuffixed
from deja.store.keys import repository_mark
from deja.store.sql import Db
from deja.store.write import places, records
from deja.store.write.projects import Projects


def marks_of(db: Db, project: int) -> set[str]:
    sites = {(birth, path) for birth, _, path in (site.partition(" ") for site in aliases.names(db, project, "site"))}
    unplaced = set(aliases.names(db, project, "birth")) - {birth for birth, _ in sites}  # by the first release
    sites.update((birth, path) for birth in unplaced for path in aliases.names(db, project, "checkout", "was"))
    born_here = {repository_mark(f"birth:{birth}", path) for birth, path in sites}
    return born_here.union(f"mark:{mark}" for mark in aliases.names(db, project, "mark"))


def marks_born_here(projects: Projects) -> dict[str, int]:
    """The project of each mark that one of this machine's repositories may have."""
    born = sorted(set(projects.aliases_of_kinds("birth").values()), reverse=True)
    return {mark: project for project in born for mark in marks_of(projects.db, project)}


class Foreign:
    """A project as an export describes it."""

    def __init__(self, entry: Json) -> None:
        self.uid: str = entry["id"]
        self.name = clean(portable(entry["name"]).rpartition("/")[2] or entry["name"], MAX_LABEL)
        urls = (url if "://" in url or "@" in url else f"https://{url}" for url in entry["remotes"])
        self.remotes = set(map(repos.remote_name, urls)) - {""}
        self.marks = {f"mark:{mark}" for mark in entry["marks"]}
        self.paths = {portable(path): kind for kind in ("folder", "checkout") for path in entry[f"{kind}s"]}
        self.elsewhere = list(map(portable, entry["elsewhere"]))
        self.isolations: list[str] = entry["isolated"]
        self.keys: list[int] = []  # of one record from each of its conversations

    @staticmethod
    def sample(foreign: dict[str, Foreign], conversation: list[Json]) -> None:
        for project, key in {record["project"]: record["key"] for record in reversed(conversation)}.items():
            foreign[project].keys.append(tombstones.parsed(key))

    def settle(self, placer: Placer, born_here: Callable[[], dict[str, int]]) -> int:
        """The project that it is in this store, which is created if there is none."""
        projects = placer.projects
        project = next((found for found in self._candidates(placer, born_here) if found), None)
        names = [*sorted(self.marks), *(f"was:{path}" for path in (*self.paths, *self.elsewhere))]
        if project is None:
            project = projects.create(self.uid, self.name)
            names += [f"{kind}:{path}" for path, kind in self.paths.items() if not repos.find_repository(path)]
        for holder in {aliases.first_known(projects.db, [mark]) or project for mark in self.marks} - {project}:
            # It came before its repository had a remote, or had been merged.
            is_part = marks_of(projects.db, holder) <= self.marks and not projects.exclude.has_project(holder)
            if is_part and not aliases.names(projects.db, holder, "birth", "remote"):
                projects.merge(holder, project)
        projects.isolate_for(project, self.isolations)
        # A remote that this project has given up may be a starter's, which other clients' clones have too.
        given_up = {once.partition(" ")[2] for once in aliases.names(projects.db, project, "once")}
        return projects.name(project, [*names, *(f"remote:{remote}" for remote in sorted(self.remotes - given_up))])

    def _candidates(self, placer: Placer, born_here: Callable[[], dict[str, int]]) -> Iterator[int | None]:
        """The surest evidence first."""
        db = placer.db
        yield from (aliases.with_remote(db, remote) for remote in sorted(self.remotes))
        for key in self.keys:  # work that both stores hold was done in one project
            for row in islice(records.by_key(db, [key]), 1):
                yield None if self._lies_below(unsuffixed(row.cwd)) else places.project_of(db, row.place)
        for mark in sorted(self.marks):
            for project in filter(None, (born_here().get(mark), aliases.first_known(db, [mark]))):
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
        if not (self.marks or self.remotes):
            namesakes = (aliases.first_known(db, [f"was:{path}"]) for path in (*self.paths, *self.elsewhere))
            yield from (each for each in namesakes if each and not aliases.names(db, each, *aliases.IDENTITIES))

    def _lies_below(self, cwd: str) -> bool:
        """A turn that was begun above a repository belongs to the folder until it is seen to work on the repository."""
        return not is_within(cwd, list(self.paths)) and any(is_within(path, [cwd]) for path in self.paths)

    def _is(self, marks: set[str], remotes: set[str]) -> bool:
        """Remotes decide where both sides have one."""
        return bool(self.remotes & remotes if self.remotes and remotes else self.marks & marks)
