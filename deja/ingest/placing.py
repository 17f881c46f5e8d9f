"""Attribute each directory to a project, as its aliases come to light. `deja.store.aliases` has the rules."""

from __future__ import annotations

import os
import re

from deja.ingest.projects import Projects
from deja.records.record import Transcript
from deja.store import aliases, ids
from deja.store.folders import ancestors, home_of, is_a_home, is_absolute, located, portable, unsuffixed
from deja.store.keys import project_uid
from deja.store.repos import Repository, find_repository, remote_name

_AGENT_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")
_PLACES_AT = (
    "SELECT id, project, path FROM places WHERE path = ?1 OR path > ?1 || '/' AND path < ?1 || '/.0' ORDER BY id"
)


class Placer:
    def __init__(self, projects: Projects) -> None:
        self.projects, self.db = projects, projects.db
        self._found: dict[tuple[str, str, str], tuple[int | None, list[int]]] = {}

    def place(self, cwd: str, transcript: Transcript) -> int | None:
        """The id of a directory in a conversation, or None if the config excludes it."""
        cwd = portable(cwd)
        key = (cwd, transcript.remote, transcript.branch)
        if key not in self._found:
            self._found[key] = self._place(cwd, transcript)
        place, others = self._found[key]
        # A conversation that is read again stays in its project, whichever has the path by now.
        sql = "SELECT 1 FROM conversations c WHERE session = ?1 AND (place = ?2 OR ?3 AND EXISTS ({}))".format(
            "SELECT 1 FROM records r WHERE r.id BETWEEN c.id << 36 AND (c.id + 1 << 36) - 1 AND r.place = ?2"
        )
        for other in others:
            if self.db.execute(sql, (transcript.session, other, cwd != portable(transcript.cwd))).fetchone():
                return None if self.projects.excludes(cwd, self.projects.project_of(other)) else other
        return place

    def resolve(self, path: str, transcript: Transcript) -> int:
        """The project of a directory, which is created if need be."""
        projects, remote = self.projects, remote_name(transcript.remote)
        exists = os.path.isdir(path) and path.startswith("/")
        if not exists:
            known = aliases.find_project(self.db, path)
            if known and not self._contradicts(known, remote):
                return projects.name(known, [f"remote:{remote}"] * bool(remote and not find_repository(path)))
            path = path if known else self._lost_checkout(path, transcript)
        if repository := find_repository(path):
            project = self.observe(repository)
            if not self._contradicts(project, remote) or remote in repository.relatives():
                return project
        if remote:  # whatever is at the path, this work was on that repository
            project = aliases.with_remote(self.db, remote) or self._founded(path, remote)
            taken = exists or repository or aliases.first_known(self.db, [f"checkout:{path}"])
            projects.name(project, [f"remote:{remote}", f"{'was' if taken or is_a_home(path) else 'checkout'}:{path}"])
            return project if taken else self._absorb(project, [path])
        if not exists and is_absolute(path) and transcript.branch and not is_a_home(path):
            return self._absorb(self._known_as("checkout", path), [path])
        return self._known_as("folder", path)

    def observe(self, repository: Repository) -> int:
        """Bring the store in line with a repository as it stands. Returns its project."""
        projects, birth, remote = self.projects, repository.birth(), repository.remote()
        project = aliases.project_of(self.db, repository)
        if project is None and (left := aliases.first_known(self.db, [f"birth:{birth}"])):
            project = projects.part(left, aliases.sites(self.db, left, repository))
        project = project or projects.found_at(repository.main)
        checkouts = repository.checkouts()
        # The paths where it stands are its own now, whichever repository stood there before.
        sql = "UPDATE OR REPLACE aliases SET alias = 'was:' || ?1 WHERE alias = 'checkout:' || ?1 AND project != ?2"
        self.db.executemany(sql, [(checkout, project) for checkout in (repository.main, repository.checkout)])
        self._absorb(project, checkouts)
        for before in set(aliases.of_birth(self.db, project, "clone", birth)) - {remote}:
            projects.unname(project, [f"clone:{birth} {before}"])
            projects.name(project, [f"once:{birth} {before}"])
            if not any(clone.endswith(f" {before}") for clone in aliases.names(self.db, project, "clone")):
                projects.unname(project, [f"remote:{before}"])
        names = [f"checkout:{checkout}" for checkout in checkouts] + [f"remote:{remote}"] * bool(remote)
        if birth:
            names += [f"birth:{birth}", f"clone:{birth} {remote}", *(f"site:{birth} {path}" for path in checkouts)]
        return projects.name(project, names)

    def review(self) -> None:
        """Take in each change of remote, also where no conversation has followed it."""
        known = {alias for (alias,) in self.db.execute("SELECT alias FROM aliases WHERE alias GLOB '[bc]*'")}
        for path in sorted(alias.removeprefix("checkout:") for alias in known if alias.startswith("checkout:/")):
            repository = Repository(path, f"{path}/.git")
            birth = repository.birth()
            if f"birth:{birth}" in known and f"clone:{birth} {repository.remote()}" not in known:
                self.observe(repository)

    def _place(self, cwd: str, transcript: Transcript) -> tuple[int | None, list[int]]:
        """A directory's place, and those that other projects have had at its path."""
        known = [row[:2] for row in self.db.execute(_PLACES_AT, (cwd,)) if unsuffixed(row[2]) == cwd]
        path, remote = located(cwd), remote_name(transcript.remote)
        # A place keeps its project once its checkout is gone; while it exists, it may have gained aliases.
        if known and (known[0][1] == ids.EVERYWHERE or (len(known) == 1 and not (remote or os.path.isdir(path)))):
            project = known[0][1]
        else:
            project = self.resolve(path, transcript)
        place = None if self.projects.excludes(cwd, project) else self.projects.place_in(project, cwd)
        return place, [other for other, _ in known if other != place]

    def _contradicts(self, project: int, remote: str) -> bool:
        """Whether a transcript's remote is none of those that a project has had."""
        had = aliases.names(self.db, project, "remote")
        had += [once.partition(" ")[2] for once in aliases.names(self.db, project, "once", "clone")]
        return bool(remote) and any(had) and remote not in had

    def _founded(self, path: str, remote: str) -> int:
        """A project for a remote that no repository here has. A path such as /workspace would name nothing."""
        if home_of(path) and not os.path.exists(path):
            return self.projects.found_at(path)
        return self.projects.create(project_uid(f"remote:{remote}"), remote.rpartition("/")[2])

    def _known_as(self, kind: str, path: str) -> int:
        alias = f"{kind}:{path}"
        return self.projects.name(aliases.first_known(self.db, [alias]) or self.projects.found_at(path, kind), [alias])

    def _lost_checkout(self, path: str, transcript: Transcript) -> str:
        """Where the repository of a deleted directory most likely was."""
        began = located(transcript.cwd)
        if transcript.checkout:
            return located(transcript.checkout)
        if transcript.branch and path.startswith(f"{began}/") and began and not is_a_home(began):
            path = began
        owner = _AGENT_WORKTREE.sub("", path)
        if owner == path and not find_repository(path) and (sibling := former_worktree_of(path, transcript.branch)):
            return sibling.checkout
        return path if is_a_home(owner) else owner

    def _absorb(self, project: int, checkouts: list[str]) -> int:
        """Have a repository's project take in those that were only known by a path within it."""
        within = """
            SELECT DISTINCT project FROM aliases a WHERE (alias = ?1 OR alias > ?1 || '/' AND alias < ?1 || '0')
            AND project != ?2 AND NOT EXISTS (
                SELECT 1 FROM aliases WHERE project = a.project
                AND (alias GLOB 'birth:*' OR alias GLOB 'remote:*' OR alias GLOB 'mark:*'))"""
        for prefix in [f"{kind}:{checkout}" for checkout in set(checkouts) for kind in ("checkout", "folder")]:
            for (stray,) in self.db.execute(within, (prefix, project)).fetchall():
                self.projects.merge(stray, project)
        return project


def former_worktree_of(path: str, branch: str) -> Repository | None:
    """The repository REPO beside a deleted `REPO-x` or `REPO.worktrees/x`, if it has had the branch that was there."""
    for folder in ancestors(path)[:3]:
        above, name = os.path.split(folder)
        for separator in reversed(list(re.finditer(r"[-_.+@ ]", name))):
            sibling = f"{above}/{name[: separator.start()]}"
            repository = find_repository(sibling) if separator.start() else None
            if repository and repository.checkout == sibling and repository.has_had(branch):
                return repository
    return None
