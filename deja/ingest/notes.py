"""Keep the archive's copy of the Markdown notes equal to the files.

A file is a conversation and a note is a turn. A note keeps its turn for as long as it keeps its words, and no turn is
ever given to a second note: the file's row in `files` outlives it, with the highest turn so far in `records`.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict
from typing import Any

from deja.ingest.archive import Archive
from deja.ingest.distil import MAX_LABEL, MAX_SPEECH, clean
from deja.notes import folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Note, plain
from deja.notes.owners import Owner, Owners
from deja.records import kinds
from deja.records.record import Transcript
from deja.store import ids, lock, watch
from deja.store.home import Home
from deja.store.keys import conversation_key
from deja.store.log import log
from deja.store.writer import transaction

VERSION = 2  # of the rules that split a file into notes
MAX_FILE = 2 << 20
FILES_AT_ONCE = 200  # in one transaction
# The files, and as many folders, that the hook stats. A change to any other waits for the next sweep.
WATCHED_OWN, WATCHED = 200, 32
EVERYWHERE = "*"  # the place of notes that belong to no project
GONE = "-"  # the stamp of a file that is no more

_REPLACED = '{"replaced":true}'


def sync(archive: Archive, home: Home, deadline: float | None = None) -> dict[str, str]:
    """Returns the stamps of the paths that the freshness check has to watch.

    What is left at a `time.monotonic` deadline is passed on to the worker.
    """
    db, patterns = archive.db, archive.projects.settings["notes.folders"]
    roots = {root: watch.stamp(root) for root in (home.notes, *patterns) if "*" not in root}
    folders: list[tuple[str, os.stat_result]] = []
    statuses = {file: status for file in folder.all_files(home, patterns, folders) if (status := _status(file))}
    known = dict(db.execute("SELECT path, stamp FROM files WHERE agent = ? AND stamp != ?", (kinds.NOTES, GONE)))
    sql = "SELECT session, id FROM conversations WHERE agent = ?"
    stored = db.execute(sql, (kinds.NOTES,)).fetchall()
    if statuses or known or stored:
        owners = Owners(db)
        # A project that comes to light can claim a file that has not changed.
        stamps = {
            file: f"{VERSION}:{watch.stamp_of(status)}:{owners.implied(file)}" for file, status in statuses.items()
        }
        _drop_missing(archive, list(statuses), list(known), stored)
        changed = [file for file, stamp in stamps.items() if known.get(file.path) != stamp]
        for start in range(0, len(changed), FILES_AT_ONCE):
            if start and deadline is not None and time.monotonic() > deadline:
                lock.set_dirty(home)
                break
            with transaction(db):
                for file in changed[start : start + FILES_AT_ONCE]:
                    _read(archive, home, file, statuses[file], stamps[file], owners)
                archive.flush()
    files = [(file.path, status) for file, status in statuses.items()]
    return _most_active(home, folders) | _most_active(home, files) | roots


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


def _drop_missing(archive: Archive, files: list[NoteFile], known: list[str], stored: list[Any]) -> None:
    paths, sessions = {file.path for file in files}, {file.session for file in files}
    missing = [(GONE, path) for path in known if path not in paths]
    orphans = [conversation for session, conversation in stored if session not in sessions]
    if missing or orphans:
        with transaction(archive.db):
            archive.db.executemany("UPDATE files SET stamp = ?, size = 0, error = '' WHERE path = ?", missing)
            for conversation in orphans:
                _drop(archive, conversation)


def _drop(archive: Archive, conversation: int) -> None:
    archive.db.execute("DELETE FROM records WHERE id BETWEEN ? AND ?", ids.record_range(conversation))
    archive.db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))
    archive.index.touch(conversation)
    archive.flush()  # before SQLite can give its number to another


def _read(archive: Archive, home: Home, file: NoteFile, status: os.stat_result, stamp: str, owners: Owners) -> None:
    db = archive.db
    row = db.execute("SELECT id, turns FROM conversations WHERE session = ? AND agent = ?", (file.session, kinds.NOTES))
    conversation, last = row.fetchone() or (None, 0)
    last = max(last, db.execute("SELECT max(records) FROM files WHERE path = ?", (file.path,)).fetchone()[0] or 0)
    error, withheld = "", False
    try:
        if status.st_size > MAX_FILE:
            raise OSError(f"larger than {MAX_FILE >> 20} MB")
        document = file.load()
    except OSError as problem:  # what was read before stays
        error = problem.strerror or str(problem)
        log(home, "notes", f"{file.path}: {error}")
    else:
        notes = _unforgotten(archive, file, file.notes(document))
        place = _place(archive, file, owners.of(file, document.fields)) if notes else None
        withheld = bool(notes) and place is None
        if place is not None:
            moment = int(min(status.st_mtime, time.time()))
            last = _store(archive, file, notes, conversation, place, moment, last)
        elif conversation is not None:
            _drop(archive, conversation)
    db.execute(
        "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, '{}', ?, ?, 0, ?, ?, 0, 0)",
        (file.path, kinds.NOTES, stamp, VERSION, status.st_size, last, withheld, error),
    )


def _unforgotten(archive: Archive, file: NoteFile, notes: dict[int, Note]) -> dict[int, Note]:
    """Forgetting erases deja's own notes, but can only bar those in files that it may not change."""

    def barred(key: int) -> bool:
        return not file.writable and bool(
            archive.db.execute("SELECT 1 FROM tombstones WHERE key = ?", (key,)).fetchone()
        )

    if barred(conversation_key(kinds.NOTES, file.session)):
        return {}
    return {key: note for key, note in notes.items() if not barred(key)}


def _place(archive: Archive, file: NoteFile, owner: Owner | None) -> int | None:
    if owner and owner.known:  # if it is excluded now, it is hidden like any stored work
        return archive.projects.place_in(owner.known, owner.path)
    if owner:
        remote = f"https://{owner.remote}" if owner.remote else ""
        return archive.placer.place(owner.path, Transcript(file.session, cwd=owner.path, remote=remote))
    archive.db.execute("INSERT OR IGNORE INTO places (path, project) VALUES (?, ?)", (EVERYWHERE, ids.EVERYWHERE))
    return int(archive.db.execute("SELECT id FROM places WHERE path = ?", (EVERYWHERE,)).fetchone()[0])


def _store(
    archive: Archive, file: NoteFile, notes: dict[int, Note], conversation: int | None, place: int, now: int, last: int
) -> int:
    """Rewrite a file's records, keeping the turn and time of each note that is still there. Returns the last turn."""
    db = archive.db
    if conversation is None:
        sql = "INSERT INTO conversations (short, agent, session, place, started, ended) VALUES (?, ?, ?, ?, 0, 0)"
        conversation = db.execute(sql, (file.short, kinds.NOTES, file.session, place)).lastrowid or 0
    span = ids.record_range(conversation)
    kept: dict[int, tuple[int, int]] = {}
    moved: dict[str, list[tuple[int, int]]] = defaultdict(list)  # to another section, or marked as replaced
    for record, key, moment, text in db.execute(
        "SELECT id, key, time, text FROM records WHERE id BETWEEN ? AND ?", span
    ):
        if key in notes:
            kept[key] = (record, moment)
        else:
            moved[plain(text)].append((record, moment))
    rows = []
    for key, note in notes.items():
        text = clean(note.text, MAX_SPEECH)
        if key not in kept and moved[text]:
            kept[key] = moved[text].pop(0)
        elif key not in kept:
            last += 1
            kept[key] = (ids.record_id(conversation, min(last, ids.LAST_TURN)), now)
        target = clean(" > ".join((file.subject, *note.headings)), MAX_LABEL)
        rows.append((*kept[key], key, kinds.NOTE, place, text, target, _REPLACED if note.replaced else None))
    db.execute("DELETE FROM records WHERE id BETWEEN ? AND ?", span)
    columns = "id, time, key, kind, place, text, target, data, tool, detail, size"
    db.executemany(f"INSERT OR REPLACE INTO records ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, '', '', 0)", rows)
    times = [row[1] for row in rows]
    db.execute(
        "UPDATE conversations SET (title, file, place, started, ended, turns) = (?, ?, ?, ?, ?, ?) WHERE id = ?",
        (clean(file.subject, MAX_LABEL), file.path, place, min(times), max(times), last, conversation),
    )
    archive.index.touch(conversation)
    return last
