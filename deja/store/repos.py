"""What a repository's own files say about it. Git is never run. Fast zone."""

from __future__ import annotations

from deja.store.folders import ancestors, is_local, joined, user_home
from deja.system.files import size_of
from deja.system.host import open_promptly, os

_STOCK_BRANCHES = ("", "HEAD", "main", "master", "trunk", "develop", "development", "dev", "staging", "production")
_MAX_TEXT = 4 << 20


class Repository:
    def __init__(self, checkout: str, common: str) -> None:
        self.checkout = checkout
        self.common = common  # the git directory that all worktrees share
        self.main = common.removesuffix("/.git")

    def birth(self) -> str:
        """What tells this very repository from any other, wherever it is moved; nothing if it cannot be told."""
        try:
            status = os.stat(f"{self.common}/description")  # written by `git init` and left alone after
        except OSError:
            return ""
        return f"{status.st_ino}:{status.st_mtime_ns}"

    def remote(self) -> str:
        """That of `origin`, or else the first. An `upstream` is someone else's repository."""
        remotes = self._remotes()
        remotes.pop("upstream", None)
        return remotes.get("origin") or next(iter(remotes.values()), "")

    def relatives(self) -> set[str]:
        """All its remotes, and the one that it was cloned from."""
        source = small_text(f"{self.common}/logs/HEAD", 4096).partition("\n")[0].partition("\tclone: from ")[2]
        return {*self._remotes().values(), remote_name(source)} - {""}

    def worktrees(self) -> list[str]:
        """Linked worktrees, including deleted ones that git has not pruned."""
        try:
            names = os.listdir(f"{self.common}/worktrees")
        except OSError:
            return []
        links = (small_text(f"{self.common}/worktrees/{name}/gitdir") for name in names)
        return [link.removesuffix("/.git") for link in links if is_local(link)]

    def checkouts(self) -> list[str]:
        return list(dict.fromkeys([self.main, self.checkout, *self.worktrees()]))

    def branch(self) -> str:
        """The one that is checked out, unless every repository has one of its name."""
        git = f"{self.checkout}/.git"
        head = small_text(f"{git}/HEAD") or small_text(f"{joined(self.checkout, small_text(git)[7:].strip())}/HEAD")
        name = head.partition("ref: refs/heads/")[2]
        return "" if name in _STOCK_BRANCHES else name

    def has_had(self, branch: str) -> bool:
        """Whether it has a branch or has merged it. The names that every repository has prove nothing."""
        if branch in _STOCK_BRANCHES or ".." in branch:
            return False
        packed, log = (small_text(f"{self.common}/{name}", _MAX_TEXT) + "\n" for name in ("packed-refs", "logs/HEAD"))
        refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        return f"\tmerge {branch}: " in log or any(
            small_text(f"{self.common}/{ref}") or f" {ref}\n" in packed for ref in refs
        )

    def _remotes(self) -> dict[str, str]:
        found: dict[str, str] = {}
        section = ""
        for line in map(str.strip, small_text(f"{self.common}/config").split("\n")):
            key, _, value = line.partition("=")
            if line.startswith("["):
                section = line
            elif section.startswith('[remote "') and key.strip() == "url":
                found.setdefault(section[9:-2], remote_name(value.strip().strip('"')))
        return found


def find_repository(path: str) -> Repository | None:
    """The one that holds a path. A submodule is a folder of its superproject."""
    found = None
    for folder in ancestors(path) if is_local(path) else ():
        if size_of(f"{folder}/.git") < 0:
            continue
        if folder == user_home():  # a dotfiles repository must not swallow every folder below it
            break
        if found and not _has_submodule(folder, found.checkout):
            break
        git = f"{folder}/.git"
        if (link := small_text(git)).startswith("gitdir:"):
            git = joined(folder, link[7:].strip())
            git = joined(git, small_text(f"{git}/commondir"))
        found = Repository(folder, git)
    return found


def remote_name(url: str) -> str:
    """A remote as host/path, the same for its https and ssh spellings. A local path has none."""
    scheme, slashes, rest = url.strip().partition("://")
    rest = (rest if slashes else scheme).rpartition("@")[2].partition("?")[0]
    if slashes:
        host, _, path = rest.partition("/")
    else:
        host, _, path = rest.partition(":")
    host, path = host.partition(":")[0], path.strip("/").removesuffix(".git")
    return f"{host}/{path}".lower() if len(host) > 1 and path and "/" not in host else ""


def _has_submodule(superproject: str, checkout: str) -> bool:
    wanted = ("path", "=", checkout[len(superproject) + 1 :])
    lines = small_text(f"{superproject}/.gitmodules").split("\n")
    return any(tuple(part.strip().strip('"') for part in line.partition("=")) == wanted for line in lines)


def small_text(path: str, limit: int = 1 << 16) -> str:
    """The start of a file in a checkout, which may be missing or no regular file."""
    try:
        fd = open_promptly(path)
    except (OSError, ValueError):
        return ""
    try:
        return os.read(fd, limit).decode(errors="replace").strip()
    except OSError:
        return ""
    finally:
        os.close(fd)
