"""Point at a prompt or a command without holding it. Fast zone.

An outline has one bit for each of a text's first and last few words. That picks the text out of its conversation even
after redaction, and says under six bits of any word.
"""

from __future__ import annotations

BITS, WORDS, SPAN = 61, 8, 400
MASK = "[redacted]"  # as deja.redact writes it, which the fast zone cannot import


def outline(text: str) -> int:
    bits = 0
    for word in text[:SPAN].split()[:WORDS] + text[-SPAN:].split()[-WORDS:]:
        if MASK not in word:
            bits |= 1 << int.from_bytes(word.encode(errors="replace"), "little") % BITS
    return bits


def likeness(bits: int, stored: str) -> float:
    """From 0 to 1."""
    own = outline(stored)
    return (own & bits).bit_count() / max(1, (own | bits).bit_count())


def fits(bits: int, stored: str) -> bool:
    """Whether a stored text differs from the outlined one only by what was masked."""
    own = outline(stored)
    return bool(own) and not own & ~bits and (bits & ~own).bit_count() <= 2 * stored.count(MASK)
