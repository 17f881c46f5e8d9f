"""Pack entries into pages that stay within a budget of tokens. An entry goes in whole or not at all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from deja.errors import DejaError
from deja.evidence.block import CLOSING, OPENING
from deja.text.safe import clipped

Entry = list[str]  # lines that have been through `quoted`, of which the first names their source

DEPTHS = {"fact": 1000, "analysis": 4000}  # tokens
CEILING = max(DEPTHS.values())
INSUFFICIENT = "insufficient context"

_PER_TOKEN = 4
_MORE = "Page {} of {}; if this does not answer, ask for page {}."


@dataclass(frozen=True)
class Page:
    text: str
    whole: int  # entries that it holds in full


def weight(lines: Sequence[str]) -> int:
    """Bytes, and one more for each character beyond ASCII, since other scripts take more tokens."""
    return sum(len(line.encode()) + len(line) - len(line.encode("ascii", "ignore")) + 1 for line in lines)


def tokens(lines: Sequence[str]) -> int:
    """An estimate: no tokeniser fits every model."""
    return -(-weight(lines) // _PER_TOKEN)


def room(budget: int, remarks: Sequence[str] = (), paged: bool = True) -> int:
    """The weight that a page has left for its entries."""
    footer = [_MORE.format(9999, 9999, 9999)] if paged else []
    return min(budget, CEILING) * _PER_TOKEN - weight([OPENING, *remarks, *footer, CLOSING])


def page(entries: Sequence[Entry], budget: int, number: int = 1, remarks: Sequence[str] = ()) -> Page:
    """One of the pages that the entries fill in their order. It says so if more follow."""
    pages = _filled(entries, room(budget, remarks))
    if number > len(pages):
        raise DejaError(f"there is no page {number}; the last is {len(pages)}")
    footer = [_MORE.format(number, len(pages), number + 1)] if number < len(pages) else []
    return _framed(entries, pages[number - 1], [*remarks, *footer])


def only_page(entries: Sequence[Entry], budget: int) -> Page:
    """As many entries as fit, for a reader who cannot ask for more."""
    return _framed(entries, _filled(entries, room(budget, paged=False))[0], [])


def budget_for(entry: Entry) -> int:
    return tokens([OPENING, *entry, CLOSING])


def _pointer(entry: Entry) -> Entry:
    return [f"{clipped(entry[0], 100)} {INSUFFICIENT}: this takes about {tokens(entry)} tokens; show it by its id"]


def _filled(entries: Sequence[Entry], space: int) -> list[list[Entry]]:
    pages: list[list[Entry]] = [[]]
    used = 0
    for entry in entries:
        fitting = entry if weight(entry) <= space else _pointer(entry)
        if (cost := weight(fitting)) <= space:
            if used + cost > space:
                pages.append([])
                used = 0
            pages[-1].append(fitting)
            used += cost
    return pages


def _framed(entries: Sequence[Entry], chosen: list[Entry], closing: list[str]) -> Page:
    lines = [line for entry in chosen for line in entry]
    given = set(map(id, entries))
    return Page("\n".join([OPENING, *lines, *closing, CLOSING]), sum(id(entry) in given for entry in chosen))
