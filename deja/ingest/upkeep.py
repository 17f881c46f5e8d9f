"""Bring the store in line with this release and the config, and with what the hooks have left."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time

import orjson

from deja.config import Settings
from deja.errors import CannotWriteError
from deja.index.soundness import index_is_whole
from deja.ingest import events, purge, regroup, repair
from deja.ingest.archive import Archive
from deja.ingest.screen import ScreenedArchive
from deja.redact import redact
from deja.store import versions
from deja.store.home import Home
from deja.store.log import log
from deja.store.reader import HIDDEN
from deja.store.writer import explained, get_meta, set_meta, transaction

REPAIRED = "repaired"  # in `meta`: set once what the first release stored has been corrected
SHOWN_DAYS = 45  # by then the agent has deleted the conversation, so it cannot be resumed

_TEXT_COLUMNS = {
    "records": ("text", "target", "detail"),
    "conversations": ("title", "branch"),
    "events": ("prompt", "reply"),
    "files": ("error",),
}


def upgrade(archive: Archive, rebuild: bool) -> None:
    """Rerun redaction and derivation on the archive if their rules have changed, in one transaction."""
    db = archive.db
    redaction = get_meta(db, "redaction")
    stale_redaction = (redaction or 0) < versions.REDACTION
    if not (rebuild or stale_redaction or not get_meta(db, REPAIRED) or _index_is_unfit(db)):
        return
    with transaction(db):
        if not get_meta(db, "created"):
            set_meta(db, "created", int(time.time()))
        if stale_redaction:
            before = db.total_changes
            db.create_function("redact", 1, redact, deterministic=True)
            for table, columns in _TEXT_COLUMNS.items():
                for column in columns:
                    db.execute(f"UPDATE {table} SET {column} = redact({column}) WHERE {column} != redact({column})")
            repair.mask_answers(db)
            if redaction is not None or db.total_changes > before:  # backups may hold more than the store does
                set_meta(db, purge.SCRUB, 1)
            set_meta(db, "redaction", versions.REDACTION)
        archive.index.clear()
        if not get_meta(db, REPAIRED):
            repair.repair(db)
            regroup.repair(archive.placer)
            set_meta(db, REPAIRED, 1)
        archive.index.touch_all()
        archive.flush()
        archive.index.optimise()
        set_meta(db, "derivation", versions.DERIVATION)
        if rebuild:
            db.execute("UPDATE files SET stamp = '', cursor = '{}'")


def _index_is_unfit(db: sqlite3.Connection) -> bool:
    """Whether the search tables were derived by other rules, or are broken."""
    if get_meta(db, "derivation") != versions.DERIVATION:
        return True
    try:
        return not index_is_whole(db)
    except sqlite3.DatabaseError:  # if the archive is damaged too, the rebuild says so
        return True


def review_projects(archive: Archive) -> None:
    with transaction(archive.db):
        archive.placer.review()
        archive.flush()


def scrub(archive: Archive, home: Home) -> None:
    """This needs room for a second copy of the store. Without it, new history still has to be taken in."""
    try:
        with explained(home):
            purge.scrub(archive, home)
    except CannotWriteError as error:
        log(home, "scrub", error)


def compile_settings(archive: Archive, settings: Settings, stamp: str) -> None:
    """Store the config where the hook can read it, with the stamp of the file that it came from."""
    db, compiled = archive.db, orjson.dumps(settings).decode()
    before = set(orjson.loads(get_meta(db, HIDDEN) or "[]"))
    unchanged = (get_meta(db, "settings"), get_meta(db, "config_stamp")) == (compiled, stamp)
    if unchanged and before == archive.projects.hidden_places():
        return
    with transaction(db):
        set_meta(db, "settings", compiled)
        set_meta(db, "config_stamp", stamp)
        archive.projects.apply_settings()
        hidden = archive.projects.hidden_places()
        set_meta(db, HIDDEN, orjson.dumps(sorted(hidden)).decode())
        _derive_again(archive, before ^ hidden)
        db.execute("UPDATE files SET stamp = '', cursor = '{}' WHERE withheld")  # they may no longer be excluded


def _derive_again(archive: Archive, places: set[int]) -> None:
    if not places or _index_is_unfit(archive.db):  # `upgrade` is then about to derive everything
        return
    sql = f"SELECT DISTINCT id >> 36 FROM records WHERE place IN ({','.join(map(str, places))})"
    for (conversation,) in archive.db.execute(sql).fetchall():
        archive.index.touch(conversation)
    archive.flush()


def take_in(archive: ScreenedArchive, home: Home) -> None:
    """Before reading: what the hooks have left."""
    events.fold_spool(archive, home)
    archive.withdraw()


def finish(archive: ScreenedArchive, home: Home) -> None:
    """After reading everything."""
    events.find_prompts(archive.db, home)
    archive.withdraw()
    purge.apply_tombstones(archive, home)
    scrub(archive, home)
    prune_shown(home)


def prune_shown(home: Home) -> None:
    with contextlib.suppress(OSError), os.scandir(home.shown) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - SHOWN_DAYS * 86400:
                os.unlink(entry.path)
