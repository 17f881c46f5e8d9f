"""Text laid out for a terminal's width, in cells rather than characters."""

from __future__ import annotations

import textwrap
import time

from rich.cells import cell_len, chop_cells, set_cell_size

_AGES = ((365 * 86400, "y"), (7 * 86400, "w"), (86400, "d"), (3600, "h"), (60, "min"))


def age(moment: int) -> str:
    passed = time.time() - moment
    return next((f"{passed // unit:.0f}{name}" for unit, name in _AGES if passed >= unit), "now")


def fitted(text: str, width: int) -> str:
    """Padded, or cut with an ellipsis."""
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"


def widest(texts: list[str], most: int) -> int:
    return min(max(map(cell_len, texts), default=0), most)


def wrapped(line: str, width: int, indent: str = "  ") -> list[str]:
    """A line that is parted between words where it can be. What follows a break is indented."""
    line = line.expandtabs(4)
    if cell_len(line) <= width:
        return [line]
    room = max(width - len(indent), 10)
    lines = textwrap.wrap(line, room, break_on_hyphens=False, break_long_words=False) or [""]
    first, *rest = [piece for each in lines for piece in (chop_cells(each, room) if cell_len(each) > room else [each])]
    return [first, *(indent + piece for piece in rest)]
