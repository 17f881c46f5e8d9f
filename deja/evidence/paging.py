"""Pack evidence into pages that stay within a budget of tokens. An item goes in whole or not at all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from deja.errors import DejaError
from deja.evidence import render
from deja.evidence.block import CLOSING, OPENING
from deja.evidence.entry import Entry, Line
from deja.evidence.fitting import Room

Item = Sequence[Entry]  # what stays on one page

DEPTHS = {"fact": 1000, "analysis": 4000}  # tokens
CEILING = max(DEPTHS.values())
INSUFFICIENT = "insufficient context"

_PER_TOKEN = 4
_MORE = "Page {} of {}; if this does not answer, ask for page {}."


@dataclass(frozen=True)
class Page:
    text: str
    whole: int  # items that it holds in full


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


def page(items: Sequence[Item], budget: int, number: int = 1, remarks: Sequence[str] = ()) -> Page:
    """One of the pages that the items fill in their order. It says so if more follow."""
    pages = _filled(items, room(budget, remarks))
    if number > len(pages):
        raise DejaError(f"there is no page {number}; the last is {len(pages)}")
    footer = [_MORE.format(number, len(pages), number + 1)] if number < len(pages) else []
    return _framed(items, pages[number - 1], [*remarks, *footer])


def only_page(items: Sequence[Item], budget: int) -> Page:
    """As many items as fit, for a reader who cannot ask for more."""
    return _framed(items, _filled(items, room(budget, paged=False))[0], [])


def named_page(name: str, entries: Item) -> str:
    """For a page that is a conversation's first prompt, by whose first words agents name the conversation."""
    tag, _, caution = OPENING.partition(" ")
    return "\n".join([f"{tag} {name}", caution, *render.lines(*entries), CLOSING])


def budget_for(item: Item) -> int:
    return tokens([OPENING, *render.lines(*item), CLOSING])


def _pointer(item: Item) -> Item:
    advice = f"{INSUFFICIENT}: this takes about {tokens(render.lines(*item))} tokens; show it by its id"
    first = item[0]
    if first.citation:
        return [Entry(first.citation, [], remark=advice)]
    return [Entry(None, [Line(first.lines[0].role, first.lines[0].text, 100, f" {advice}")])]


def _filled(items: Sequence[Item], space: int) -> list[list[Item]]:
    pages: list[list[Item]] = [[]]
    left = Room(space, measure=weight)
    for item in items:
        fitting = item if weight(render.lines(*item)) <= space else _pointer(item)
        if left.take(*fitting):
            pages[-1].append(fitting)
        elif (fresh := Room(space, measure=weight)).take(*fitting):
            pages.append([fitting])
            left = fresh
    return pages


def _framed(items: Sequence[Item], chosen: list[Item], closing: list[str]) -> Page:
    lines = [line for item in chosen for line in render.lines(*item)]
    given = set(map(id, items))
    return Page("\n".join([OPENING, *lines, *closing, CLOSING]), sum(id(item) in given for item in chosen))
