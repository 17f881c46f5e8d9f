"""Paths of directories, from this machine or any other, in the one spelling that the store uses. Fast zone."""

from __future__ import annotations

from deja.system import host
from deja.system.files import size_of
from deja.system.host import os, root_of

_HOMES = ("/home", "/Users", "/var/home")


def portable(path: str) -> str:
    """A Windows path as `C:/a/b`, and one that leads into WSL as WSL has it. Any other is returned as it is."""
    if path[1:3] not in (":\\", ":/") and not path.startswith(("\\\\", "//wsl")):
        return path
    path = path.replace("\\", "/").removeprefix("//?/")
    if path.lower().startswith(("//wsl$/", "//wsl.localhost/")):
        return "/" + "".join(path.split("/", 4)[4:])
    return path[0].upper() + path[1:].rstrip("/")


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def is_local(path: str) -> bool:
    """Whether a path is absolute on this machine, which one from another operating system is not."""
    return bool(root_of(path))


def located(cwd: str) -> str:
    """Where a transcript's directory is on this machine: without links, and under /mnt if WSL has its drive."""
    path = portable(cwd)
    if path[1:2] == ":" and not is_local(path):
        mounted = f"/mnt/{path[0].lower()}"
        return real_path(mounted + path[2:]) if size_of(mounted) >= 0 else unsuffixed(path)
    return real_path(path)


def unsuffixed(path: str) -> str:
    """The directory of a place. Where several projects have had a path, each after the first adds `/.` to it."""
    while path.endswith("/."):
        path = path[:-2]
    return path


def real_path(path: str, links: int = 16) -> str:
    """A local path without symbolic links, and spelled as on the disk. It need not exist. Any other is unchanged."""
    path = portable(path) if host.WINDOWS else path
    if not (root := root_of(path)):
        return path
    resolved = root[:-1]
    for name in path[len(root) :].split("/"):
        if name == "..":
            resolved = max(resolved.rpartition("/")[0], root[:-1], key=len)
        elif name not in ("", "."):
            name = _as_listed(f"{resolved}/", name) if host.IGNORES_CASE else name
            try:
                target = os.readlink(f"{resolved}/{name}") if links else ""
            except (OSError, ValueError):
                target = ""
            resolved = joined(resolved, target, links - 1).rstrip("/") if target else f"{resolved}/{name}"
    return resolved or "/"


def _as_listed(folder: str, name: str) -> str:
    """A name as its folder lists it. The file system may take other cases, Unicode forms or short names for it."""
    try:
        if name in (names := os.listdir(folder)):
            return name
        inode = os.lstat(folder + name).st_ino
        likeliest_first = sorted(names, key=lambda other: other.lower() != name.lower())
        return next((other for other in likeliest_first if inode and os.lstat(folder + other).st_ino == inode), name)
    except (OSError, ValueError):
        return name


def joined(folder: str, path: str, links: int = 16) -> str:
    path = portable(path) if host.WINDOWS else path
    return real_path(path if is_local(path) else f"{folder}/{path}", links)


def ancestors(path: str) -> list[str]:
    """A path and the folders above it, nearest first, without the root."""
    found: list[str] = []
    while len(path) > 1 and len(found) < 64:
        found.append(path)
        path = path.rpartition("/")[0]
    return found


def is_within(path: str, folders: list[str]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def user_home() -> str:
    return real_path(host.home() or "/")


def is_a_home(path: str) -> bool:
    """This user's home, or one from the machine that a transcript was copied from."""
    above = path.rpartition("/")[0]
    on_windows = above.lower().endswith("/users") and len(above.removeprefix("/mnt")) == len("C:/Users")
    return above in _HOMES or on_windows or path in ("/root", user_home())


def home_of(path: str) -> str:
    """The home that a path lies in, or nothing."""
    return next(filter(is_a_home, ancestors(path)), "")
