"""Decode JSON lines as crashes and racing writers leave them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import orjson

from deja.records.record import Json
from deja.text.safe import valid

MAX_LINE = 32 << 20  # twice the longest line seen in a real transcript; a longer one is skipped and counted
MAX_CONTAINERS = 500_000  # arrays and objects in one line, each of which costs about 100 bytes once decoded
MAX_SALVAGE_TRIES = 32  # keeps the search for whole records in a damaged line linear

_DECODER = json.JSONDecoder()


def read_line(file: BinaryIO) -> tuple[bytes | None, int]:
    """The next line and its length. An oversized line is drained in pieces and given as None."""
    line = file.readline(MAX_LINE)
    length = len(line)
    if length < MAX_LINE or line.endswith(b"\n"):
        return line, length
    while (line := file.readline(1 << 20)) and not line.endswith(b"\n"):
        length += len(line)
    return None, length + len(line)


def entries(path: str, holding: bytes = b"") -> Iterator[Json]:
    """The whole objects in a file, from the lines that hold some bytes."""
    with open(path, "rb") as file:
        while (read := read_line(file))[1]:
            if read[0] and holding in read[0]:
                yield from decode(read[0])[0]


def decode(line: bytes) -> tuple[list[Json], bool]:
    """The whole objects in a line, and whether anything else in it was lost."""
    if len(line) > MAX_CONTAINERS and _containers(line) > MAX_CONTAINERS:
        return [], True
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        return _salvage(line.decode(errors="replace").replace("\0", "").lstrip("\ufeff").strip())
    return ([value], False) if isinstance(value, dict) else ([], True)


def loads(data: bytes | str) -> Any:
    """One JSON document, which may have a BOM, bad UTF-8 or lone surrogates. Raises ValueError."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return _mended(json.loads(text.lstrip("\ufeff")))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _containers(line: bytes) -> int:
    """How many arrays and objects a line opens, at most. Brackets inside strings are rarely spelled like these."""
    return sum(line.count(opening) for opening in (b"[[", b"[]", b"{}", b'{"', b",[", b", ["))


def _salvage(text: str) -> tuple[list[Json], bool]:
    """Records glued together, or after a cut one. The standard decoder also takes the surrogates that orjson won't."""
    found: list[Json] = []
    lost, position = False, 0
    # A record opens with the same key as its neighbours, which tells it from the objects nested in a cut one.
    opening = text[: text.find('"', 2) + 1]
    for _ in range(MAX_SALVAGE_TRIES):
        if position < 0 or position >= len(text):
            return found, lost
        try:
            value, end = _DECODER.raw_decode(text, position)
            value = _mended(value)
        except (ValueError, RecursionError):
            lost, position = True, _next_record(text, position + 1, opening)
            continue
        rest = text[end : end + 64].lstrip()
        if isinstance(value, dict) and rest[:1] not in (",", "}", "]"):
            found.append(value)
        else:
            lost = True
        position = text.find("{", end)
        lost = lost or (bool(rest) and rest[0] != "{")
    return found, True


def _next_record(text: str, start: int, opening: str) -> int:
    """Where a whole record may begin after a cut one, or -1."""
    alike = text.find(opening, start) if opening.startswith('{"') else -1
    return alike if alike >= 0 else text.find('{"', start)


def _mended(value: Any) -> Any:
    """A decoded value with U+FFFD in place of each lone surrogate."""
    if isinstance(value, str):
        return valid(value)
    if isinstance(value, dict):
        return {_mended(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mended(item) for item in value]
    return value
