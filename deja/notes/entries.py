"""Notes as people and agents read them: from the file as it is now, redacted, with the ids that the store gave."""

from __future__ import annotations

from dataclasses import dataclass

from deja.evidence.documents import paragraphs
from deja.evidence.paging import Entry
from deja.notes.folder import NoteFile, safe_text
from deja.notes.subjects import note_ids
from deja.store.notes import is_forgotten
from deja.store.scope import Scope
from deja.text.english.periods import date
from deja.text.safe import clipped, quoted


@dataclass(frozen=True)
class Shown:
    id: str  # empty until it is indexed
    time: int
    section: str
    text: str
    replaced: bool


def read_notes(scope: Scope, file: NoteFile, section: str = "", only: str = "") -> list[Shown]:
    """A file's notes in their order, those of one section and its subsections, or the one that has an id."""
    known = note_ids(scope, file)
    return [
        Shown(*known.get(key, ("", 0)), safe_text(note.section), safe_text(note.text), note.replaced)
        for key, note in file.notes(file.load()).items()
        if (not section or note.is_under(section)) and only in ("", known.get(key, ("", 0))[0])
        if file.writable or key in known or not is_forgotten(scope, key)
    ]


def note_entries(scope: Scope, file: NoteFile, section: str = "", only: str = "") -> list[Entry]:
    """The same, for paging."""
    entries: list[Entry] = []
    last = None
    for note in read_notes(scope, file, section, only):
        label = f"[{note.id} {date(note.time)}] " if note.id else "[not indexed yet] "
        first, *rest = paragraphs(label + "(replaced) " * note.replaced, note.text or "…")
        where = clipped(quoted(" > ".join(filter(None, (file.subject, note.section)))), 200)
        entries += [[f"notes on {where}:"] * (where != last) + first, *rest]
        last = where
    return entries
