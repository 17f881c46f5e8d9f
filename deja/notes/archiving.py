"""What `deja forget` does to the files. The next ingest pass brings the store in line."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable
from pathlib import Path

from deja.notes import audit, folder
from deja.notes.markdown import Document, Note
from deja.records import kinds
from deja.store.home import Home
from deja.store.keys import conversation_key


def erase(home: Home, keys: Container[int]) -> None:
    """Erase the notes, whole files and log entries that have some keys. After an interruption it can be run again.

    Files of `notes.folders` are never changed: tombstones for their keys keep those notes out of the store.
    """
    with folder.locked(home):
        documents = {file: file.load() for file in folder.own_files(home)}
        doomed = {file: [note for note in each.notes if file.key(note) in keys] for file, each in documents.items()}
        whole = {file for file in documents if conversation_key(kinds.NOTES, file.session) in keys}
        texts = {folder.safe_text(note.text) for notes in doomed.values() for note in notes}
        subjects = {file.subject for file in whole}
        # The log is scrubbed first, while the files still say what to look for.
        audit.scrub(
            home, lambda each: each.key() in keys or each.subject in subjects or bool({each.text, each.old} & texts)
        )
        for file, notes in doomed.items():
            if notes:
                folder.write(file.path, without(documents[file], notes))
            if file in whole:
                os.unlink(file.path)
        for draft in [*Path(home.notes).rglob(".deja-????????"), *Path(home.data).glob(".deja-????????")]:
            if draft.is_file():  # left by a write that was killed
                draft.unlink()


def standing(home: Home) -> set[int]:
    """The keys of the notes that deja's own files hold now."""
    return {file.key(note) for file in folder.own_files(home) for note in file.load().notes}


def cut_out(document: Document, doomed: Iterable[Note]) -> set[int]:
    """The lines that go with some notes: their own, and a blank one before each unless it is all that parts others."""
    lines: set[int] = set()
    followed: dict[int, bool] = {}  # by line: whether text comes there, once the notes after it have gone
    for note in sorted(doomed, key=lambda note: -note.start):
        goes_on = followed.get(note.end, note.end < len(document.lines) and bool(document.lines[note.end].strip()))
        start = note.start - (note.start > 0 and not document.lines[note.start - 1].strip() and not goes_on)
        followed[start] = goes_on
        lines.update(range(start, note.end))
    return lines


def without(document: Document, doomed: Iterable[Note]) -> bytes:
    """A file without some of its notes, in one pass. The document is of no use afterwards."""
    gone = cut_out(document, doomed)
    document.lines = [line for number, line in enumerate(document.lines) if number not in gone]
    return document.encode()


def is_bare(document: Document) -> bool:
    """Whether nothing would be lost with the file but its headings and front matter."""
    return not document.notes and not any("<!--" in line for line in document.lines)
