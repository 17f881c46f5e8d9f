"""The shared loop for agents that append JSON lines: offsets, rewrites and half-written tails."""

from __future__ import annotations

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import BinaryIO

from deja.records.record import Batch, Json, Transcript
from deja.sources.formats import jsonl
from deja.sources.formats.fields import MISSHAPEN
from deja.system import host

BATCH_BYTES = 16 << 20  # read between commits; bounds memory, and the work that a kill can undo
SAMPLES, SAMPLE_BYTES = 16, 8 << 10  # the fingerprint covers small files whole and costs the same for huge ones


class Parser(ABC):
    """Turns one file's objects into records on `self.transcript`."""

    def __init__(self, path: str, state: Json) -> None:
        self.path = path
        self.state = state  # kept between reads, so that any split of a file equals one read; ids, never text
        self.transcript = Transcript(session="")
        self.rewinds: list[Transcript] = []  # from `undoing`, for what was stored before this read

    @abstractmethod
    def feed(self, entry: Json) -> None:
        """Take the next object. One of an unexpected shape may raise, and is then counted as a skipped line."""

    def entries(self) -> Iterator[Json]:
        """All the objects from the start, for a parser that has to look back."""
        return jsonl.entries(self.path)

    def found(self) -> list[Transcript]:
        """The conversations that were fed, once a read ends."""
        return [*self.rewinds, self.transcript] if self.transcript.session else self.rewinds


def read_lines(parser_type: type[Parser], path: str, cursor: Json) -> Batch:
    """Read on in a file that holds one conversation and grows by whole lines."""
    with open(path, "rb", buffering=1 << 18) as file:
        status = os.fstat(file.fileno())
        if not was_appended_to(file, status, cursor):
            cursor = {}
        parser = parser_type(path, cursor.get("state", {}))
        start = file.seek(cursor.get("offset", 0))
        length, skipped = feed_lines(file, parser)
        offset, more = start + length, length >= BATCH_BYTES
        cursor = cursor_at(file, status, offset, more) | {"state": parser.state}
    return Batch(parser.found(), cursor, more=more, restarted=not start, skipped=skipped, position=offset)


def feed_lines(file: BinaryIO, parser: Parser) -> tuple[int, int]:
    """Feed about BATCH_BYTES of lines to a parser. Returns the bytes consumed and the lines skipped."""
    consumed = skipped = 0
    while consumed < BATCH_BYTES:
        line, length = jsonl.read_line(file)
        if not length:
            break
        entries, lost = ([], True) if line is None else jsonl.decode(line)
        if (lost or not entries) and line is not None and not line.endswith(b"\n"):
            break  # the writer is still at it
        consumed += length
        for entry in entries:
            try:
                parser.feed(entry)
            except MISSHAPEN:
                lost = True
        skipped += lost
    return consumed, skipped


def cursor_at(file: BinaryIO, status: os.stat_result, offset: int, more: bool) -> Json:
    """An offset, with what `was_appended_to` needs to tell that it still holds."""
    size = 0 if more else status.st_size
    return {"offset": offset, "inode": status.st_ino, "size": size, "fingerprint": _fingerprint(file, offset)}


def was_appended_to(file: BinaryIO, status: os.stat_result, cursor: Json) -> bool:
    """A file that changed without growing was rewritten, perhaps where no sample would show it."""
    return (
        "offset" in cursor
        and status.st_ino == cursor["inode"]
        and status.st_size > cursor["size"]
        and _fingerprint(file, cursor["offset"]) == cursor["fingerprint"]
    )


def _fingerprint(file: BinaryIO, length: int) -> int:
    """A checksum of evenly spread samples of the first `length` bytes, both ends included."""
    step = max(SAMPLE_BYTES, length // SAMPLES)
    checksum = 0
    for start in (*range(0, length, step), max(0, length - SAMPLE_BYTES)):
        checksum = zlib.crc32(host.read_at(file.fileno(), start, min(SAMPLE_BYTES, length - start)), checksum)
    return checksum
