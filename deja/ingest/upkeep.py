"""Bring the store in line with this release and the config, and fold in what the hook has spooled."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time

import orjson

from deja.config import Settings
from deja.ingest import purge
from deja.ingest.archive import Archive
from deja.ingest.distil import clean
from deja.redact import redact
from deja.sources import jsonl
from deja.sources.records import Transcript
from deja.store import backups, repos, versions
from deja.store.home import Home, read, remove
from deja.store.log import MAX_PROMPT, log
from deja.store.reader import HIDDEN
from deja.store.soundness import index_is_whole
from deja.store.writer import CannotWriteError, explained, get_meta, set_meta, transaction

MAX_REPLY = 20_000
MAX_EVENTS = 100_000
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
    if not (rebuild or stale_redaction or _index_is_unfit(db)):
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
            if redaction is not None or db.total_changes > before:  # backups may hold more than the store does
                set_meta(db, purge.SCRUB, 1)
            set_meta(db, "redaction", versions.REDACTION)
        archive.index.clear()
        for (conversation,) in db.execute("SELECT id FROM conversations").fetchall():
            archive.index.touch(conversation)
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


def scrub(archive: Archive, home: Home) -> None:
    """This needs room for a second copy of the store. Without it, new history still has to be taken in."""
    try:
        with explained(home):
            purge.scrub(archive, home)
    except CannotWriteError as error:
        log(home, "scrub", error)


def back_up(archive: Archive, home: Home) -> None:
    """The daily round: cap the events, and take a routine backup."""
    db = archive.db
    if not backups.is_due(home, get_meta(db, "created") or 0):
        return
    try:
        with explained(home):
            oldest = "SELECT id FROM events ORDER BY id DESC LIMIT 1 OFFSET ?"
            db.execute(f"DELETE FROM events WHERE id <= ({oldest})", (MAX_EVENTS,))
            backups.take(home, db)
    except CannotWriteError as error:
        log(home, "backup", error)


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


def fold_spool(archive: Archive, home: Home) -> None:
    """Move spooled events into the store, redacted. Their times are their ids, so a repeat is harmless."""
    taken = f"{home.spool}.taken"
    for _ in range(2):  # what a killed run left behind, then what is new
        if not os.path.exists(taken):
            try:
                os.rename(home.spool, taken)
            except FileNotFoundError:
                return
        with transaction(archive.db):
            for line in read(taken).split(b"\n"):
                with contextlib.suppress(ValueError, TypeError, AttributeError, OverflowError, sqlite3.IntegrityError):
                    _store_event(archive, *jsonl.loads(line))
        remove(taken)


def _store_event(
    archive: Archive,
    nanoseconds: int,
    micros: int,
    via: str,
    agent: str,
    session: str,
    cwd: str,
    prompt: str,
    reply: str,
) -> None:
    project = repos.find_project(archive.db, cwd)
    if archive.projects.excludes(cwd, project) or archive.forgotten(agent, Transcript(session), []) is None:
        return
    texts = (clean(prompt, MAX_PROMPT), redact(reply)[:MAX_REPLY])
    event = (nanoseconds, via, agent, session, cwd, project, *texts, micros)
    archive.db.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", event)


def prune_shown(home: Home) -> None:
    with contextlib.suppress(OSError), os.scandir(home.shown) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - SHOWN_DAYS * 86400:
                os.unlink(entry.path)
