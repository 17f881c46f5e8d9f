"""Attribute each directory to a project, as its aliases come to light. `deja.store.aliases` has the rules."""

from __future__ import annotations

import os
import re
from collections import defaultdict

from deja.records import kinds
from deja.records.record import Transcript
from deja.shell.commands import invocations
from deja.store import aliases, ids
from deja.store.folders import (
    ancestors,
    home_of,
    is_a_home,
    is_absolute,
    is_local,
    is_within,
    located,
    portable,
    unsuffixed,
)
from deja.store.keys import project_uid
from deja.store.repos import Repository, find_repository, remote_name
from deja.store.write import places, records
from deja.store.write.conversations import Header
from deja.store.write.projects import Projects

_AGENT_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")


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
        for other in others:
            if places.has_had(self.db, other, transcript.session, or_later=cwd != portable(transcript.cwd)):
                return None if self.projects.excludes(cwd, places.project_of(self.db, other)) else other
        return place

    def resolve(self, path: str, transcript: Transcript) -> int:
        """The project of a directory, which is created if need be."""
        projects, remote = self.projects, remote_name(transcript.remote)
        exists = is_local(path) and os.path.isdir(path)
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
            return project if taken else projects.absorb(project, [path])
        if not exists and is_absolute(path) and transcript.branch and not is_a_home(path):
            return projects.absorb(self._known_as("checkout", path), [path])
        return self._known_as("folder", path)

    def observe(self, repository: Repository) -> int:
        """Bring the store in line with a repository as it stands. Returns its project."""
        projects, birth, remote = self.projects, repository.birth(), repository.remote()
        project = aliases.project_of(self.db, repository)
        if project is None and (left := aliases.first_known(self.db, [f"birth:{birth}"])):
            project = projects.part(left, aliases.sites(self.db, left, repository))
        project = project or projects.found_at(repository.main)
        checkouts = repository.checkouts()
        projects.displace(project, (repository.main, repository.checkout))
        projects.absorb(project, checkouts)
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
        known = self.projects.aliases_of_kinds("birth", "checkout", "clone")
        for path in filter(is_local, (alias.removeprefix("checkout:") for alias in known)):
            repository = Repository(path, f"{path}/.git")
            birth = repository.birth()
            if f"birth:{birth}" in known and f"clone:{birth} {repository.remote()}" not in known:
                self.observe(repository)

    def follow_visits(self, header: Header, first_turn: int = 0) -> list[int]:
        """Give a repository the turns that worked on it from the folder above. Returns those that moved.

        A turn is a repository's if it touched no other. One that touched several stays with the folder, unless the
        config keeps one of them private.
        """
        cwd = unsuffixed(header.cwd)
        folder = located(cwd)
        if not (is_local(folder) and aliases.first_known(self.db, [f"folder:{folder}"])) or find_repository(folder):
            return []
        visits: set[tuple[int, str]] = set()  # the folders of a turn's files, and those that its commands went into
        for row in records.of(self.db, header.id, first_turn):
            if row.kind in (kinds.EDIT, kinds.READ, kinds.RUN) and unsuffixed(row.cwd) == cwd:
                named = dict(invocations(row.text)) if row.kind == kinds.RUN else [row.target.rpartition("/")[0]]
                visits.update((row.turn, name) for name in named if name)
        touched: dict[int, dict[str, Repository]] = defaultdict(dict)
        for turn, name in sorted(visits):
            path = located(name if is_absolute(portable(name)) else f"{cwd}/{name}")
            if is_within(path, [folder]) and (repository := find_repository(path)):
                touched[turn][repository.common] = repository
        moved = []
        for turn, repositories in touched.items():
            owners = sorted(set(map(self.observe, repositories.values())))
            chosen = list(filter(self.projects.is_private, owners)) or (owners if len(owners) == 1 else [])
            place = places.in_project(self.db, chosen[0], cwd) if chosen else header.place
            if places.move_turn(self.db, header.id, turn, cwd, place):
                moved.append(turn)
        return moved

    def _place(self, cwd: str, transcript: Transcript) -> tuple[int | None, list[int]]:
        """A directory's place, and those that other projects have had at its path."""
        known = places.at(self.db, cwd)
        path, remote = located(cwd), remote_name(transcript.remote)
        # A place keeps its project once its checkout is gone; while it exists, it may have gained aliases.
        if known and (known[0].project == ids.EVERYWHERE or (len(known) == 1 and not (remote or os.path.isdir(path)))):
            project = known[0].project
        else:
            project = self.resolve(path, transcript)
        place = self.projects.admit(project, cwd)
        return place, [other.id for other in known if other.id != place]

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
