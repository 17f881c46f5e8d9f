"""Make stored text safe to show, to a model or on a terminal."""

from __future__ import annotations

from deja.text.harness import MARKER

# Control characters, and the invisible ones that reorder or hide text.
_HIDDEN = dict.fromkeys((*range(32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2060, 0x206A), 0x200B, 0xFEFF))
_CONTROLS: dict[int, str | None] = {**_HIDDEN, 9: "\t", 10: "\n", 0x85: "\n", 0x2028: "\n", 0x2029: "\n"}
_PLAIN = bytes((9, 10, *range(32, 127)))
QUOTED = "(quoted) "
_SPEAKERS = frozenset(
    ("user", "human", "note", "replaced note", "brief", "agent", "assistant", "system", "ran ok", "then ran ok")
)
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
    return unforged(text)


def unforged(line: str) -> str:
    """A line of stored text, marked as quoted if it opens like a line that says who spoke, or like a heading."""
    start = line[:200]
    if not start.isascii():
        import unicodedata  # a shared library, which most prompts never need

        start = "".join(c for c in unicodedata.normalize("NFKD", start) if unicodedata.category(c) not in ("Cf", "Mn"))
    label, colon, rest = start.lower().partition(":")
    words = "".join(c if c.isalnum() else " " for c in label).split() if colon else []
    said = " ".join(word for word in words if not word.isdigit())
    lookalike = len(said) < 7 and not said.isascii() and any(map(str.isascii, said)) and max(said) > "\u036f"
    heading = (
        len(words) == 1
        and rest[:1].isdigit()
        and len(words[0]) == 8
        and ("[" in label or rest[1:].lstrip("0123456789")[:1] == " ")
    )
    if colon and (said in _SPEAKERS or said.startswith("notes on ") or lookalike or heading):
        indent = len(line) - len(line.lstrip())
        return f"{line[:indent]}{QUOTED}{line[indent:]}"
    return line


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
