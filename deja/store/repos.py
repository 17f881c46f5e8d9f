"""Which project a directory belongs to. The one resolver for ingest and recall; it never runs git. Fast zone.

A project is known by its aliases:

checkout:PATH   a working tree, with everything below it
folder:PATH     a folder outside any repository, by itself
birth:STAMP     a repository's own identity, which survives a move
remote:URL      its remote, without scheme or credentials, which clones share
mark:HASH       a birth and a path together, which is how another machine's repository is known
was:PATH        where it is no longer, or is on another machine; for the config's patterns only
"""

from __future__ import annotations

import posix

from deja.store.home import size_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3


class Repository:
    def __init__(self, checkout: str, common: str) -> None:
        self.checkout = checkout
        self.common = common  # the git directory that all worktrees share
        self.main = common.removesuffix("/.git")

    def aliases(self) -> list[str]:
        """Its names, the surest first."""
        return [*self.birth(), f"checkout:{self.main}", f"checkout:{self.checkout}", *self.remote()]

    def birth(self) -> list[str]:
        try:
            status = posix.stat(f"{self.common}/description")  # written by `git init` and left alone after
        except OSError:
            return []
        return [f"birth:{status.st_ino}:{status.st_mtime_ns}"]

    def remote(self) -> list[str]:
        return remote_aliases(_remote(_text(f"{self.common}/config")))

    def project(self, db: sqlite3.Connection) -> int | None:
        """Its project. One that has only the path in common does not count if it is plainly another repository."""
        birth = self.birth()
        if (project := first_known(db, birth)) is not None:
            return project
        project = first_known(db, [f"checkout:{self.main}", f"checkout:{self.checkout}"])
        remote = self.remote()
        if project is not None and not (birth and _is_another(db, project, remote)):
            return project
        return first_known(db, remote)

    def worktrees(self) -> list[str]:
        """Linked worktrees, including deleted ones that git has not pruned."""
        try:
            names = posix.listdir(f"{self.common}/worktrees")
        except OSError:
            return []
        links = (_text(f"{self.common}/worktrees/{name}/gitdir") for name in names)
        return [link.removesuffix("/.git") for link in links if link.startswith("/")]


def find_project(db: sqlite3.Connection, cwd: str) -> int | None:
    """The project that history knows for a directory, if any."""
    path = real_path(cwd)
    repository = find_repository(path)
    if repository and size_of(path) >= 0:
        return repository.project(db) or first_known(db, [f"folder:{path}"])
    enclosing = [f"checkout:{folder}" for folder in ancestors(path)]
    return first_known(db, [f"folder:{path}", *enclosing, *(repository.aliases() if repository else ())])


def first_known(db: sqlite3.Connection, aliases: list[str]) -> int | None:
    for alias in aliases:
        for (project,) in db.execute("SELECT project FROM aliases WHERE alias = ?", (alias,)).fetchall():
            return int(project)
    return None


def aliases_of(db: sqlite3.Connection, project: int, *kinds: str) -> list[str]:
    """A project's aliases of some kinds."""
    rows = db.execute("SELECT alias FROM aliases WHERE project = ? ORDER BY alias", (project,)).fetchall()
    return [alias for (alias,) in rows if alias.partition(":")[0] in kinds]


def _is_another(db: sqlite3.Connection, project: int, remote: list[str]) -> bool:
    """Whether a project cannot be that of a repository which is new to the store and has this remote, or none."""
    if known := aliases_of(db, project, "remote"):
        return not (remote and remote[0] in known)
    births = aliases_of(db, project, "birth")
    for checkout in (alias.partition(":")[2] for alias in aliases_of(db, project, "checkout")):
        if any(birth in births for birth in Repository(checkout, f"{checkout}/.git").birth()):
            return True  # it has moved, and stands elsewhere
    return not births and bool(aliases_of(db, project, "mark"))


def find_repository(path: str) -> Repository | None:
    for folder in ancestors(path):
        if size_of(f"{folder}/.git") < 0:
            continue
        if is_home(folder):  # a dotfiles repository must not swallow every folder below it
            return None
        git = f"{folder}/.git"
        if (link := _text(git)).startswith("gitdir:"):
            git = _joined(folder, link[7:].strip())
            git = _joined(git, _text(f"{git}/commondir"))
        return Repository(folder, git)
    return None


def is_home(folder: str) -> bool:
    return folder == real_path(posix.environ.get(b"HOME", b"/").decode(errors="replace"))


def ancestors(path: str) -> list[str]:
    """A path and the folders above it, nearest first, without the root."""
    found: list[str] = []
    while len(path) > 1 and len(found) < 64:
        found.append(path)
        path = path.rpartition("/")[0]
    return found


def real_path(path: str, links: int = 16) -> str:
    """An absolute path without symbolic links, which need not exist. Anything else is returned as it is."""
    if not path.startswith("/"):
        return path
    resolved = ""
    for name in path.split("/"):
        if name == "..":
            resolved = resolved.rpartition("/")[0]
        elif name not in ("", "."):
            try:
                target = posix.readlink(f"{resolved}/{name}") if links else ""
            except (OSError, ValueError):
                target = ""
            resolved = _joined(resolved, target, links - 1).rstrip("/") if target else f"{resolved}/{name}"
    return resolved or "/"


def remote_aliases(url: str) -> list[str]:
    """The alias of a remote URL, the same for its https and ssh spellings. A local path has none."""
    scheme, slashes, rest = url.strip().partition("://")
    rest = (rest if slashes else scheme).rpartition("@")[2].partition("?")[0]
    if slashes:
        host, _, path = rest.partition("/")
    else:
        host, _, path = rest.partition(":")
    host, path = host.partition(":")[0], path.strip("/").removesuffix(".git")
    return [f"remote:{host}/{path}".lower()] if host and path and "/" not in host else []


def covered(db: sqlite3.Connection, patterns: list[str], path: str, name: str = "") -> bool:
    """Whether a list from the config takes in a directory, or a project's name. Patterns may use `*`."""
    candidates = [*ancestors(path), name or path.rpartition("/")[2]]
    for pattern in patterns:
        if pattern in candidates or (
            "*" in pattern and any(db.execute("SELECT ? GLOB ?", (c, pattern)).fetchall()[0][0] for c in candidates)
        ):
            return True
    return False


def _joined(folder: str, path: str, links: int = 16) -> str:
    return real_path(path if path.startswith("/") else f"{folder}/{path}", links)


def _remote(config: str) -> str:
    """The URL of `origin`, or else of the first remote."""
    urls: dict[str, str] = {}
    section = ""
    for line in map(str.strip, config.split("\n")):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.startswith("[remote ") and key.strip() == "url":
            urls.setdefault(section, value.strip().strip('"'))
    return urls.get('[remote "origin"]') or next(iter(urls.values()), "")


def _text(path: str) -> str:
    try:
        fd = posix.open(path, posix.O_RDONLY | posix.O_NONBLOCK)
    except (OSError, ValueError):
        return ""
    try:
        return posix.read(fd, 1 << 16).decode(errors="replace").strip()
    except OSError:
        return ""
    finally:
        posix.close(fd)
