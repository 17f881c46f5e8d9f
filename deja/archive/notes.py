"""The notes folder in forget, export and import. Its files are the truth, so they are what is erased or carried."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from deja.errors import DejaError
from deja.ingest.archive import Archive
from deja.ingest.notes import sync
from deja.notes import audit, custody, folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Document, Note
from deja.store import tombstones
from deja.store.home import Home

Holds = Callable[[str], bool]


@dataclass
class Mentions:
    """Where deja's own notes hold some text. The store may not show it, since it holds them redacted."""

    keys: set[int] = field(default_factory=set)
    log_entries: set[int] = field(default_factory=set)
    files: list[str] = field(default_factory=list)  # that hold it outside any note, as in a heading


def mentions(home: Home, holds: Holds) -> Mentions:
    found, named = Mentions(), set()
    for file in folder.own_files(home):
        document = file.load()
        found.keys.update(file.key(note) for note in document.notes if holds(note.text))
        inside = {line for note in document.notes for line in range(note.start, note.end)}
        if holds(file.subject) or any(holds(text) for line, text in enumerate(document.lines) if line not in inside):
            found.files.append(file.path)
            named.add(file.subject)
    for entry in audit.entries(home):
        # A name that stays in its file is no reason to lose all that the log has under it.
        names = () if entry.subject in named else (entry.subject, entry.section)
        if any(map(holds, (entry.text, entry.old, *names))):
            found.log_entries.add(entry.key())
    drafts = sorted(Path(home.data).glob("draft-*.md"))  # edits that `deja notes edit` could not save
    found.files += [str(draft) for draft in drafts if holds(draft.read_text("utf-8", "replace"))]
    return found


def files(home: Home) -> list[tuple[str, str]]:
    """Each file's path within the folder, and its redacted text. It takes no lock, so it works on a full disk."""
    return [(file.session, folder.safe_text("".join(file.load().lines))) for file in folder.own_files(home)]


def is_note_path(path: object) -> bool:
    """Whether a name can be that of a file in the folder, and leads nowhere else."""
    if not isinstance(path, str) or not path.lower().endswith(folder.SUFFIXES):
        return False
    try:
        folder.subject_name(os.path.splitext(path)[0])
    except DejaError:
        return False
    return True


def merge(archive: Archive, home: Home, incoming: list[tuple[str, str]]) -> int:
    """Add the notes that are neither here nor forgotten. Returns how many."""
    forgotten = set(tombstones.load(home)) if incoming else set()
    added = 0
    for path, text in incoming:
        file = NoteFile(path, os.path.splitext(path)[0])
        document = Document(text.encode(), file.subject)
        doomed: list[Note] = [note for note in document.notes if file.key(note) in forgotten]
        for note in reversed(doomed):
            document.remove(note)
        added += custody.import_file(home, path, document.encode().decode())
    sync(archive, home)
    return added
