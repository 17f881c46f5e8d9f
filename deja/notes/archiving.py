"""What `deja import` and `deja forget` do to the files. The next ingest pass brings the store in line."""

from __future__ import annotations

import os
from collections.abc import Container
from pathlib import Path

from deja.errors import DejaError
from deja.notes import audit, folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Document
from deja.records import kinds
from deja.store.home import Home
from deja.store.keys import conversation_key


def import_file(home: Home, name: str, text: str, dry_run: bool = False) -> int:
    """Take in a file by its name in the folder; one that exists gains the notes that it lacks. Returns how many."""
    stem, suffix = os.path.splitext(name)
    if suffix.lower() not in folder.SUFFIXES:
        raise DejaError(f"{name!r} is not the name of a file of notes")
    theirs = Document(folder.safe_text(text).encode(), stem)
    with folder.locked(home):
        file = folder.own_file(home, stem, suffix)
        number = 1
        while os.path.exists(file.path) and not _same_project(file.load(), theirs):
            number += 1
            file = folder.own_file(home, f"{stem}-{number}", suffix)
        if os.path.exists(file.path):
            document = file.load()
            known = {folder.safe_text(note.text) for note in document.notes}
            added = [note for note in theirs.notes if note.text not in known]
            for note in added:
                document.add("(replaced) " * note.replaced + note.text, note.section)
        else:
            document, added = theirs, theirs.notes
        if added and not dry_run:
            folder.write(file.path, document.encode())
    return len(added)


def erase(home: Home, keys: Container[int]) -> None:
    """Erase the notes, whole files and log entries that have some keys. After an interruption it can be run again.

    Files of `notes.folders` are never changed: tombstones for their keys keep those notes out of the store.
    """
    with folder.locked(home):
        for file in folder.own_files(home):
            _erase_from(home, file, keys)
        audit.scrub(home, lambda entry: entry.key() in keys)
        for draft in [*Path(home.notes).rglob(".deja-????????"), *Path(home.data).glob(".deja-????????")]:
            if draft.is_file():  # left by a write that was killed
                draft.unlink()


def standing(home: Home) -> set[int]:
    """The keys of the notes that deja's own files hold now."""
    return {file.key(note) for file in folder.own_files(home) for note in file.load().notes}


def _erase_from(home: Home, file: NoteFile, keys: Container[int]) -> None:
    """The log is scrubbed first, while the file still says what to look for."""
    document = file.load()
    if notes := [note for note in document.notes if file.key(note) in keys]:
        texts = {folder.safe_text(note.text) for note in notes}
        audit.scrub(home, lambda entry: entry.text in texts or entry.old in texts)
        for note in reversed(notes):
            document.remove(note)
        folder.write(file.path, document.encode())
    if conversation_key(kinds.NOTES, file.session) in keys:
        audit.scrub(home, lambda entry: entry.subject == file.subject)
        os.unlink(file.path)


def _same_project(ours: Document, theirs: Document) -> bool:
    remote = ours.fields.get("remote")
    same_remote = remote is not None and remote == theirs.fields.get("remote")
    return same_remote or ours.fields.get("project") == theirs.fields.get("project")
