"""Notes as people and agents read them: from the file as it is now, redacted, with the ids that the store gave."""

from __future__ import annotations

from dataclasses import dataclass

from deja.evidence.documents import paragraphs
from deja.evidence.entry import DATED, INLINE, PLAIN, Citation, Entry, Line
from deja.evidence.paging import Item
from deja.notes.folder import NoteFile, safe_text
from deja.notes.subjects import note_ids
from deja.records.kinds import NOTES
from deja.store.conversations import by_session
from deja.store.notes import is_forgotten
from deja.store.scope import Scope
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


def note_entries(scope: Scope, file: NoteFile, section: str = "", only: str = "") -> list[Item]:
    """For paging: a file's notes, those of a section, or the one that has an id."""
    items: list[Item] = []
    last, stored = None, by_session(scope, NOTES, file.session)
    rejected = {f"{file.short}:{turn}" for turn in stored.rejected} if stored else set()
    for note in read_notes(scope, file, section, only):
        first, *rest = paragraphs(PLAIN, "(replaced) " * note.replaced + (note.text or "…"))
        where = clipped(quoted(" > ".join(filter(None, (file.subject, note.section)))), 200)
        heading = [Entry(None, [Line(f"notes on {where}", "")])] * (where != last)
        citation = Citation(note.id or "not indexed yet", note.time, rejected=note.id in rejected)
        opening = Entry(citation, first, DATED if note.id else INLINE)
        items += [[*heading, opening], *([Entry(None, piece)] for piece in rest)]
        last = where
    return items
