"""What has become of each note, in terms that hold on any machine and need no clock.

A note has an id, a hash of its file's name and project, its section and its words; and a count of how often it has come
and gone, which is odd while it stands. Between machines the higher count wins. So a removed note stays removed, one
that is saved again comes back, and an edit is one note gone and another come, which keeps both of two rival edits.

The files are the truth: the counts follow them, however they were changed. The holder of `folder.locked` does that.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import orjson

from deja.errors import DejaError
from deja.notes import audit, folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Document, Note, folded
from deja.records import kinds
from deja.store import durable, tombstones
from deja.store.home import Home
from deja.store.keys import record_key
from deja.system.files import read

NAME_FIELD = "synced"  # in front matter: the file's name on other machines, if another project's file has that here
MAX_COUNT = 100_000

Holds = Callable[[str], bool]


@dataclass(frozen=True)
class Subject:
    """A file as all machines know it."""

    name: str
    owner: str

    @classmethod
    def of(cls, path: str, fields: dict[str, str]) -> Subject:
        name, project = fields.get(NAME_FIELD), fields.get("project", "")
        remote = fields.get("remote", "").lower() if project.startswith(("/", "~/")) or project[1:2] == ":" else ""
        return cls(name if name and is_note_path(name) else path, remote or project)

    def parse(self, data: bytes) -> Document:
        return Document(data, os.path.splitext(self.name)[0])

    def id(self, note: Note) -> int:
        words = " ".join(note.text.split())
        return record_key("note", f"{self.name}\n{self.owner}\n{folded(note.section)}\n{note.replaced:d}\n{words}")


class Sheet:
    """A file of notes, here or from elsewhere, with its notes as they travel: redacted, each with its id."""

    def __init__(self, file: NoteFile, data: bytes, redacted: bool = False) -> None:
        self.file, own = file, Document(data, file.subject)
        self.subject = Subject.of(file.session, own.fields)
        self.document = own if self.subject.name == file.session else self.subject.parse(data)
        written = "".join(own.lines)
        self.text = written if redacted else folder.safe_text(written)
        self.notes = self.document.notes if self.text == written else self.subject.parse(self.text.encode()).notes
        if len(self.notes) != len(own.notes):  # a secret reached across several
            self.notes = [replace(note, text=folder.safe_text(note.text)) for note in self.document.notes]
        self.ids = list(map(self.subject.id, self.notes))
        self.keys = list(map(file.key, own.notes))  # of their records, which is what a tombstone names

    @classmethod
    def carried(cls, path: str, text: str, redacted: bool = True) -> Sheet:
        return cls(NoteFile(path, os.path.splitext(path)[0]), text.encode(), redacted)

    def superseded(self) -> set[int]:
        """The ids that its replaced notes had while they stood."""
        return {self.subject.id(replace(note, replaced=False)) for note in self.notes if note.replaced} - {*self.ids}


class Counts:
    """By id. That of a note which was forgotten on this machine alone is negative, and stays odd."""

    def __init__(self, home: Home) -> None:
        self.home, self._path = home, f"{home.data}/notes.counts"
        self._saved = read(self._path)
        try:
            state = orjson.loads(self._saved)
            self.losses: int = state["losses"]  # how often the whole folder has gone missing
            self._counts: dict[int, int] = dict(state["counts"])
        except (ValueError, KeyError, TypeError):
            self.losses, self._counts = 0, {}
        self.sheets = [Sheet(file, read(file.path)) for file in folder.own_files(home)]
        self._follow()

    def __getitem__(self, note: int) -> int:
        return abs(self._counts.get(note, 0))

    def standing(self) -> dict[int, int]:
        """The key of each note's record, by its id."""
        return {note: key for sheet in self.sheets for note, key in zip(sheet.ids, sheet.keys, strict=True)}

    def removed(self) -> dict[int, int]:
        return {note: count for note, count in self._counts.items() if count % 2 == 0}

    def raise_to(self, counts: Iterable[tuple[int, int]]) -> None:
        """Only once the files agree."""
        self._counts.update((note, count) for note, count in counts if count > self[note])

    def drop(self, notes: Iterable[int], here: bool) -> None:
        """Before some standing notes are erased."""
        self._counts.update((note, -self[note] if here else self[note] + 1) for note in notes)

    def names_in(self, entries: Iterable[audit.Entry], chosen: Holds = bool) -> Iterator[tuple[audit.Entry, set[int]]]:
        """For each chosen text in some entries of the log, the key and the id of the note that it was."""
        sheets = {sheet.file.subject: sheet for sheet in self.sheets}
        for entry in entries:
            for text in filter(chosen, (entry.text, entry.old)):
                sheet = sheets.get(entry.subject) or Sheet.carried(f"{entry.subject}.md", "")
                note = Note(text, (entry.section,), 0, 0)
                yield entry, {sheet.file.key(note), sheet.subject.id(note)}

    def save(self) -> None:
        state = orjson.dumps({"losses": self.losses, "counts": sorted(self._counts.items())})
        if state != self._saved and (self._counts or self.losses):
            durable.write(self._path, state)
            self._saved = state

    def _follow(self) -> None:
        counts, standing = self._counts, self.standing()
        gone = [note for note, count in counts.items() if count > 0 and count % 2 and note not in standing]
        lost = bool(gone) and not os.path.isdir(self.home.notes)  # not removed, so other machines may bring them back
        self.losses += lost
        for note in gone:
            if counts[note] == 1 and lost:
                del counts[note]
            else:
                counts[note] += -1 if lost else 1
        forgotten = set(tombstones.load(self.home)) if standing.keys() - counts.keys() else set()
        for note, key in standing.items():
            if (count := counts.get(note, 2 * (note in forgotten or key in forgotten))) <= 0 or count % 2 == 0:
                counts[note] = 2 - count if count < 0 else count + 1
        earlier = {note for sheet in self.sheets for note in sheet.superseded()}
        if not self._saved:
            earlier.update(self._logged_as_removed())
        counts.update(dict.fromkeys(earlier - counts.keys(), 2))

    def _logged_as_removed(self) -> Iterator[int]:
        subjects = {sheet.file.subject: sheet.subject for sheet in self.sheets}
        for entry in audit.entries(self.home):
            if entry.action == "remove" and entry.subject in subjects:
                yield subjects[entry.subject].id(Note(entry.text, (entry.section,), 0, 0))


def mark(note: int, count: int) -> int:
    """What stands for one lifetime of a note. The first goes by the id."""
    return note if count == 1 else record_key(kinds.NOTE, f"{note} {count}")


def marks_before(note: int, count: int) -> set[int]:
    """Those of its lifetimes that are over."""
    return {mark(note, earlier) for earlier in range(1, count, 2)}


def is_note_path(path: object) -> bool:
    """Whether a name can be that of a file in the folder, and leads nowhere else."""
    if not isinstance(path, str) or not path.lower().endswith(folder.SUFFIXES):
        return False
    try:
        folder.subject_name(os.path.splitext(path)[0])
    except DejaError:
        return False
    return True
