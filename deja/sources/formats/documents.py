"""The shared reader for agents that rewrite one JSON document for each conversation."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import orjson

from deja.errors import DejaError
from deja.records import kinds
from deja.records.record import Batch, Json, Transcript
from deja.sources.formats import jsonl
from deja.sources.formats.fields import MISSHAPEN
from deja.sources.recorder import last_deed, undoing

MAX_DOCUMENT = 256 << 20  # a document is decoded whole, which takes several times its size in memory


def load_document(path: str) -> Any:
    """Raises for a file caught half written too, which is then read again once its writer has finished."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_DOCUMENT:
            raise DejaError(f"this conversation is one JSON document of over {MAX_DOCUMENT >> 20} MB, too big to read")
        data = file.read()
    try:
        return jsonl.loads(data) if data.strip() else None
    except ValueError as error:
        raise DejaError(f"this file is not whole JSON: {error}") from None


def feed_all(feed: Callable[[Any], None], messages: Iterable[Any]) -> int:
    """Feed each message, and return how many had an unexpected shape."""
    skipped = 0
    for message in messages:
        try:
            feed(message)
        except MISSHAPEN:
            skipped += 1
    return skipped


def changed_part(transcript: Transcript, path: str, cursor: Json, skipped: int, *, restores: bool = False) -> Batch:
    """The `news` in a file that holds one conversation."""
    batch = news(transcript, cursor, skipped, restores=restores)
    batch.position = os.path.getsize(path)
    return batch


def news(transcript: Transcript, cursor: Json, skipped: int, *, restores: bool) -> Batch:
    """A whole conversation without the records that the last read gave, so long as none of those has changed.

    If the agent `restores` a checkpoint by cutting the document, then once its end is gone, what it has lost since its
    last compaction is undone.
    """
    records, known = transcript.records, cursor.get("records", 0)
    checksum = zlib.crc32(orjson.dumps(records[:known]))
    fresh = records[known:]
    if restarted := not known or checksum != cursor.get("checksum"):
        fresh = records
    transcript.records = fresh
    after: Json = {"records": len(records), "checksum": zlib.crc32(orjson.dumps(records)), "skipped": skipped}
    skipped = skipped if restarted else max(0, skipped - cursor["skipped"])
    found = [transcript]
    after["last"] = last_deed(records)
    if restores and cursor.get("last") and all(record.id != cursor["last"] for record in records):
        start = max((n for n, record in enumerate(records) if record.kind == kinds.COMPACTION), default=0)
        deeds = (
            record.id for record in records[start:] if record.kind in (*kinds.OPENS_TURN, kinds.AGENT, *kinds.CALLS)
        )
        found[:0] = [undoing(transcript, first) for first in islice(deeds, 1)]
    return Batch(found, after, restarted=restarted, skipped=skipped)
