"""Delete what the tombstones name, and then every trace of it in deja's files.

Each step leaves a mark until it is done, so the next pass finishes what a killed one began.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Iterable

from deja.errors import CannotWriteError
from deja.ingest import files
from deja.ingest.archive import Archive
from deja.notes import archiving
from deja.records import kinds
from deja.sources import all_sources
from deja.store import aliases, backups, ids, tombstones
from deja.store.home import Home
from deja.store.keys import conversation_key, event_key, labels_key
from deja.store.writer import get_meta, set_meta, transaction
from deja.system.files import remove, size_of
from deja.text.phrases import holds_any

APPLIED = "forgotten_size"  # in `meta`: the length of the tombstone file when it was last applied
SCRUB = "scrub"  # in `meta`: set while removed text may linger in free pages, backups or side files


def begin(home: Home, keys: Iterable[int], erased: Iterable[int] = ()) -> None:
    """Commit to forgetting some keys. `erased` names files of notes and log entries, which get no tombstone."""
    remove(home.watch)  # the next prompt or command then starts a pass
    tombstones.begin(home, keys, erased)


def apply_tombstones(archive: Archive, home: Home) -> int:
    """Make the store and the tombstone file agree, whichever is older. Returns how many records that deleted."""
    db = archive.db
    begun, erased = tombstones.unfinished(home)
    if begun or erased:
        tombstones.add(home, begun)
        archiving.erase(home, {*begun, *erased})
        tombstones.end(home)
    if (get_meta(db, APPLIED) or 0) == max(0, size_of(home.forgotten)):
        return 0
    keys = set(tombstones.load(home))
    only_stored = [key for (key,) in db.execute("SELECT key FROM tombstones") if key not in keys]
    tombstones.add(home, only_stored)
    keys.update(only_stored)
    with transaction(db):
        db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?)", [(key,) for key in sorted(keys)])
        set_meta(db, APPLIED, max(0, size_of(home.forgotten)))
        before = db.total_changes
        deleted = delete(archive, keys - archiving.standing(home))  # such a note was forgotten, then written again
        if db.total_changes > before:
            archive.flush()
            db.execute("UPDATE files SET stamp = '' WHERE agent = ?", (kinds.NOTES,))  # the files are the truth
            set_meta(db, SCRUB, 1)
    archive.reset()
    return deleted


def scrub(archive: Archive, home: Home) -> None:
    """Rewrite or remove each file that may still hold what was deleted or redacted, if anything was."""
    db = archive.db
    if not get_meta(db, SCRUB):
        return
    for path in (home.log, f"{home.log}.1", home.watch, f"{home.watch}.new", home.page):
        remove(path)
    for folder in (home.shown, home.repairing):
        shutil.rmtree(folder, ignore_errors=True)
    archive.index.optimise()
    db.execute("VACUUM")
    backups.renew(home, db)
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise CannotWriteError("another program is reading the store and keeps old text in it; then run `deja index`")
    set_meta(db, SCRUB, 0)


def delete(archive: Archive, keys: set[int]) -> int:
    """Delete all that some keys name, within the caller's transaction. Returns how many records."""
    db = archive.db
    places = _used_places(db)
    sql = "SELECT id FROM records WHERE key = ?"
    doomed = [row for key in keys for row in db.execute(sql, (key,)).fetchall()]
    db.executemany("DELETE FROM records WHERE id = ?", doomed)
    reduced, deleted = {ids.locate_record(record)[0] for (record,) in doomed}, len(doomed)
    gone: dict[str, int] = {}  # the transcripts of conversations that are no more, with their places
    sessions, shorts = set(), []
    sql = "SELECT id, agent, session, parent, short, file, place, title || branch FROM conversations"
    for conversation, agent, session, parent, short, file, place, labels in db.execute(sql).fetchall():
        span = ids.record_range(conversation)
        if conversation_key(agent, session) in keys or conversation_key(agent, parent) in keys:
            deleted += db.execute("DELETE FROM records WHERE id BETWEEN ? AND ?", span).rowcount
            reduced.add(conversation)
        if labels and labels_key(agent, session) in keys:
            db.execute("UPDATE conversations SET title = '', branch = '' WHERE id = ?", (conversation,))
            archive.index.touch(conversation)
        if conversation in reduced:
            archive.index.touch(conversation)
            sessions.add(session)
            shorts.append(short)
            if not _describe_rest(db, conversation):
                gone[file] = place
    # A retrieval's event holds the prompt that was typed and the evidence that was quoted.
    events = [
        (event,)
        for event, agent, session, reply in db.execute("SELECT id, agent, session, reply FROM events")
        if event_key(event) in keys
        or session in sessions
        or conversation_key(agent, session) in keys
        or (reply and holds_any(reply, shorts))
    ]
    db.executemany("DELETE FROM events WHERE id = ?", events)
    _drop_places(archive, places - _used_places(db), gone)
    return deleted


def _describe_rest(db: sqlite3.Connection, conversation: int) -> bool:
    """Describe a conversation by the records that it has left, or delete it. Returns whether it remains."""
    span = ids.record_range(conversation)
    sql = "SELECT place, time FROM records WHERE id BETWEEN ? AND ? AND kind NOT IN (?, ?) ORDER BY id LIMIT 1"
    if first := db.execute(sql, (*span, kinds.USAGE, kinds.CONTEXT)).fetchone():
        db.execute("UPDATE conversations SET place = ?, started = ? WHERE id = ?", (*first, conversation))
        return True
    db.execute("DELETE FROM records WHERE id BETWEEN ? AND ?", span)
    db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))
    db.execute("DELETE FROM forks WHERE ? IN (conversation, origin)", (conversation,))
    return False


def _used_places(db: sqlite3.Connection) -> set[int]:
    return {place for (place,) in db.execute("SELECT place FROM records UNION SELECT place FROM conversations")}


def _drop_places(archive: Archive, places: set[int], gone: dict[str, int]) -> None:
    """Delete places that have lost their last record, and the projects that are left with none."""
    db = archive.db
    owners = {place: archive.projects.project_of(place) for place in places}
    db.executemany("DELETE FROM places WHERE id = ?", [(place,) for place in places])
    used = {archive.projects.project_of(place) for place in _used_places(db)} if places else set()
    emptied = set(owners.values()) - used - {ids.EVERYWHERE}
    for project in emptied:
        for path in aliases.names(db, project, *aliases.PATH_KINDS):
            db.execute("DELETE FROM events WHERE project IS NULL AND instr(cwd || '/', ? || '/') = 1", (path,))
            for source in all_sources().values():  # some keep their history in the checkout
                inside = set(source.roots(os.environ, [path])).difference(source.roots(os.environ, []))
                db.executemany("DELETE FROM roots WHERE path = ?", [(root,) for root in inside])
        for table in ("aliases", "places", "events"):
            db.execute(f"DELETE FROM {table} WHERE project = ?", (project,))
        db.execute("DELETE FROM projects WHERE id = ?", (project,))
    # Agents name a transcript's folder after the project.
    files.seal(db, {os.path.dirname(file) for file, place in gone.items() if file and owners.get(place) in emptied})
