"""Which project a directory belongs to: the one resolver for ingest and recall. Fast zone.

Joining two projects wrongly leaks one into the other, and keeping them apart only costs recall. So when unsure, they
stay apart. A project is known by its aliases:

checkout:PATH        a working tree, with everything below it
folder:PATH          a folder outside any repository, by itself
was:PATH             where it is no longer, or is on another machine; for the config's patterns only
remote:NAME          a remote that it has now, which clones share
birth:BIRTH          one of its repositories on this machine; see `Repository.birth`
clone:BIRTH NAME     the remote, or none, that this repository was last seen with
once:BIRTH NAME      a remote that it had before
site:BIRTH PATH      a checkout that it has had
mark:HASH            a birth and a path together, which is how another machine's repository is known
merged:ID            a project that the user merged into it
"""

from __future__ import annotations

from deja.store.folders import ancestors, is_within, located
from deja.store.repos import Repository, find_repository
from deja.system.files import size_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

PATH_KINDS = ("checkout", "folder", "was")
IDENTITIES = ("birth", "remote", "mark")


def find_project(db: Connection, cwd: str) -> int | None:
    """The project that history knows for a directory, if any."""
    path = located(cwd)
    repository = find_repository(path)
    if repository and size_of(path) >= 0:
        return project_of(db, repository) or first_known(db, [f"folder:{path}"])
    enclosing = [f"checkout:{folder}" for folder in ancestors(path)]
    return first_known(db, [f"folder:{path}", *enclosing]) or (project_of(db, repository) if repository else None)


def project_of(db: Connection, repository: Repository) -> int | None:
    """A repository's project. It has none while it waits to be parted from the clones that it has left."""
    birth, remote = repository.birth(), repository.remote()
    if project := first_known(db, [f"clone:{birth} {remote}"]):
        return project
    if project := first_known(db, [f"birth:{birth}"]):
        return None if has_left(db, project, repository) else project
    project = first_known(db, [f"checkout:{repository.main}", f"checkout:{repository.checkout}"])
    if project and (not birth or _succeeds(db, project, repository)):
        return project
    return with_remote(db, remote)


def with_remote(db: Connection, remote: str) -> int | None:
    """The project that has a remote, unless all its repositories here have moved on to others since."""
    project = first_known(db, [f"remote:{remote}"])
    if project is None:
        return None
    clones = {clone.partition(" ")[0] for clone in names(db, project, "clone") if clone.endswith(f" {remote}")}
    moved_on = {each.birth() for each in repositories(db, project) if each.remote() != remote}
    return None if clones and clones <= moved_on else project


def has_left(db: Connection, project: int, repository: Repository) -> bool:
    """Whether a repository has given up the remote that was all it had in common with the rest of its project."""
    before = "".join(of_birth(db, project, "clone", repository.birth()))
    if before in ("", repository.remote()) or names(db, project, "merged"):
        return False
    own = sites(db, project, repository)
    return len(names(db, project, "birth")) > 1 or not all(is_within(p, own) for p in names(db, project, *PATH_KINDS))


def repositories(db: Connection, project: int) -> list[Repository]:
    """Those of a project that still stand where they were seen."""
    births = names(db, project, "birth")
    found = filter(None, map(find_repository, names(db, project, "checkout")))
    return list({birth: each for each in found if (birth := each.birth()) in births}.values())


def sites(db: Connection, project: int, repository: Repository) -> list[str]:
    """Every checkout that a repository has, or has had."""
    return [*repository.checkouts(), *of_birth(db, project, "site", repository.birth())]


def first_known(db: Connection, aliases: list[str]) -> int | None:
    for alias in aliases:
        for (project,) in db.execute("SELECT project FROM aliases WHERE alias = ?", (alias,)).fetchall():
            return int(project)
    return None


def names(db: Connection, project: int, *kinds: str) -> list[str]:
    """A project's aliases of some kinds, without the kind."""
    rows = db.execute("SELECT alias FROM aliases WHERE project = ? ORDER BY alias", (project,)).fetchall()
    return [name for (alias,) in rows for kind, _, name in [alias.partition(":")] if kind in kinds]


def of_birth(db: Connection, project: int, kind: str, birth: str) -> list[str]:
    return [name[len(birth) + 1 :] for name in names(db, project, kind) if name.startswith(f"{birth} ")]


def _succeeds(db: Connection, project: int, repository: Repository) -> bool:
    """Whether a repository that is new to the store is the one that a project had at its path."""
    if remotes := names(db, project, "remote"):
        return repository.remote() in remotes and with_remote(db, repository.remote()) == project
    born = repository.birth().partition(":")[2]
    if births := names(db, project, "birth"):  # a restored backup keeps the time and not the inode
        return any(birth.endswith(f":{born}") for birth in births) and not repositories(db, project)
    if names(db, project, "mark"):
        return False
    # The checkout was missing when its history was read: on a disk that is back, or cloned again since.
    sql = "SELECT ended, branch FROM conversations JOIN places ON places.id = place WHERE project = ?"
    history = db.execute(sql, (project,)).fetchall()
    return any(ended * 10**9 > int(born) for ended, _ in history) or any(
        map(repository.has_had, {branch for _, branch in history})
    )
