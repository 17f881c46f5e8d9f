"""Delete what the tombstones name, and then every trace of it in deja's files.

Each step leaves a mark until it is done, so the next pass finishes what a killed one began.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

from deja.ingest.writer import Writer
from deja.notes import archiving
from deja.records import kinds
from deja.sources import all_sources
from deja.store import meta, tombstones
from deja.store.home import Home
from deja.store.write import deletion, files
from deja.store.write.connection import vacuum
from deja.system.files import remove, size_of


def begin(home: Home, keys: Iterable[int], erased: Iterable[int] = ()) -> None:
    """Commit to forgetting some keys. `erased` names files of notes and log entries, which get no tombstone."""
    remove(home.watch)  # the next prompt or command then starts a pass
    tombstones.begin(home, keys, erased)


def apply_tombstones(writer: Writer) -> int:
    """Make the store and the tombstone file agree, whichever is older. Returns how many records that deleted."""
    db, home = writer.db, writer.home
    begun, erased = tombstones.unfinished(home)
    if begun or erased:
        meta.put(db, meta.SCRUB, 1)  # a backup may hold a note that has long left the store
        tombstones.add(home, begun)
        archiving.erase(home, {*begun, *erased})
        tombstones.end(home)
    if (meta.get(db, meta.APPLIED) or 0) == max(0, size_of(home.forgotten)):
        return 0
    keys = tombstones.gather(home, db)
    with writer.transaction():
        tombstones.store(db, keys)
        meta.put(db, meta.APPLIED, max(0, size_of(home.forgotten)))
        before = db.total_changes
        deleted = delete(writer, keys - archiving.standing(home))  # such a note was forgotten, then written again
        if db.total_changes > before:
            files.rewind(db, kinds.NOTES)  # the files are the truth
            meta.put(db, meta.SCRUB, 1)
    writer.reset()
    return deleted


def scrub(writer: Writer) -> None:
    """Rewrite or remove each file that may still hold what was deleted or redacted, if anything was."""
    db, home = writer.db, writer.home
    if not meta.get(db, meta.SCRUB):
        return
    for path in (home.log, f"{home.log}.1", home.watch, f"{home.watch}.new", home.page):
        remove(path)
    for folder in (home.shown, home.repairing):
        shutil.rmtree(folder, ignore_errors=True)
    writer.index.optimise()
    vacuum(home, db)
    meta.put(db, meta.SCRUB, 0)


def delete(writer: Writer, keys: set[int]) -> int:
    """Delete all that some keys name, within the caller's transaction. Returns how many records."""
    deleted = deletion.delete(writer.db, keys)
    for conversation, projects in deleted.changed.items():
        writer.index.touch(conversation)
        writer.index.confine(conversation, projects | writer.projects.changed)
    for source in all_sources().values() if deleted.folders else ():  # some keep their history in the checkout
        inside = set(source.roots(os.environ, deleted.folders)).difference(source.roots(os.environ, []))
        files.drop_roots(writer.db, inside)
    return deleted.records
