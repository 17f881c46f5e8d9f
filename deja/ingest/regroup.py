"""Sort stored work into projects again, as far as the records and the checkouts that remain allow."""

from __future__ import annotations

import os

from deja.errors import DejaError
from deja.ingest.placing import Placer, former_worktree_of
from deja.store import aliases
from deja.store.folders import is_within, located, portable
from deja.store.keys import project_uid
from deja.store.repos import Repository, find_repository
from deja.store.write import conversations, corrections


def split(placer: Placer, reference: str) -> tuple[int, int]:
    """Take a checkout out of its project, given its folder, its name or its former id. Returns both projects."""
    db = placer.db
    paths = placer.projects.aliases_of_kinds(*aliases.PATH_KINDS)
    known = [(alias, alias.partition(":")[2], project) for alias, project in paths.items()]
    path = located(portable(reference) if reference[1:2] == ":" else os.path.abspath(os.path.expanduser(reference)))
    repository = find_repository(path) if os.path.isdir(path) else None
    named = [each for each in known if reference in (os.path.basename(each[1]), project_uid(each[0]))]
    found = named or [each for each in known if each[1] == (repository.checkout if repository else path)]
    found = [each for each in found if not each[0].startswith("was:")] or found
    if len(found) != 1:
        choice = f"give one of {', '.join(path for _, path, _ in found)}" if found else "`deja projects` lists them"
        raise DejaError(f"{reference!r} is not one checkout or folder of a project; {choice}")
    _, path, project = found[0]
    repository = find_repository(path) if os.path.isdir(path) else None
    if repository and aliases.project_of(db, repository) == project:
        folders = aliases.sites(db, placer.observe(repository), repository)
    else:
        folders = [path]
    if all(is_within(other, folders) for other in aliases.names(db, project, *aliases.PATH_KINDS)):
        raise DejaError(f"{path} is all of its project, so there is nothing to split it from")
    before = placer.projects.names().keys()
    parted = placer.projects.part(project, folders)
    (new,) = placer.projects.names().keys() - before
    return parted, project if parted == new else new


def repair(placer: Placer) -> None:
    """Apply today's rules to a store whose projects were formed by earlier ones."""
    corrections.respell_windows_folders(placer.db)
    for project in placer.projects.names():
        _lift_submodules(placer, project)
        _part_clones(placer, project)
    for project in placer.projects.names():
        _join_worktree(placer, project)
    placer.review()
    for header in conversations.every(placer.db):
        placer.follow_visits(header)


def _lift_submodules(placer: Placer, project: int) -> None:
    for path in aliases.names(placer.db, project, "checkout"):
        outer = find_repository(path) if os.path.exists(f"{path}/.git") else None
        if outer and outer.checkout != path and (target := placer.observe(outer)) != project:
            placer.projects.hand_over(project, target, [path])


def _part_clones(placer: Placer, project: int) -> None:
    """Repositories with different remotes were joined by the user, unless they show a common source."""
    living = aliases.repositories(placer.db, project)
    current = {repository.remote() for repository in living}
    left_behind = set(aliases.names(placer.db, project, "remote")) - current
    if len(living) == len(aliases.names(placer.db, project, "birth")) == 1:
        paths = aliases.names(placer.db, project, *aliases.PATH_KINDS)
        placer.projects.name(project, [f"site:{living[0].birth()} {path}" for path in paths])
    elif aliases.names(placer.db, project, "merged"):
        return
    elif len(current) > 1 and not (left_behind or _share_a_source(living)):
        placer.projects.name(project, [f"merged:{project_uid(f'checkout:{each.main}')}" for each in living[1:]])
        return
    for repository in living:
        placer.observe(repository)
    if living and not aliases.names(placer.db, project, "mark"):
        placer.projects.unname(project, [f"remote:{remote}" for remote in left_behind])
    for remote in sorted(current)[1:]:
        group = [repository for repository in living if repository.remote() == remote]
        holder = aliases.project_of(placer.db, group[0]) or project
        placer.projects.part(holder, [path for repository in group for path in repository.checkouts()])


def _share_a_source(repositories: list[Repository]) -> bool:
    return bool(set.intersection(*(repository.relatives() for repository in repositories)))


def _join_worktree(placer: Placer, project: int) -> None:
    paths = aliases.names(placer.db, project, "checkout")
    if len(paths) != 1 or os.path.exists(paths[0]) or aliases.names(placer.db, project, *aliases.IDENTITIES):
        return
    for branch in dict.fromkeys(header.branch for header in conversations.begun_in(placer.db, project)):
        if repository := former_worktree_of(paths[0], branch):
            placer.projects.merge(project, placer.observe(repository))
            return
