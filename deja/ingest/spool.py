"""Fold the spool into `events`, and give each event its prompt once the transcript has been read."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time

import orjson

from deja.ingest.distil import clean
from deja.ingest.writer import Writer
from deja.records import kinds
from deja.records.record import Transcript
from deja.redact import redact
from deja.sources.formats import jsonl
from deja.store import aliases, disabled, meta
from deja.store.events import NANO
from deja.store.home import Home
from deja.store.log import MAX_PROMPT
from deja.store.outline import MASK, fits, likeness, outline
from deja.store.sql import Db
from deja.store.write import conversations, events, records
from deja.store.write.connection import transaction
from deja.store.write.records import Row
from deja.system.files import append, move, read, remove, replace

MAX_REPLY = 20_000
PATIENCE = 86400  # seconds that an event waits for its transcript
SLACK = 2  # seconds by which an agent may date a prompt before its hook
PROMPTLY = 15  # seconds within which it dates one after its hook
ALIKE = 0.4
CANDIDATES = 200

_DAMAGED = (
    *(ValueError, TypeError, AttributeError, LookupError, OverflowError),
    *(sqlite3.IntegrityError, sqlite3.InterfaceError, sqlite3.ProgrammingError),
)


def fold_spool(writer: Writer) -> None:
    """Move spooled events into the store. Their times are their ids, so a repeat is harmless."""
    home = writer.home
    taken = f"{home.spool}.taken"
    for _ in range(2):  # what a killed run left behind, then what is new
        if not os.path.exists(taken):
            try:
                move(home.spool, taken)
            except FileNotFoundError:
                return
        marks, pointers = disabled.marks(home), []
        with transaction(writer.db):
            for line in read(taken).split(b"\n"):
                with contextlib.suppress(*_DAMAGED):
                    event = jsonl.loads(line)
                    mark = marks.get(disabled.name(*event[3:5]))
                    if not (mark and event[0] > mark.time * NANO) and (bits := _store(writer, *event)):
                        pointers.append(b"\n%d %d" % (event[0], bits))
        if pointers:
            append(_waiting(home), b"".join(pointers))
        remove(taken)


def _store(
    writer: Writer, id: int, micros: int, via: str, agent: str, session: str, cwd: str, asked: str | int, reply: str
) -> int:
    """Returns the outline of the record that has the event's prompt, or 0."""
    project = aliases.find_project(writer.db, cwd)
    if writer.projects.excludes(cwd, project) or writer.forgotten(agent, Transcript(session), []) is None:
        return 0
    prompt = "" if isinstance(asked, int) else clean(asked, MAX_PROMPT)
    events.add(
        writer.db, events.Event(id, via, agent, session, cwd, project, prompt, redact(reply)[:MAX_REPLY], micros)
    )
    if isinstance(asked, int):
        return asked
    return outline(asked) if via == "prompt" else 0  # its record, which was redacted in context, may mask more


def find_prompts(db: Db, home: Home) -> None:
    """Follow the outlines that wait. Call this when all transcripts have been read."""
    if not (lines := read(_waiting(home)).split(b"\n")[1:]):
        return
    left = []
    with transaction(db):
        for line in lines:
            with contextlib.suppress(*_DAMAGED):
                event, bits = map(int, line.split())
                if not _follow(db, event, bits) and event / NANO > time.time() - PATIENCE:
                    left.append(b"\n" + line)
    if not left:
        remove(_waiting(home))
    elif len(left) < len(lines):
        replace(_waiting(home), b"".join(left))


def _follow(db: Db, id: int, bits: int) -> bool:
    (event,) = events.between(db, id, id)
    text = (_error if event.via in ("failure", "result") else _prompt)(db, event, id // NANO, bits)
    if text and text != event.prompt and (not event.prompt or MASK in text):
        events.set_prompt(db, id, text[:MAX_PROMPT])
        if event.prompt:
            meta.put(db, meta.SCRUB, 1)
    return bool(text)


def _prompt(db: Db, event: events.Event, moment: int, bits: int) -> str:
    said = _nearest(db, kinds.USER, event, moment)
    recent = events.between(db, (moment - PROMPTLY) * NANO, (moment + 1) * NANO)
    taken = {each.prompt for each in recent if each.session == event.session}
    later = [row for row in said if row.time >= moment - SLACK and (row.text not in taken or fits(bits, row.text))]
    best = max((row.text for row in later), key=lambda text: likeness(bits, text), default="")
    if likeness(bits, best) >= ALIKE:
        return best
    masked = (row.text for row in later if row.time <= moment + PROMPTLY and MASK in row.text)  # perhaps past knowing
    return next(masked, "") or next((row.text for row in said if fits(bits, row.text)), "")


def _error(db: Db, event: events.Event, moment: int, bits: int) -> str:
    runs = _nearest(db, kinds.RUN, event, moment)
    runs.sort(key=lambda run: run.time > moment + SLACK)  # a command is dated by its start
    return next((run.detail for run in runs if likeness(bits, run.text) > 2 * ALIKE or fits(bits, run.text)), "")


def _nearest(db: Db, kind: str, event: events.Event, moment: int) -> list[Row]:
    """The records of one kind around a moment, in an event's conversation and its subagents."""
    family = conversations.with_subagents(db, event.agent, event.session)
    found = [row for header in family for row in records.nearest(db, header.id, kind, moment, CANDIDATES)]
    return sorted(found, key=lambda row: abs(row.time - moment))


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
