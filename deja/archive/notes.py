"""The notes folder in forget, export and import. Its files are the truth, so they are what is erased or carried."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from deja.archive.note_counts import Counts, Holds
from deja.ingest.writer import Writer
from deja.notes import audit, folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Document
from deja.records import kinds
from deja.store import ids, tombstones
from deja.store.home import Home
from deja.store.write import conversations, files, records

Numbers = list[tuple[str, int, int]]  # each note's key, turn and time


@dataclass
class Mentions:
    """Where deja's own notes hold some text. The store may not show it, since it holds them redacted."""

    keys: set[int] = field(default_factory=set)
    former: set[int] = field(default_factory=set)  # what names the notes that only the log still has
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
    logged = audit.entries(home)
    for _, keys in Counts(home).names_in(logged, holds):
        found.former |= keys
    for entry in logged:
        # A name that stays in its file is no reason to lose all that the log has under it.
        names = () if entry.subject in named else (entry.subject, entry.section)
        if any(map(holds, (entry.text, entry.old, *names))):
            found.log_entries.add(entry.key())
    drafts = sorted(Path(home.data).glob("draft-*.md"))  # edits that `deja notes edit` could not save
    found.files += [str(draft) for draft in drafts if holds(draft.read_text("utf-8", "replace"))]
    return found


def exported(home: Home) -> list[tuple[str, str]]:
    """Each file's path within the folder, and its redacted text. It takes no lock, so it works on a full disk."""
    return [(file.session, folder.safe_text("".join(file.load().lines))) for file in folder.own_files(home)]


def carried(incoming: list[tuple[str, str]]) -> Iterator[tuple[NoteFile, Document]]:
    """An export's files of notes."""
    for path, text in incoming:
        file = NoteFile(path, os.path.splitext(path)[0])
        yield file, Document(text.encode(), file.subject)


def lacking(home: Home, incoming: list[tuple[str, str]], forgotten: Container[int], edits_are_ours: bool) -> int:
    """How many of an export's notes are in no file here, nor in the log, nor forgotten.

    With `edits_are_ours`, what has left a file that still has notes was changed by hand, and is not counted.
    """
    own = list(carried(exported(home)))
    texts = {note.text for _, document in own for note in document.notes}
    texts.update(text for entry in audit.entries(home) if entry.action != "add" for text in (entry.text, entry.old))
    edited = {file.path for file, document in own if edits_are_ours and document.notes}
    return sum(
        folder.safe_text(note.text) not in texts and file.key(note) not in forgotten
        for file, document in carried(incoming)
        if file.path not in edited
        for note in document.notes
    )


def is_new(writer: Writer, path: str) -> bool:
    """Whether no note of a file has ever had a number here."""
    return not files.get(writer.db, f"{writer.home.notes}/{path}")


def renumber(writer: Writer, path: str, theirs: Numbers) -> None:
    """Give the notes of a file that has just arrived the turns and times that they had. Any others follow."""
    db = writer.db
    header, file = conversations.find(db, kinds.NOTES, path), files.get(db, f"{writer.home.notes}/{path}")
    if not (header and file):
        return
    by_turn = {turn: (tombstones.parsed(key), moment) for key, turn, moment in theirs}  # one note for each
    known = {key: (turn, moment) for turn, (key, moment) in by_turn.items()}
    last, rows = max(by_turn), list(records.of(db, header.id))
    for row in rows:
        turn, row.time = known.get(row.key, (last + 1, row.time))
        last, row.id = max(last, turn), ids.record_id(header.id, turn)
    if rows and last <= ids.LAST_TURN:
        header.turns = file.records = last
        conversations.rewrite(db, header, rows)
        files.put(db, file)
        writer.index.touch(header.id)
