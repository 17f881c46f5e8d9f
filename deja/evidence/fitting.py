"""What there is room for. Evidence goes in whole or not at all. Fast zone."""

from __future__ import annotations

from deja.evidence import render
from deja.evidence.render import Piece

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def in_bytes(lines: list[str]) -> int:
    return sum([len(line.encode()) + 1 for line in lines])


def size(*pieces: Piece) -> int:
    """In bytes, with a newline for each line."""
    return in_bytes(render.lines(*pieces))


class Room:
    """What is left of a budget."""

    def __init__(self, budget: int, *required: Piece, measure: Callable[[list[str]], int] = in_bytes) -> None:
        self._measure = measure
        self.left = budget - measure(render.lines(*required))

    def take(self, *pieces: Piece) -> bool:
        """Make room for all of some pieces, if there is enough."""
        cost = self._measure(render.lines(*pieces))
        fits = cost <= self.left
        self.left -= cost if fits else 0
        return fits
