"""The shared reader for databases whose rows change in place: a conversation that has changed is read again whole."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from typing import Any

from deja.records.record import Batch, Json, Transcript
from deja.sources.formats import database
from deja.sources.formats.documents import news
from deja.sources.formats.fields import MISSHAPEN, digest
from deja.sources.recorder import remember
from deja.sources.rewinds import MAX_SESSIONS

Whole = Callable[[sqlite3.Connection, str], tuple[Transcript, int]]  # one conversation, and its misshapen rows


def read_conversations(path: str, cursor: Json, label: str, listing: str, whole: Whole, *, restores: bool) -> Batch:
    """`listing` selects each conversation's id, then values that change with it, oldest first. See `news`."""

    def rows(db: sqlite3.Connection, cursor: Json) -> Batch:
        known, recent = cursor.get("stamps", {}), dict(cursor.get("recent", {}))
        stamps = {f"{session}": digest(repr(rest)) for session, *rest in db.execute(listing)}
        done = {session: stamp for session, stamp in known.items() if session in stamps}
        batch, size = Batch([], {"stamps": done, "recent": recent}), 0
        for session in (session for session, stamp in stamps.items() if known.get(session) != stamp):
            if size >= database.BATCH_BYTES:
                batch.more = True
                break
            done[session] = stamps[session]
            try:
                transcript, skipped = whole(db, session)
            except MISSHAPEN:  # it must not keep the others out, and is tried again when it changes
                batch.skipped += 1
                continue
            size += sum(len(record.text) + len(record.detail) for record in transcript.records)
            part = news(transcript, recent.pop(session, {}), skipped, restores=restores)
            remember(recent, session, part.cursor, MAX_SESSIONS)
            batch.transcripts += part.transcripts
            batch.skipped += part.skipped
        return batch

    return database.read_database(path, cursor, label, rows)


def select(db: sqlite3.Connection, query: str, *values: object) -> list[dict[str, Any]]:
    """Rows by column name, so that a column which a version lacks is merely absent."""
    found = db.execute(query, values)
    names = [column[0] for column in found.description]
    return [dict(zip(names, row, strict=True)) for row in found]
