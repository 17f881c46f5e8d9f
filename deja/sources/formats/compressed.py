"""Read JSON lines out of a Zstandard file, a bounded amount at a time."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

from deja.errors import DejaError
from deja.records.record import Batch, Json
from deja.sources.formats import lines

_STEP = 1 << 10  # compressed bytes taken at once: at the format's best ratio they inflate to 32 MB


def read_compressed(parser_type: type[lines.Parser], path: str, cursor: Json) -> Batch:
    """Such a file is only ever replaced, so a cursor holds for as long as the file is the same."""
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        stamp = [status.st_ino, status.st_size, status.st_mtime_ns]
        if cursor.get("stamp") != stamp:
            cursor = {}
        start = cursor.get("offset", 0)
        parser = parser_type(path, cursor.get("state", {}))
        length, skipped = lines.feed_lines(io.BufferedReader(_Stream(_inflate(file, start)), 1 << 18), parser)
        cursor = {"stamp": stamp, "offset": start + length, "state": parser.state}
        more = length >= lines.BATCH_BYTES
        return Batch(parser.found(), cursor, more=more, restarted=not start, skipped=skipped, position=file.tell())


def inflated(data: object, limit: int) -> bytes:
    """The content of a compressed value in a database; nothing if it is damaged or over the limit."""
    content = bytearray()
    try:
        for piece in _inflate(io.BytesIO(data if isinstance(data, bytes) else b""), 0):
            content += piece
            if len(content) > limit:
                return b""
    except DejaError:
        return b""
    return bytes(content)


def _inflate(file: BinaryIO, skip: int) -> Iterator[memoryview]:
    """The content after `skip` bytes. The library's own stream reader takes a cut file for a whole one."""
    import zstandard

    frame = None
    try:
        while data := file.read(_STEP):
            while data:
                frame = frame or zstandard.ZstdDecompressor().decompressobj()
                content = frame.decompress(data)
                if len(content) > skip:
                    yield memoryview(content)[skip:]
                skip = max(0, skip - len(content))
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError as error:
        raise DejaError(f"cannot decompress this Zstandard file: {error}") from None
    if frame:
        raise DejaError("cannot decompress this Zstandard file: it is cut short")


class _Stream(io.RawIOBase):
    def __init__(self, pieces: Iterator[memoryview]) -> None:
        self.pieces = pieces
        self.piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self.piece or next(self.pieces, self.piece)
        length = min(len(buffer), len(piece))
        buffer[:length], self.piece = piece[:length], piece[length:]
        return length
