"""Fold the spool into `events`, and give each event its prompt once the transcript has been read."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time

import orjson

from deja.ingest import purge
from deja.ingest.archive import Archive
from deja.ingest.distil import clean
from deja.records import kinds
from deja.records.record import Transcript
from deja.redact import redact
from deja.sources.formats import jsonl
from deja.store import aliases, disabled, ids
from deja.store.home import Home
from deja.store.log import MAX_PROMPT
from deja.store.outline import MASK, fits, likeness, outline
from deja.store.writer import set_meta, transaction
from deja.system.files import append, read, remove, replace

MAX_REPLY = 20_000
PATIENCE = 86400  # seconds that an event waits for its transcript
SLACK = 2  # seconds by which an agent may date a prompt before its hook
PROMPTLY = 15  # seconds within which it dates one after its hook
ALIKE = 0.4
CANDIDATES = 200

_NANO = 1_000_000_000
_DAMAGED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, sqlite3.IntegrityError)


def fold_spool(archive: Archive, home: Home) -> None:
    """Move spooled events into the store. Their times are their ids, so a repeat is harmless."""
    taken = f"{home.spool}.taken"
    for _ in range(2):  # what a killed run left behind, then what is new
        if not os.path.exists(taken):
            try:
                os.rename(home.spool, taken)
            except FileNotFoundError:
                return
        marks, pointers = disabled.marks(home), []
        with transaction(archive.db):
            for line in read(taken).split(b"\n"):
                with contextlib.suppress(*_DAMAGED):
                    event = jsonl.loads(line)
                    mark = marks.get(disabled.name(*event[3:5]))
                    if not (mark and event[0] > mark.time * _NANO) and (bits := _store(archive, *event)):
                        pointers.append(b"\n%d %d" % (event[0], bits))
        if pointers:
            append(_waiting(home), b"".join(pointers))
        remove(taken)


def _store(
    archive: Archive,
    nanoseconds: int,
    micros: int,
    via: str,
    agent: str,
    session: str,
    cwd: str,
    asked: str | int,
    reply: str,
) -> int:
    """Returns the outline of the record that has the event's prompt, or 0."""
    project = aliases.find_project(archive.db, cwd)
    if archive.projects.excludes(cwd, project) or archive.forgotten(agent, Transcript(session), []) is None:
        return 0
    prompt = "" if isinstance(asked, int) else clean(asked, MAX_PROMPT)
    event = (nanoseconds, via, agent, session, cwd, project, prompt, redact(reply)[:MAX_REPLY], micros)
    archive.db.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", event)
    if isinstance(asked, int):
        return asked
    return outline(asked) if via == "prompt" else 0  # its record, which was redacted in context, may mask more


def find_prompts(db: sqlite3.Connection, home: Home) -> None:
    """Follow the outlines that wait. Call this when all transcripts have been read."""
    if not (lines := read(_waiting(home)).split(b"\n")[1:]):
        return
    left = []
    with transaction(db):
        for line in lines:
            with contextlib.suppress(*_DAMAGED):
                event, bits = map(int, line.split())
                if not _follow(db, event, bits) and event / _NANO > time.time() - PATIENCE:
                    left.append(b"\n" + line)
    if not left:
        remove(_waiting(home))
    elif len(left) < len(lines):
        replace(_waiting(home), b"".join(left))


def _follow(db: sqlite3.Connection, event: int, bits: int) -> bool:
    sql = "SELECT via, agent, session, prompt FROM events WHERE id = ?"
    via, agent, session, known = db.execute(sql, (event,)).fetchone()
    text = (_error if via == "failure" else _prompt)(db, agent, session, event // _NANO, bits)
    if text and text != known and (not known or MASK in text):
        db.execute("UPDATE events SET prompt = ? WHERE id = ?", (text[:MAX_PROMPT], event))
        if known:
            set_meta(db, purge.SCRUB, 1)
    return bool(text)


def _prompt(db: sqlite3.Connection, agent: str, session: str, moment: int, bits: int) -> str:
    said = _nearest(db, kinds.USER, agent, session, moment)
    sql = "SELECT prompt FROM events WHERE id BETWEEN ? AND ? AND session = ?"
    taken = {prompt for (prompt,) in db.execute(sql, ((moment - PROMPTLY) * _NANO, (moment + 1) * _NANO, session))}
    later = [
        (when, text) for when, text, _ in said if when >= moment - SLACK and (text not in taken or fits(bits, text))
    ]
    best = max((text for _, text in later), key=lambda text: likeness(bits, text), default="")
    if likeness(bits, best) >= ALIKE:
        return best
    masked = (text for when, text in later if when <= moment + PROMPTLY and MASK in text)  # perhaps beyond recognition
    return next(masked, "") or next((text for _, text, _ in said if fits(bits, text)), "")


def _error(db: sqlite3.Connection, agent: str, session: str, moment: int, bits: int) -> str:
    runs = _nearest(db, kinds.RUN, agent, session, moment)
    runs.sort(key=lambda run: run[0] > moment + SLACK)  # a command is dated by its start
    return next((error for _, command, error in runs if likeness(bits, command) > 2 * ALIKE or fits(bits, command)), "")


def _nearest(db: sqlite3.Connection, kind: str, agent: str, session: str, moment: int) -> list[tuple[int, str, str]]:
    """The time, text and detail of the records of one kind around a moment, in a conversation and its subagents."""
    sql = "SELECT id FROM conversations WHERE (session = ?1 OR (parent = ?1 AND parent != '')) AND agent = ?2"
    around = """SELECT time, text, detail FROM records WHERE id BETWEEN ? AND ? AND kind = ?
        ORDER BY abs(time - ?), id DESC LIMIT ?"""
    found = [
        row
        for (conversation,) in db.execute(sql, (session, agent)).fetchall()
        for row in db.execute(around, (*ids.record_range(conversation), kind, moment, CANDIDATES))
    ]
    return sorted(found, key=lambda row: abs(row[0] - moment))


def redact_spool(home: Home) -> None:
    """Earlier releases spooled prompts whole, and no worker may be able to take them in. The caller holds the lock."""
    for path in (home.spool, f"{home.spool}.taken"):
        before, lines = read(path), []
        for line in before.split(b"\n"):
            with contextlib.suppress(*_DAMAGED):
                *head, asked, reply = jsonl.loads(line)
                event = [*head, redact(asked) if isinstance(asked, str) else asked, redact(reply)]
                lines.append(line if event[-2:] == [asked, reply] else orjson.dumps(event))
        if (after := b"".join(line + b"\n" for line in lines)) != before:
            replace(path, after)


def _waiting(home: Home) -> str:
    return f"{home.spool}.pending"
