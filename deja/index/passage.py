"""A passage and its units, as read from the search tables. Fast zone."""

from __future__ import annotations

import zlib

from deja.errors import IndexDamagedError
from deja.index import units
from deja.store import ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_RAW = -12  # DEFLATE without a header, and with a window that a passage seldom exceeds


def deflated(terms: str) -> bytes:
    """As they are stored. In plain text they would be a fifth of the store."""
    deflater = zlib.compressobj(wbits=_RAW, memLevel=4)  # small tables, which are quicker to set up
    return deflater.compress(terms.encode()) + deflater.flush()


def inflated(stored: bytes) -> str:
    try:
        return zlib.decompress(stored, _RAW, 2048).decode()
    except (zlib.error, TypeError, ValueError):
        raise IndexDamagedError from None


class Passage:
    """A run of units from one turn. Ranking reads `flags` and `lines`; a `Unit` is built only to be quoted."""

    __slots__ = ("_lines", "_numbers", "flags", "id", "terms", "time", "turn")

    def __init__(self, row: Sequence[Any]) -> None:
        self.id: int = row[0]
        self.time: int = row[1]
        self.terms = inflated(row[3])  # each between spaces, and a line for each unit
        self.turn = self.id >> 8 & ids.LAST_TURN
        self._numbers = units.unpacked(row[2])
        self.flags = self._numbers[3::4]
        self._lines: list[str] = []

    @property
    def lines(self) -> list[str]:
        """The terms of each unit."""
        self._lines = self._lines or self.terms.split("\n")
        return self._lines

    @property
    def is_title(self) -> bool:
        return self.id & ids.LAST_PART == ids.LAST_PART

    @property
    def has_edit(self) -> bool:
        """An edit is the unit that spans no text."""
        return 0 in self._numbers[2::4]

    def unit(self, index: int) -> Unit:
        return Unit(self, index, self._numbers[4 * index : 4 * index + 4])

    def units(self) -> list[Unit]:
        return list(map(self.unit, range(len(self.flags))))


class Unit:
    """The least that can be quoted without misleading. `deja.index.units` has its roles and flags."""

    __slots__ = ("end", "flags", "place", "record", "role", "start", "terms", "time", "turn")

    def __init__(self, passage: Passage, index: int, numbers: memoryview) -> None:
        position, self.start, self.end, self.flags = numbers
        self.place = (passage.id, index)
        self.turn, self.time, self.terms = passage.turn, passage.time, passage.lines[index]
        self.record = ids.record_id(passage.id >> 28 & ids.LAST_CONVERSATION, passage.turn, position)
        self.role: int = self.flags & units.ROLE

    @property
    def length(self) -> int:
        return self.end - self.start
