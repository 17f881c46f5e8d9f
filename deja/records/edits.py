"""What an edit keeps in `data` beyond its two short spans, for `deja blame FILE:LINE` and `deja restore`.

Both come from redacted text. REPLACED is the only `data` that holds any, so whatever searches or redacts the archive
has to go through `replaced_in` and `rewritten`.
"""

from __future__ import annotations

import zlib
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable

import orjson

WROTE = "wrote"  # the fingerprints of the lines that it added, unless its span holds them all
REPLACED = "replaced"  # the text that it replaced, as base64 of raw DEFLATE; empty if it only added
KEYS = (WROTE, REPLACED)

SPAN = 160  # characters of each side that stand in `detail` and `text`
MAX_TEXT = 100_000  # and that these come from
_WIDTH = 3  # characters of a fingerprint: 18 bits, so that among 1,000 lines a stranger passes once in 260 times
_SHORTEST = 3  # characters of a line that can be told from others


def essence(line: str) -> str:
    """A line without what a formatter changes; nothing if it is only a bracket or the like."""
    return next(iter(essences(line)), "")


def essences(text: str) -> set[str]:
    """Of all the lines that have one."""
    lines = text.replace(" ", "").replace("\t", "").replace("\r", "").replace("'", '"').split("\n")
    return {bare for line in set(lines) if len((bare := line.rstrip(",;")).strip("(){}[]")) >= _SHORTEST}


def fingerprints(lines: Iterable[str]) -> str:
    """Of some essences."""
    each = [b2a_base64(zlib.crc32(line.encode()).to_bytes(4, "big"))[:_WIDTH] for line in lines]
    return b"".join(sorted(each)).decode()


def wrote(data: object) -> set[str]:
    joined = _text(data, WROTE) or ""
    return {joined[start : start + _WIDTH] for start in range(0, len(joined), _WIDTH)}


def packed(text: str) -> str:
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return text and b2a_base64(deflater.compress(text.encode()) + deflater.flush(), newline=False).decode()


def replaced(data: object) -> str | None:
    """None if it was not kept, or cannot be read."""
    if not (text := _text(data, REPLACED)):
        return text
    try:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(a2b_base64(text), 4 * MAX_TEXT).decode()
    except (ValueError, zlib.error):
        return None


def replaced_in(stored: str | None) -> str:
    """The same from any record's `data` column."""
    return (replaced(orjson.loads(stored)) or "") if stored and f'"{REPLACED}":"' in stored else ""


def rewritten(stored: str | None, rule: Callable[[str], str]) -> str | None:
    """Any record's `data` column, with a rule applied to the text in it. What cannot be read is dropped."""
    data = orjson.loads(stored) if stored and f'"{REPLACED}":"' in stored else None
    if not _text(data, REPLACED) or not isinstance(data, dict):
        return stored
    if (text := replaced(data)) is None:
        del data[REPLACED]
    elif (safe := rule(text)) != text:
        data[REPLACED] = packed(safe[:MAX_TEXT])
    return orjson.dumps(data).decode()


def _text(data: object, key: str) -> str | None:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, str) else None
