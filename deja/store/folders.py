"""Paths of directories, from this machine or any other, in the one spelling that the store uses. Fast zone."""

from __future__ import annotations

from deja.system.files import size_of
from deja.system.host import os, variable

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


def located(cwd: str) -> str:
    """Where a transcript's directory is on this machine: without links, and under /mnt if WSL has its drive."""
    path = portable(cwd)
    if path[1:2] == ":":
        mounted = f"/mnt/{path[0].lower()}"
        return real_path(mounted + path[2:]) if size_of(mounted) >= 0 else unsuffixed(path)
    return real_path(path)


def unsuffixed(path: str) -> str:
    """The directory of a place. Where several projects have had a path, each after the first adds `/.` to it."""
    while path.endswith("/."):
        path = path[:-2]
    return path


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
                target = os.readlink(f"{resolved}/{name}") if links else ""
            except (OSError, ValueError):
                target = ""
            resolved = joined(resolved, target, links - 1).rstrip("/") if target else f"{resolved}/{name}"
    return resolved or "/"


def joined(folder: str, path: str, links: int = 16) -> str:
    return real_path(path if path.startswith("/") else f"{folder}/{path}", links)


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
    return real_path(variable("HOME") or "/")


def is_a_home(path: str) -> bool:
    """This user's home, or one from the machine that a transcript was copied from."""
    above = path.rpartition("/")[0]
    on_windows = above.lower().endswith("/users") and len(above.removeprefix("/mnt")) == len("C:/Users")
    return above in _HOMES or on_windows or path in ("/root", user_home())


def home_of(path: str) -> str:
    """The home that a path lies in, or nothing."""
    return next(filter(is_a_home, ancestors(path)), "")
