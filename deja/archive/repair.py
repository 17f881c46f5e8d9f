"""Build a new store from what is readable of the old one, the fullest backup and the remaining transcripts."""

from __future__ import annotations

import copy
import os
import shutil
import time
from contextlib import closing
from dataclasses import dataclass

from deja.ingest.run import catch_up, holding, opened
from deja.ingest.writer import Writer
from deja.records.record import Transcript
from deja.store import backups, meta, tally, tombstones, versions
from deja.store.folders import portable
from deja.store.home import Home, backups_of
from deja.store.integrity import archive_damage
from deja.store.sql import Db
from deja.store.write import files, places, rebuild, records
from deja.store.write.connection import open_for_writing, transaction
from deja.system.files import make_folder, remove, size_of, sync

SIDE_FILES = ("-wal", "-journal")


@dataclass
class Repair:
    damage: str = ""  # empty if the archive was sound, and only its search tables were rebuilt
    salvaged: int = 0  # records read from the damaged file
    restored: int = 0  # further records from the backup
    backup: str = ""
    set_aside: str = ""


def repair(home: Home) -> Repair:
    """The old store stays where it is until the new one is complete, and is then kept beside it."""
    with holding(home) as held:
        done = Repair(archive_damage(home))
        if done.damage:
            shutil.rmtree(home.repairing, ignore_errors=True)
            try:
                _replace_store(home, held, done)
            finally:
                shutil.rmtree(home.repairing, ignore_errors=True)
        catch_up(home, held, rebuild=not done.damage)
        if done.damage:
            with opened(home) as writer:
                backups.take(home, writer.db)
    return done


def _replace_store(home: Home, held: int, done: Repair) -> None:
    draft = _scratch(home, "new")
    with closing(open_for_writing(draft)) as db, transaction(db):
        suspects = _salvage(home, db)
        done.salvaged = records.count(db)
        done.backup, done.restored, displaced = _restore(home, db)
        strays = rebuild.take_strays(db, suspects) + displaced
        files.rewind(db)
        tombstones.gather(home, db)
        outdated = (meta.get(db, "redaction") or 0) < versions.REDACTION
    with opened(draft, unhurried=False) as writer, transaction(writer.db):  # too soon to learn from it
        for place in rebuild.take_orphaned_places(writer.db):
            path = place.path and portable(os.path.realpath(place.path))
            places.assign(writer.db, place.id, writer.placer.resolve(path, Transcript("")))
            meta.drop(writer.db, "derivation")
    catch_up(draft, held)
    with opened(draft) as writer, writer.transaction():
        for stray in strays:
            _adopt(writer, stray)
        # The backups may be older than the last tombstone, or the redaction rules.
        meta.put(writer.db, meta.SCRUB, int(outdated or os.path.exists(home.forgotten)))
    sync(draft.store)
    done.set_aside = _set_aside(home)
    os.replace(draft.store, home.store)
    os.replace(tally.path(draft), tally.path(home))
    sync(home.data)


def _scratch(home: Home, name: str) -> Home:
    """The same home with a store of its own in the repair's folder."""
    scratch, folder = copy.copy(home), f"{home.repairing}/{name}"
    make_folder(folder)
    scratch.store, scratch.backups, scratch.repairing = f"{folder}/store.db", f"{folder}/backups", f"{folder}/unused"
    scratch.log, scratch.spool = f"{folder}/log", f"{folder}/spool"
    return scratch


def _salvage(home: Home, db: Db) -> set[int]:
    """Copy what can be read. Returns the conversations that border on damage."""
    if size_of(home.store) <= 0:
        return set()
    path = _scratch(home, "damaged").store
    for suffix in ("", *SIDE_FILES):
        if os.path.exists(home.store + suffix):
            shutil.copy(home.store + suffix, path + suffix)
    with closing(open_for_writing(_scratch(home, "model"))) as model:
        return rebuild.salvage(db, path, model)


def _restore(home: Home, db: Db) -> tuple[str, int, list[rebuild.Stray]]:
    """Fill in from the fullest backup. Returns its path, how many records it added, and what has to be adopted."""
    for number, backup in enumerate(backups.fullest_first(backups_of(home))):
        scratch = _scratch(home, f"backup-{number}")
        if backups.unpack(backup, scratch.store):
            with closing(open_for_writing(scratch)) as older:
                return backup, *rebuild.fill_in(db, older)
    return "", 0, []


def _adopt(writer: Writer, stray: rebuild.Stray) -> None:
    if (forgotten := writer.forgotten(stray.agent, stray.transcript, stray.rows)) is None:
        return
    rows = []
    for row in stray.rows:
        held = next(records.by_key(writer.db, [row.key]), None)
        if row.key not in forgotten and not (held and stray.agent == rebuild.UNKNOWN):
            row.place = held.place if held else _place(writer, row.cwd)
            rows.append(row)
    if rows:
        writer.restore(stray.agent, stray.transcript, rows)


def _place(writer: Writer, cwd: str) -> int:
    """Even in an excluded project: what was stored stays stored."""
    known = places.spelled(writer.db, cwd)
    return known.id if known else places.in_project(writer.db, writer.placer.resolve(cwd, Transcript("")), cwd)


def _set_aside(home: Home) -> str:
    """Give the store a second name, so that there is no moment without one, and move its side files along."""
    path = f"{home.store}.damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    while os.path.exists(path):
        path += "+"
    kept = size_of(home.store) > 0
    if kept:
        try:
            os.link(home.store, path)
        except OSError:
            shutil.copy(home.store, path)
    for suffix in SIDE_FILES:
        if size_of(home.store + suffix) > 0:
            os.replace(home.store + suffix, path + suffix)
    for suffix in (*SIDE_FILES, "-shm"):
        remove(home.store + suffix)
    return path if kept else ""
