"""Everything that can be done to a transcript without the store, and so in another process."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from deja.index.derive.passages import Passage, derive
from deja.index.derive.verdicts import Turn
from deja.ingest.distil import MAX_LABEL, clean, distil
from deja.records import kinds
from deja.records.record import Json, Record, Transcript
from deja.sources import all_sources
from deja.store import ids
from deja.store.keys import record_key, record_keys

# key, kind, time, cwd, tool, text, target, detail, outcome, size, data: plain tuples cross between processes fastest
Row = tuple[int, str, int, str, str, str, str, str, int | None, int, Any]

_FOLLOWS = "follows_key"  # kept in a cursor, beside what the source put there


@dataclass
class Prepared:
    """One conversation's new records, redacted and ready for the archive."""

    agent: str
    transcript: Transcript  # without its records
    rows: list[Row]
    file: str = ""
    modified: int = 0  # the time of records that have none
    passages: list[Passage] | None = None  # what the rows derive, if they are all that the conversation holds
    former: dict[int, int] = field(default_factory=dict)  # by key: that under which a record may be stored
    whole: bool = False  # the rows begin at the start of the file
    more: bool = False  # they stop before its end
    follows: int | None = None  # the key of the record before them, where a big file is read in parts


@dataclass
class Reading:
    """What came of reading one file on from its cursor."""

    conversations: list[Prepared] = field(default_factory=list)
    cursor: Json = field(default_factory=dict)
    more: bool = False
    restarted: bool = False
    skipped: int = 0
    position: int = 0
    error: str = ""


def read_file(agent: str, path: str, cursor: Json) -> Reading:
    """Never raises: one bad file must not stop the others."""
    try:
        follows = cursor.get(_FOLLOWS)
        batch = all_sources()[agent].read(path, {name: value for name, value in cursor.items() if name != _FOLLOWS})
        reading = Reading([], batch.cursor, batch.more, batch.restarted, batch.skipped, batch.position)
        modified = int(os.stat(path).st_mtime)
        for transcript in batch.transcripts:
            prepared, malformed = prepare(agent, transcript, modified, whole=batch.restarted)
            prepared.file, prepared.more = path, batch.more
            reading.conversations.append(prepared)
            reading.skipped += malformed
        if len(reading.conversations) == 1:
            prepared.follows = None if batch.restarted else follows
            keys = (row[0] for row in reversed(prepared.rows) if row[1] not in (kinds.USAGE, *kinds.NEVER_STORED))
            if batch.more:
                reading.cursor = batch.cursor | {_FOLLOWS: next(keys, prepared.follows)}
    except Exception as error:
        return failure(error)
    return reading


def failure(error: Exception) -> Reading:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else f"{type(error).__name__}: {error}"
    return Reading(error=clean(reason, MAX_LABEL))


def prepare(agent: str, transcript: Transcript, modified: int, whole: bool = False) -> tuple[Prepared, int]:
    """Distil a transcript, and count its malformed records. If it is `whole` so far, derive its passages too."""
    records, malformed = distil(transcript.records)
    transcript.records = []
    for name in ("title", "branch", "parent", "cwd", "checkout"):
        value = getattr(transcript, name)
        setattr(
            transcript,
            name,
            clean(value, 4096 if name in ("cwd", "checkout") else MAX_LABEL) if isinstance(value, str) else "",
        )
    transcript.cwd = transcript.cwd or next((record.cwd for record in records if record.cwd), "")
    for undo in (record for record in records if record.kind == kinds.UNDO):
        given = {"first": undo.target, "after": undo.detail}
        undo.data = {name: record_key(agent, id) for name, id in given.items() if id}
    rows = [
        (key, r.kind, r.time, r.cwd, r.tool, r.text, r.target, r.detail, r.outcome, r.size, data)
        for key, r in zip(record_keys(agent, [r.id for r in records]), records, strict=True)
        for data in [None if r.data is None else orjson.dumps(r.data).decode()]
    ]
    former = {row[0]: record_key(agent, r.former) for row, r in zip(rows, records, strict=True) if r.former}
    prepared = Prepared(agent, transcript, rows, modified=modified, former=former, whole=whole)
    if whole and all(record.time and record.kind not in kinds.NEVER_STORED for record in records):
        with suppress(Exception):  # the records matter more; the search index tries again, and reports it
            prepared.passages = derive(_turns(records), range(ids.LAST_TURN + 1))
    return prepared, malformed


def next_slot(kind: str, turn: int, position: int) -> tuple[int, int]:
    """Where a record goes that follows the one at a turn and position."""
    if (kind in kinds.OPENS_TURN or position == ids.LAST_POSITION) and turn < ids.LAST_TURN:
        return turn + 1, 0
    return turn, position + 1


def _turns(records: list[Record]) -> dict[int, Turn]:
    turns: dict[int, Turn] = defaultdict(list)
    turn, position = 0, -1
    for record in records:
        turn, position = next_slot(record.kind, turn, position)
        if record.kind != kinds.USAGE:
            turns[turn].append((position, record))
    return turns
