"""Bring the files of notes in line with another machine's, by the rules of `note_counts`."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count as numbers_from

from deja.archive.note_counts import NAME_FIELD, Counts, Sheet, Subject
from deja.notes import archiving, audit, folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Document, Note, folded
from deja.records.record import Json
from deja.store import tombstones
from deja.system.files import read

VIA = "sync"  # in the log


class Arriving:
    """Another machine's files, and what it has removed."""

    def __init__(self, entries: list[Json], removed: dict[int, int], their_tombstones: set[int]) -> None:
        self.sheets: list[tuple[Sheet, Json]] = []
        self.counts: dict[int, int] = {}  # of the notes that stand there
        self.removed = dict(removed)
        for entry in entries:
            sent, safe = Sheet.carried(entry["path"], entry["text"]), Sheet.carried(entry["path"], entry["text"], False)
            stated = {tombstones.parsed(note): count for note, count in entry["counts"] or ()}
            for note, key in zip(sent.ids, sent.keys, strict=True):
                # An earlier release kept no counts. There, a note with a tombstone has been written again.
                count = stated.get(note, 3 if entry["counts"] is None and key in their_tombstones else 1)
                self.counts[note] = max(count, self.counts.get(note, 0))
            for note in set(sent.ids) - set(safe.ids):  # newer rules have masked more, which takes its place there too
                self.removed[note] = max(self.counts[note] + 1, self.removed.get(note, 0))
            for note in safe.ids:
                self.counts.setdefault(note, 1)
            for note in safe.superseded():
                self.removed.setdefault(note, 2)
            self.sheets.append((safe, entry))
        self.counts = {note: count for note, count in self.counts.items() if count > self.removed.get(note, 0)}

    def doomed(self, counts: Counts, keys: set[int]) -> set[int]:
        """The notes here that have been removed there, or that some new tombstones name and nobody has saved since."""
        return {
            note
            for note, key in counts.standing().items()
            if self.removed.get(note, 0) > max(counts[note], self.counts.get(note, 0))
            or (max(counts[note], self.counts.get(note, 0)) == 1 and (note in keys or key in keys))
        }

    def losses(self, counts: Counts, doomed: set[int]) -> set[int]:
        """Those of them whose words would be nowhere afterwards, unlike a note's that was moved, pinned or replaced."""
        ours = [pair for sheet in counts.sheets for pair in zip(sheet.ids, sheet.notes, strict=True)]
        staying = {_words(note) for id, note in ours if id not in doomed}
        staying.update(_words(note) for id, note in self.news(counts))
        return {id for id, note in ours if id in doomed and _words(note) not in staying}

    def news(self, counts: Counts) -> Iterator[tuple[int, Note]]:
        standing = counts.standing()
        for sheet, _ in self.sheets:
            for id, note in zip(sheet.ids, sheet.notes, strict=True):
                if id not in standing and self.counts.get(id, 0) > counts[id]:
                    yield id, note


class NoteMerge:
    """The caller holds `folder.locked`. Files are written before the counts, so an interruption loses nothing."""

    def __init__(self, counts: Counts, arriving: Arriving, forgotten: set[int], dry_run: bool = False) -> None:
        self.home, self.counts, self.arriving = counts.home, counts, arriving
        self.forgotten, self.dry_run = forgotten, dry_run
        self.added = 0
        self.files: list[tuple[NoteFile, Json]] = []  # where each of their files has gone
        self._sheets: dict[Subject, list[Sheet]] = defaultdict(list)
        for sheet in counts.sheets:
            self._sheets[sheet.subject].append(sheet)
        self._standing = set(counts.standing())

    def run(self, doomed: set[int], restoring: bool = False) -> None:
        """With `restoring`, the files are this machine's own of earlier, and one that has vanished comes back."""
        wanted = {id for id, _ in self.arriving.news(self.counts)}
        if restoring:
            logged = {entry.text for entry in audit.entries(self.home) if entry.action == "remove"}
            for sheet in (sheet for sheet, _ in self.arriving.sheets if sheet.subject not in self._sheets):
                named = zip(sheet.ids, sheet.keys, sheet.notes, strict=True)
                wanted.update(
                    id for id, key, note in named if note.text not in logged and self.forgotten.isdisjoint((id, key))
                )
        if not self.dry_run:
            for sheet in [sheet for sheet in self.counts.sheets if not doomed.isdisjoint(sheet.ids)]:
                self._remove(sheet, doomed, wanted)
        for sheet, entry in self.arriving.sheets:
            if file := self._add(sheet, wanted):
                self.files.append((file, entry))
        if not self.dry_run:
            self.counts.raise_to(pair for pair in self.arriving.counts.items() if pair[0] in self._standing)
            self.counts.raise_to(pair for pair in self.arriving.removed.items() if pair[0] not in self._standing)
            self.counts.save()

    def _remove(self, sheet: Sheet, doomed: set[int], wanted: set[int]) -> None:
        """A note that was replaced there is marked where it stands. The log keeps the words of any other."""
        document, gone, marked = sheet.document, [], []
        for id, written, note in zip(sheet.ids, document.notes, sheet.notes, strict=True):
            if id not in doomed:
                continue
            if not note.replaced and sheet.subject.id(replace(note, replaced=True)) in wanted:
                marked.append(written)
            else:
                audit.record(self.home, VIA, "remove", sheet.file, note)
                gone.append(written)
        edits = {line: list[str]() for line in archiving.cut_out(document, gone)}
        for written in marked:
            alone = Document("".join(document.lines[written.start : written.end]).encode(errors="surrogateescape"))
            if len(alone.notes) == 1:
                alone.mark_replaced(alone.notes[0], time.strftime("%Y-%m-%d"))
            edits |= {line: [] for line in range(written.start, written.end)}
            edits[written.start] = alone.lines if len(alone.notes) == 1 else []
        document.lines = [new for number, line in enumerate(document.lines) for new in edits.get(number, [line])]
        self._sheets[sheet.subject].remove(sheet)
        self._standing -= doomed.intersection(sheet.ids)
        after = Sheet(sheet.file, document.encode())
        if archiving.is_bare(after.document):
            os.unlink(sheet.file.path)
        else:
            self._write(after)

    def _add(self, theirs: Sheet, wanted: set[int]) -> NoteFile | None:
        news: dict[int, Note] = {}
        for id, key, note in zip(theirs.ids, theirs.keys, theirs.notes, strict=True):
            barred = self.arriving.counts.get(id, 1) == 1 and not self.forgotten.isdisjoint((id, key))
            if id in wanted and id not in self._standing and not barred:
                news[id] = note
        ours = next(iter(self._sheets.get(theirs.subject, ())), None)
        self.added += len(news)
        if not news or self.dry_run:
            return ours.file if ours else None
        if ours:
            self._sheets[theirs.subject].remove(ours)
            after = Sheet(ours.file, _extended(ours, theirs, news))
        else:
            after = self._begun(theirs, news)
        self._write(after)
        return after.file

    def _begun(self, theirs: Sheet, news: dict[int, Note]) -> Sheet:
        """Their file as it is, under another name if another project's has its own here."""
        subject, (stem, suffix) = theirs.subject, os.path.splitext(theirs.subject.name)
        names = (stem if number == 1 else f"{stem}-{number}" for number in numbers_from(1))
        free = next(name for name in names if not os.path.lexists(f"{self.home.notes}/{name}{suffix}"))
        file, document = folder.own_file(self.home, free, suffix), subject.parse(theirs.text.encode())
        left_out = [note for note in document.notes if subject.id(note) not in news]
        document = subject.parse(archiving.without(document, left_out))
        if Subject.of(file.session, document.fields) != subject:
            document.add_fields([f"{NAME_FIELD}: {subject.name}"])
            if NAME_FIELD not in document.fields:
                document.lines[:0] = ["---\n", f"{NAME_FIELD}: {subject.name}\n", "---\n", "\n"]
        return Sheet(file, document.encode())

    def _write(self, sheet: Sheet) -> None:
        data = sheet.document.encode()
        if data != read(sheet.file.path):
            folder.write(sheet.file.path, data)
        self._sheets[sheet.subject].insert(0, sheet)
        self._standing.update(sheet.ids)


def _extended(ours: Sheet, theirs: Sheet, news: dict[int, Note]) -> bytes:
    """Our file with some of their notes, each after the one that it follows there, or else last in its section."""
    document, ends = ours.document, _section_ends(ours.document)
    newline = "\r\n" if document.lines and document.lines[0].endswith("\r\n") else "\n"
    after = {id: note.end for id, note in zip(ours.ids, document.notes, strict=True)}
    inserts: dict[int, list[str]] = defaultdict(list)
    new_sections: dict[tuple[str, ...], list[str]] = defaultdict(list)
    previous: dict[str, int] = {}
    for id, note in dict(zip(theirs.ids, theirs.notes, strict=True)).items():
        section = folded(note.section)
        if id in after:
            previous[section] = after[id]
        elif id in news:
            first, *rest = ("(replaced) " * note.replaced + note.text).split("\n")
            item = ["", f"- {first}", *(f"  {line}" if line.strip() else "" for line in rest)]
            if section in ends:
                inserts[previous.get(section, ends[section])] += item
            else:
                new_sections[note.headings] += item
    lines = document.lines
    top = 1 if any(heading.level == 1 and heading.path for heading in document.headings) else 2
    for headings, items in new_sections.items():
        titles = [line for depth, name in enumerate(headings) for line in ("", f"{'#' * min(top + depth, 6)} {name}")]
        inserts[len(lines)] += titles + items
    if len(lines) in inserts and lines and not lines[-1].endswith(("\n", "\r")):
        lines[-1] += newline
    document.lines = []
    for number, line in enumerate([*lines, ""]):
        added = inserts.get(number, [])
        document.lines += [f"{new}{newline}" for new in added + [""] * bool(added and line.strip())] + [line]
    return document.encode()


def _section_ends(document: Document) -> dict[str, int]:
    """The line after each section's own text."""
    titled = [heading for heading in document.headings if heading.path]
    ends = {}
    starts = [*(heading.line for heading in titled), len(document.lines)]
    for path, end in zip([(), *(heading.path for heading in titled)], starts, strict=True):
        while end and not document.lines[end - 1].strip():
            end -= 1
        ends[folded(" > ".join(path))] = end
    return ends


def _words(note: Note) -> str:
    return " ".join(note.text.split())
