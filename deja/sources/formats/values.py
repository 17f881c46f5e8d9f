"""Take values out of JSON whose shape no agent promises."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable
from typing import Any

from deja.records.record import Json
from deja.sources.formats import jsonl

MISSHAPEN = (AttributeError, IndexError, KeyError, TypeError, ValueError)  # what an unexpected shape raises


def string(holder: Json, *names: str) -> str:
    """The first of the named fields that holds text."""
    for name in names:
        value = holder.get(name)
        if value and isinstance(value, str):
            return value
    return ""


def integer(value: object) -> int | None:
    return value if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 1 << 53 else None


def count(value: object) -> int:
    return max(0, integer(value) or 0)


def mapping(value: object) -> Json:
    """An object, which may be encoded as JSON text; empty if it is anything else."""
    if isinstance(value, (str, bytes)):
        try:
            value = jsonl.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def parts(content: Any) -> list[Json]:
    """Message content as a list of objects, whether it came as text, one object or a list of either."""
    listed = content if isinstance(content, list) else [content]
    found = ({"type": "text", "text": part} if isinstance(part, str) else part for part in listed)
    return [part for part in found if isinstance(part, dict)]


def text_of(content: Any) -> str:
    """The text in message content, without the model's thoughts."""
    if isinstance(content, str):
        return content
    return "\n".join(text for part in parts(content) if not part.get("thought") and (text := string(part, "text")))


def digest(text: str) -> str:
    """Tells apart a few texts that have no id, within one turn or conversation."""
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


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
