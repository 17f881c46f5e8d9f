"""Make stored text safe to show, to a model or on a terminal."""

from __future__ import annotations

from deja.text.harness import MARKER

# Control characters, and the invisible ones that reorder or hide text.
_HIDDEN = dict.fromkeys((*range(32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2060, 0x206A), 0x200B, 0xFEFF))
_CONTROLS: dict[int, str | None] = {**_HIDDEN, 9: "\t", 10: "\n", 0x85: "\n", 0x2028: "\n", 0x2029: "\n"}
_PLAIN = bytes((9, 10, *range(32, 127)))
_OPENERS = ("<", "&lt;", "&#60;", "&#x3c;", "u003c", "＜", "/")


def valid(text: str) -> str:
    """Text with U+FFFD for each lone surrogate, which neither UTF-8 nor SQLite can hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Text without terminal escapes and control characters, other than newlines and tabs."""
    if text.isascii():
        if not text.encode().translate(None, _PLAIN):
            return text
    elif text.replace("\n", "").replace("\t", "").isprintable():
        return text
    first, *escaped = text.split("\x1b[")
    text = first + "".join(piece.lstrip("0123456789;?")[1:] for piece in escaped)
    return valid(text.translate(_CONTROLS))


def quoted(text: str) -> str:
    """Text on one line that can neither close the block around it nor pass for one of its headings."""
    text = " ".join(printable(text).split())
    for tag in (MARKER, "system-reminder"):
        text = _disarmed(text, tag)
    return text


def clipped(text: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8, cut between characters, with an ellipsis if anything is missing."""
    data = text.encode()
    return text if len(data) <= limit else data[: max(0, limit - 3)].decode(errors="ignore").rstrip() + "…"


def _disarmed(text: str, tag: str) -> str:
    """Respell a tag's name wherever it follows something that opens a tag."""
    lower = text.encode().lower()  # as bytes, whose length does not change with case
    if tag.encode() not in lower:
        return text
    data, position = bytearray(text.encode()), 0
    while (position := lower.find(tag.encode(), position)) >= 0:
        if lower[max(0, position - 12) : position].decode(errors="ignore").rstrip().endswith(_OPENERS):
            data[position + tag.index("-")] = ord("_")
        position += len(tag)
    return data.decode()
