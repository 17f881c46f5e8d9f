"""The audit log: a JSON line for each note that deja added, replaced or removed. Writers hold `folder.locked`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

import orjson

from deja.notes.folder import NoteFile, safe_text, write
from deja.notes.markdown import Note
from deja.records import kinds
from deja.store.home import Home
from deja.store.keys import record_key
from deja.system.files import append, read


@dataclass(frozen=True)
class Entry:
    time: str  # ISO 8601, UTC
    via: str  # "cli" or "mcp"
    action: str  # "add", "replace" or "remove"
    subject: str
    section: str
    text: str
    old: str = ""  # what a replacement replaced

    def key(self) -> int:
        """What names it in a forget that is under way."""
        return record_key(kinds.NOTES, f"log:{orjson.dumps(self).decode()}")


def path(home: Home) -> str:
    """Beside the notes folder, so that a repository made of that folder holds only notes."""
    return f"{home.data}/notes.log"


def record(home: Home, via: str, action: str, file: NoteFile, note: Note, old: str = "") -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = Entry(now, via, action, *map(safe_text, (file.subject, note.section, note.text, old)))
    append(path(home), (b"\n" if _is_cut(path(home)) else b"") + _lines([entry]))


def entries(home: Home) -> list[Entry]:
    """Oldest first, without any damaged line."""
    return [entry for line in read(path(home)).split(b"\n") if (entry := _parse(line))]


def _parse(line: bytes) -> Entry | None:
    try:
        entry = Entry(**orjson.loads(line))
    except (ValueError, TypeError):
        return None
    return entry if all(isinstance(value, str) for value in vars(entry).values()) else None


def scrub(home: Home, doomed: Callable[[Entry], bool]) -> None:
    """Drop entries for good."""
    found = entries(home)
    kept = [entry for entry in found if not doomed(entry)]
    if len(kept) < len(found):
        write(path(home), _lines(kept))


def _lines(found: list[Entry]) -> bytes:
    return b"".join(orjson.dumps(entry) + b"\n" for entry in found)


def _is_cut(log: str) -> bool:
    """Whether a full disk left half a line, which would swallow the next."""
    try:
        with open(log, "rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"
    except OSError:
        return False
