"""Notes as people and agents read them: from the file as it is now, redacted, with the ids that the store gave."""

from __future__ import annotations

from dataclasses import dataclass

from deja.notes.folder import NoteFile, safe_text
from deja.notes.subjects import note_ids
from deja.store.reader import Store


@dataclass(frozen=True)
class Shown:
    id: str  # empty until it is indexed
    time: int
    section: str
    text: str
    replaced: bool


def read_notes(store: Store, file: NoteFile, section: str = "") -> list[Shown]:
    """A file's notes in their order, or those of one section and its subsections."""
    known = note_ids(store, file)
    return [
        Shown(*known.get(key, ("", 0)), safe_text(note.section), safe_text(note.text), note.replaced)
        for key, note in file.notes(file.load()).items()
        if (not section or note.is_under(section)) and (file.writable or key in known)
    ]
