"""Take values out of JSON whose shape no agent promises."""

from __future__ import annotations

import zlib
from datetime import datetime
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


def local_seconds(stamp: object) -> int:
    """Unix seconds from ISO 8601 text that is in this machine's time zone unless it names one; 0 if unreadable."""
    try:
        return max(0, int(datetime.fromisoformat(f"{stamp}").timestamp()))
    except (OSError, OverflowError, ValueError):
        return 0
