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
from deja.store.write import undo
from deja.store.write.merge import next_slot
from deja.store.write.records import Row
from deja.store.write.reread import Part

# The first fields of a `Row`: plain tuples cross between processes fastest.
Fields = tuple[int, str, int, str, str, str, str, str, int | None, int, Any]

_BOOKKEEPING = (kinds.USAGE, kinds.CONTEXT, *kinds.NEVER_STORED)
_FOLLOWS = "follows_key"  # kept in a cursor, beside what the source put there


@dataclass
class Prepared:
    """One conversation's new records, redacted and ready for the archive."""

    agent: str
    transcript: Transcript  # without its records
    rows: list[Fields]
    part: Part
    file: str = ""
    modified: int = 0  # the time of records that have none
    passages: list[Passage] | None = None  # what the rows derive, if they are all that the conversation holds


@dataclass
class Reading:
    """What came of reading one file on from its cursor."""

    conversations: list[Prepared] = field(default_factory=list)
    cursor: Json = field(default_factory=dict)
    more: bool = False
    restarted: bool = False
    records: int = 0  # without bookkeeping
    skipped: int = 0
    position: int = 0
    error: str = ""


def read_file(agent: str, path: str, cursor: Json) -> Reading:
    """Never raises: one bad file must not stop the others."""
    try:
        follows = cursor.get(_FOLLOWS)
        batch = all_sources()[agent].read(path, {name: value for name, value in cursor.items() if name != _FOLLOWS})
        reading = Reading([], batch.cursor, batch.more, batch.restarted, 0, batch.skipped, batch.position)
        modified = int(os.stat(path).st_mtime)
        for transcript in batch.transcripts:
            # An empty id would be taken for the parent of all that have none, and no export of it could be imported.
            transcript.session = transcript.session or os.path.basename(path)
            prepared, malformed = prepare(agent, transcript, modified, whole=batch.restarted)
            prepared.file, prepared.part.more = path, batch.more
            reading.conversations.append(prepared)
            reading.records += len([row for row in prepared.rows if row[1] not in _BOOKKEEPING])
            reading.skipped += malformed
        if len(reading.conversations) == 1:
            prepared.part.follows = None if batch.restarted else follows
            keys = (row[0] for row in reversed(prepared.rows) if row[1] not in (kinds.USAGE, *kinds.NEVER_STORED))
            if batch.more:
                reading.cursor = batch.cursor | {_FOLLOWS: next(keys, prepared.part.follows)}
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
        value, limit = getattr(transcript, name), 4096 if name in ("cwd", "checkout") else MAX_LABEL
        setattr(transcript, name, clean(value, limit) if isinstance(value, str) else "")
    transcript.cwd = transcript.cwd or next((record.cwd for record in records if record.cwd), "")
    undos = [record for record in records if record.kind == kinds.UNDO]
    for record in undos:
        given = {"first": record.target, "after": record.detail}
        record.data = {name: record_key(agent, id) for name, id in given.items() if id}
    rows = [
        (key, r.kind, r.time, r.cwd, r.tool, r.text, r.target, r.detail, r.outcome, r.size, data)
        for key, r in zip(record_keys(agent, [r.id for r in records]), records, strict=True)
        for data in [None if r.data is None else orjson.dumps(r.data).decode()]
    ]
    former = {row[0]: record_key(agent, r.former) for row, r in zip(rows, records, strict=True) if r.former}
    prepared = Prepared(agent, transcript, rows, Part(whole, former=former), modified=modified)
    if whole and all((record.time and record.kind != kinds.RESULT) or record.kind == kinds.UNDO for record in records):
        with suppress(Exception):  # the records matter more; the search index tries again, and reports it
            prepared.passages = derive(_turns(_undone(records, rows) if undos else records), range(ids.LAST_TURN + 1))
    return prepared, malformed


def _undone(records: list[Record], fields: list[Fields]) -> list[Record]:
    """The records as the store will hold them, once it has carried out their UNDOs."""
    rows = [Row(*each, id=n) for n, each in enumerate(fields)]
    undos = [(row.id, row) for row in rows if row.kind == kinds.UNDO]
    for row in undo.carry_out([row for row in rows if row.kind != kinds.UNDO], undos):
        records[row.id].data = orjson.loads(row.data or "null")
    return [record for record in records if record.kind != kinds.UNDO]


def _turns(records: list[Record]) -> dict[int, Turn]:
    turns: dict[int, Turn] = defaultdict(list)
    turn, position = 0, -1
    for record in records:
        turn, position = next_slot(record.kind, turn, position)
        if record.kind != kinds.USAGE:
            turns[turn].append((position, record))
    return turns
