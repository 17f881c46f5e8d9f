"""Bring the store in line with this release and the config, and fold in what the hook has spooled."""

from __future__ import annotations

import contextlib
import os
import time

import orjson

from deja.config import Settings
from deja.ingest.archive import Archive
from deja.ingest.distil import clean
from deja.redact import redact
from deja.sources import jsonl
from deja.store import repos, versions
from deja.store.home import Home, read, remove
from deja.store.log import MAX_PROMPT
from deja.store.writer import get_meta, set_meta, transaction

MAX_REPLY = 20_000
SHOWN_DAYS = 45  # by then the agent has deleted the conversation, so it cannot be resumed

_TEXT_COLUMNS = {"records": ("text", "target", "detail"), "conversations": ("title",), "events": ("prompt", "reply")}


def upgrade(archive: Archive, rebuild: bool) -> None:
    """Rerun redaction and derivation on the archive if their rules have changed, in one transaction."""
    db = archive.db
    redaction, derivation = get_meta(db, "redaction"), get_meta(db, "derivation")
    stale_redaction = (redaction or 0) < versions.REDACTION
    if not (rebuild or stale_redaction or derivation != versions.DERIVATION):
        return
    db.execute("PRAGMA secure_delete = ON")
    with transaction(db):
        if stale_redaction:
            db.create_function("redact", 1, redact, deterministic=True)
            for table, columns in _TEXT_COLUMNS.items():
                for column in columns:
                    db.execute(f"UPDATE {table} SET {column} = redact({column}) WHERE {column} != redact({column})")
            set_meta(db, "redaction", versions.REDACTION)
        archive.index.clear()
        for (conversation,) in db.execute("SELECT id FROM conversations").fetchall():
            archive.index.touch(conversation)
        archive.flush()
        archive.index.optimise()
        set_meta(db, "derivation", versions.DERIVATION)
        if rebuild:
            db.execute("UPDATE files SET stamp = '', cursor = '{}'")
    db.execute("PRAGMA secure_delete = OFF")


def compile_settings(archive: Archive, settings: Settings, stamp: str) -> None:
    """Store the config where the hook can read it, with the stamp of the file that it came from."""
    db, compiled = archive.db, orjson.dumps(settings).decode()
    if (get_meta(db, "settings"), get_meta(db, "config_stamp")) == (compiled, stamp):
        return
    with transaction(db):
        set_meta(db, "settings", compiled)
        set_meta(db, "config_stamp", stamp)
        archive.projects.apply_settings()
        db.execute("UPDATE files SET stamp = '', cursor = '{}' WHERE withheld")  # they may no longer be excluded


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
                with contextlib.suppress(ValueError, TypeError):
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
    event = (
        nanoseconds,
        via,
        agent,
        session,
        cwd,
        project,
        clean(prompt, MAX_PROMPT),
        redact(reply)[:MAX_REPLY],
        micros,
    )
    archive.db.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", event)


def prune_shown(home: Home) -> None:
    with contextlib.suppress(OSError), os.scandir(home.shown) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - SHOWN_DAYS * 86400:
                os.unlink(entry.path)
