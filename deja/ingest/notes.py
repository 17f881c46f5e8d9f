"""Keep the archive's copy of the Markdown notes equal to the files.

A file is a conversation and a note is a turn. A note keeps its turn for as long as it keeps its words, and no turn is
ever given to a second note: the file's row in `files` outlives it, with the highest turn so far in `records`.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict

from deja.ingest.distil import MAX_LABEL, MAX_SPEECH, clean
from deja.ingest.writer import Writer
from deja.notes import folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Note, plain
from deja.notes.owners import Owner, Owners
from deja.records import kinds
from deja.records.record import Transcript
from deja.store import ids, lock, tombstones, watch
from deja.store.home import Home
from deja.store.keys import conversation_key
from deja.store.log import log
from deja.store.sql import Db
from deja.store.write import conversations, files, places, records
from deja.store.write.conversations import Header
from deja.store.write.records import Row

VERSION = 2  # of the rules that split a file into notes
MAX_FILE = 2 << 20
FILES_AT_ONCE = 200  # in one transaction
# The files, and as many folders, that the hook stats. A change to any other waits for the next sweep.
WATCHED_OWN, WATCHED = 200, 32

_REPLACED = '{"replaced":true}'


def sync(writer: Writer, deadline: float | None = None) -> dict[str, str]:
    """Returns the stamps of the paths that the freshness check has to watch.

    What is left at a `time.monotonic` deadline is passed on to the worker.
    """
    db, home, patterns = writer.db, writer.home, writer.settings["notes.folders"]
    roots = {root: watch.stamp(root) for root in (home.notes, *patterns) if "*" not in root}
    folders: list[tuple[str, os.stat_result]] = []
    statuses = {file: status for file in folder.all_files(home, patterns, folders) if (status := _status(file))}
    known, stored = files.stamps(db, kinds.NOTES), conversations.of_agent(db, kinds.NOTES)
    if statuses or known or stored:
        owners = Owners(db)
        # A project that comes to light can claim a file that has not changed.
        stamps = {
            file: f"{VERSION}:{watch.stamp_of(status)}:{owners.implied(file)}" for file, status in statuses.items()
        }
        _drop_missing(writer, list(statuses), list(known), stored)
        changed = [file for file, stamp in stamps.items() if known.get(file.path) != stamp]
        for start in range(0, len(changed), FILES_AT_ONCE):
            if start and deadline is not None and time.monotonic() > deadline:
                lock.set_dirty(home)
                break
            with writer.transaction():
                for file in changed[start : start + FILES_AT_ONCE]:
                    _read(writer, file, statuses[file], stamps[file], owners)
    paths = [(file.path, status) for file, status in statuses.items()]
    return _most_active(home, folders) | _most_active(home, paths) | roots


def _status(file: NoteFile) -> os.stat_result | None:
    try:
        return os.stat(file.path)
    except OSError:
        return None


def _most_active(home: Home, paths: list[tuple[str, os.stat_result]]) -> dict[str, str]:
    ranked = sorted(paths, key=lambda pair: -pair[1].st_mtime)
    own = [pair for pair in ranked if pair[0].startswith(f"{home.notes}/")]
    others = [pair for pair in ranked if not pair[0].startswith(f"{home.notes}/")]
    return {path: watch.stamp_of(status) for path, status in own[:WATCHED_OWN] + others[:WATCHED]}


def _drop_missing(writer: Writer, present: list[NoteFile], known: list[str], stored: list[Header]) -> None:
    paths, sessions = {file.path for file in present}, {file.session for file in present}
    missing = [path for path in known if path not in paths]
    orphans = [header for header in stored if header.session not in sessions]
    if missing or orphans:
        with writer.transaction():
            files.mark_gone(writer.db, missing)
            for header in orphans:
                _drop(writer, header)


def _drop(writer: Writer, header: Header) -> None:
    conversations.drop(writer.db, header.id)
    writer.index.touch(header.id)
    writer.flush()  # before SQLite can give its number to another


def _read(writer: Writer, file: NoteFile, status: os.stat_result, stamp: str, owners: Owners) -> None:
    db = writer.db
    header, before = conversations.find(db, kinds.NOTES, file.session), files.get(db, file.path)
    read = files.File(file.path, kinds.NOTES, stamp, VERSION, size=status.st_size)
    read.records = max(header.turns if header else 0, before.records if before else 0)
    try:
        if status.st_size > MAX_FILE:
            raise OSError(f"larger than {MAX_FILE >> 20} MB")
        document = file.load()
    except OSError as problem:  # what was read before stays
        read.error = problem.strerror or str(problem)
        log(writer.home, "notes", f"{file.path}: {read.error}")
    else:
        notes = _unforgotten(db, file, file.notes(document))
        place = _place(writer, file, owners.of(file, document.fields)) if notes else None
        read.withheld = bool(notes) and place is None
        if place is not None:
            header = header or conversations.create(db, kinds.NOTES, file.session, place)
            header.title, header.file = clean(file.subject, MAX_LABEL), file.path
            header.place, header.turns = place, read.records
            conversations.rewrite(db, header, _rows(db, header, file, notes, int(min(status.st_mtime, time.time()))))
            writer.index.touch(header.id)
            read.records = header.turns
        elif header:
            _drop(writer, header)
    files.put(db, read)


def _unforgotten(db: Db, file: NoteFile, notes: dict[int, Note]) -> dict[int, Note]:
    """Forgetting erases deja's own notes, but can only bar those in files that it may not change."""
    whole = conversation_key(kinds.NOTES, file.session)
    barred = set() if file.writable else tombstones.among(db, [whole, *notes])
    return {key: note for key, note in notes.items() if barred.isdisjoint((whole, key))}


def _place(writer: Writer, file: NoteFile, owner: Owner | None) -> int | None:
    if not owner:
        return places.everywhere(writer.db)
    if owner.known:  # if it is excluded now, it is hidden like any stored work
        return places.in_project(writer.db, owner.known, owner.path)
    remote = f"https://{owner.remote}" if owner.remote else ""
    return writer.placer.place(owner.path, Transcript(file.session, cwd=owner.path, remote=remote))


def _rows(db: Db, header: Header, file: NoteFile, notes: dict[int, Note], now: int) -> list[Row]:
    """Each note that is still there keeps its turn and time. The header counts the turns that new ones are given."""
    kept = {row.key: row for row in records.of(db, header.id)}
    moved: dict[str, list[Row]] = defaultdict(list)  # to another section, or marked as replaced
    for row in kept.values():
        if row.key not in notes:
            moved[plain(row.text)].append(row)
    rows = []
    for key, note in notes.items():
        row = Row(key, kinds.NOTE, now, "", text=clean(note.text, MAX_SPEECH), place=header.place)
        row.target = clean(" > ".join((file.subject, *note.headings)), MAX_LABEL)
        row.data = _REPLACED if note.replaced else None
        if old := kept.get(key) or (moved[row.text] and moved[row.text].pop(0)):
            row.id, row.time = old.id, old.time
        else:
            header.turns += 1
            row.id = ids.record_id(header.id, min(header.turns, ids.LAST_TURN))
        rows.append(row)
    return rows
