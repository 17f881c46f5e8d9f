"""The paths that agents record, and the small files that they keep beside a transcript."""

from __future__ import annotations

import os
from collections.abc import Callable


def local_path(location: str) -> str:
    """The path in a `file://` URL. A path is returned as it is."""
    if not location.startswith("file://"):
        return location
    from urllib.parse import unquote

    path = unquote(location.removeprefix("file://").partition("/")[2])
    return path if is_windows_path(path) else f"/{path}"


def is_windows_path(path: str) -> bool:
    """Whether a path begins with a drive or a share."""
    return path.startswith("\\\\") or (path[1:3] in (":\\", ":/") and path[0].isalpha())


def folder_above(path: str, is_it: Callable[[str], bool]) -> str:
    """The ancestor of an absolute path that passes a test, for agents that record only a digest of the project."""
    while path.startswith("/") and path.strip("/"):
        if is_it(path):
            return path
        path = os.path.dirname(path)
    return ""


def side_file(path: str, limit: int = 1 << 20) -> bytes:
    """The last `limit` bytes of a file that only adds detail to a transcript; empty if it cannot be read."""
    try:
        if os.path.isfile(path):  # opening a named pipe would block
            with open(path, "rb") as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - limit))
                return file.read(limit)
    except OSError:
        pass
    return b""
