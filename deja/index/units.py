"""The unit is the least that can be quoted without misleading: a sentence with whatever qualifies it, or a command.

A passage stores four numbers for each of its units (the record's position in the turn, the span's start and
end, and the flags below) and one line of terms. The ingester sets the flags; the ranker reads them.
"""

from __future__ import annotations

# Where the text comes from: the low three bits.
ROLE = 7
USER = 0
AGENT = 1
COMMAND = 2
ERROR = 3  # an error line in a command's output. The span is in the record's `detail`.
OTHER = 4  # an edit, a title, a paste, a brief or a summary: it helps to find a turn, and is never quoted
NOTE = 5

CLOSING = 1 << 3  # in the agent's last message of the turn
EMPTY = 1 << 4  # says nothing that lasts: "Let me look", "Done", a question, a command that only looks around
DISPROVED = 1 << 5  # a guess that the same error or the user then contradicted; a failed command; a replaced note
CAUSE = 1 << 6  # gives a cause or a reason
RULE = 1 << 7  # says what to do from now on
EXCEPTION = 1 << 8  # limits a rule
REVERSAL = 1 << 9  # says that something was removed or replaced
FIX = 1 << 10  # said or run as a failure went away; on an error, that it did go away
CODE = 1 << 11  # holds a command or code that the speaker set apart
FAULT = 1 << 12  # an error line that the user pasted
GUESS = 1 << 13  # hedged
CHANGE = 1 << 14  # says what was done
LISTED = 1 << 15  # an item of a list or a row of a table

PRIME = 0x3FFFFFFFFFC5B  # below 2**50


def unpacked(packed: bytes) -> memoryview:
    """The numbers of a passage's units. They have 16 bits, or 32 and then one byte more, to tell the two apart."""
    return memoryview(packed[:-1]).cast("I") if len(packed) & 1 else memoryview(packed).cast("H")


def is_quotable(flags: int) -> bool:
    return not flags & (EMPTY | DISPROVED) and flags & ROLE not in (ERROR, OTHER)


def checksum(text: str) -> int:
    """A hash that is stable between processes and needs no import."""
    return int.from_bytes(text.encode(errors="replace"), "little") % PRIME


def error_mark(pair: str) -> int:
    """Leads from two neighbouring words of an error's signature to the passages that hold the error."""
    return checksum(f"error {pair}")


def file_mark(path: str) -> int:
    """Leads from a file's name to the passages that edit a file of that name. Only these marks are negative."""
    return -checksum(f"file {path.rpartition('/')[2]}")


def reversal_mark(term: str) -> int:
    """Leads from a term to the passages that say it was removed or replaced, or that edit it away."""
    return checksum(f"reversal {term}")
