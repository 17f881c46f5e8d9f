"""Bring the store in line with this release and the config, and with what the hooks have left."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator

import orjson

from deja import kinds
from deja.config import Settings
from deja.ingest import answers, events, purge
from deja.ingest.archive import Archive
from deja.ingest.screen import ScreenedArchive
from deja.redact import redact
from deja.redact.scan import MASK
from deja.store import backups, ids, versions
from deja.store.home import Home
from deja.store.log import log
from deja.store.reader import HIDDEN
from deja.store.soundness import index_is_whole
from deja.store.writer import CannotWriteError, explained, get_meta, set_meta, transaction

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
            _mask_answers(db)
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


def _mask_answers(db: sqlite3.Connection) -> None:
    """Mask each reply to a request for a secret, and that secret wherever it was quoted without the request."""
    question, last, masked = "", 0, []
    sql = "SELECT id, kind, tool, text, target FROM records WHERE kind IN (?, ?, ?) ORDER BY id"
    for record, kind, tool, text, target in db.execute(sql, (kinds.AGENT, kinds.TOOL, kinds.USER)):
        conversation = ids.locate_record(record)[0]
        question = answers.asked(kind, tool, text, target) or (question if conversation == last else "")
        last = conversation
        if kind == kinds.USER and (safe := answers.mask(question, answers.mask_inline(text, tool))) != text:
            masked.append((record, conversation, text, safe))
    for record, conversation, text, safe in masked:
        db.execute("UPDATE records SET text = ? WHERE id = ?", (safe, record))
        for secret in _masked_parts(text, safe):
            own = "(SELECT session FROM conversations WHERE id = ?3)"
            for change in (
                "conversations SET title = replace(title, ?1, ?2) WHERE id = ?3 AND instr(title, ?1)",
                f"events SET prompt = replace(prompt, ?1, ?2) WHERE instr(prompt, ?1) AND session IN ('', {own})",
                "events SET reply = replace(reply, ?1, ?2) WHERE instr(reply, ?1) AND instr(reply, "
                "(SELECT short FROM conversations WHERE id = ?3))",
            ):
                db.execute(f"UPDATE {change}", (secret, MASK, conversation))


def _masked_parts(text: str, safe: str) -> Iterator[str]:
    head, *pieces = safe.split(MASK)
    position = len(head)
    for n, piece in enumerate(pieces, 1):
        end = len(text) - len(piece) if n == len(pieces) else text.find(piece, position + 1)
        if end > position and text[position:end] != MASK:
            yield text[position:end]
        position = end + len(piece)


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
