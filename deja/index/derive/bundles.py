"""Split a message into evidence bundles: spans that are quoted whole or not at all."""

from __future__ import annotations

import re
from collections.abc import Iterator

from deja.text.english import sentences

SHORT_PARAGRAPH = 230  # stays whole, since a qualification need not be worded as one
SHORT_LIST = 400  # a list up to this long stays with its lead-in; of a longer one, only the first item does
LONG_BUNDLE = 500  # beyond this a bundle takes only what limits it, not what merely continues it

# What a piece is.
PROSE, ITEM, HEADING, FENCE, PASTE, EMPTY = range(6)

_BLOCK = re.compile(r"^[ \t]*```[^\n]*\n(?:[^\n]*\n){0,200}?[ \t]*```|\S[^\n]*", re.MULTILINE)
_SENTENCE_END = re.compile(  # one set in front lets `re` skip to it
    r"[.!?。！？](?:(?<=[。！？])|(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<!etc\.)[*_)\"]{0,3} +(?=\S))"
)
_ITEM = re.compile(r"[-*•+] |\d{1,2}[.)] |\|")
_TITLE = re.compile(r"#{1,6} |\*\*[^*]{1,80}\*\*:?$")
_NOT_PROSE = re.compile(r"[\[{}<>$❯+@=/]|at \S+[ :(]|File \"|\d+[:|-]|\S+:\d|.{0,300}[{};]$")

Span = tuple[int, int, int]  # start, end, and what it is


def bundles(text: str, typed: bool) -> list[Span]:
    """The bundles of a message. In what a user `typed`, lines that are not prose were pasted."""
    found: list[Span] = []
    listing = 0  # while the last bundle takes list items, the length up to which it does
    for start, end, kind in _pieces(text, typed):
        piece = text[start:end]
        if kind == PROSE and piece[0].islower() and found and _is_wrapped(text, found[-1], start):
            found[-1] = (found[-1][0], end, found[-1][2])
            continue
        if kind == PROSE and (sentences.is_empty(piece) or (end == len(text) and text[-1] == ":")):
            kind = EMPTY
        if found:
            first, last, before = found[-1]
            leads_in = before == HEADING or (text[last - 1] in ":：" and before in (PROSE, ITEM))
            if kind in (EMPTY, HEADING) or before == EMPTY:
                joins = False
            elif PASTE in (kind, before):
                joins = kind == before and end - first < LONG_BUNDLE
            elif leads_in:
                joins = True
                listing = 0 if kind != ITEM else 1 << 16 if _lists_limits(text[first:last]) else SHORT_LIST
            elif kind == ITEM and end - first < listing:
                joins = True
            else:
                same_line = "\n" not in text[last:start]
                follows = end - first < LONG_BUNDLE and (kind == FENCE or (same_line and sentences.continues(piece)))
                follows = follows or (same_line and end - first < SHORT_PARAGRAPH)
                joins = follows or sentences.limits(piece)
                listing = listing if same_line else 0
            if joins:
                found[-1] = (first, end, kind if before == HEADING else before)
                continue
            if before == HEADING:
                found[-1] = (first, last, EMPTY)
        listing = 0
        found.append((start, end, kind))
    return found


def sentences_of(text: str) -> list[tuple[int, int]]:
    """Where each sentence of prose starts and ends."""
    return [(start, end) for start, end, kind in _pieces(text, typed=False) if kind == PROSE]


def _is_wrapped(text: str, before: Span, start: int) -> bool:
    """Whether a line goes on with the sentence of the line before."""
    first, last, kind = before
    unfinished = kind in (PROSE, ITEM) and text[last - 1] not in ".!?:`" and 60 < last - first < 2 * LONG_BUNDLE
    return unfinished and text.count("\n", last, start) == 1


def _lists_limits(lead_in: str) -> bool:
    lower = lead_in[-200:].lower()
    return "except" in lower or "unless" in lower or "only when" in lower or "only if" in lower


def _pieces(text: str, typed: bool) -> Iterator[Span]:
    """Code blocks, headings, list items, pasted lines and sentences."""
    for block in _BLOCK.finditer(text):
        start, line = block.start(), block[0].rstrip()
        end = start + len(line)
        if "\n" in line:
            yield start, end, PASTE if typed and len(line) > 200 else FENCE
        elif not line.strip("-|=:*_` ") or "────" in line:
            continue
        elif line[0] in "#*" and _TITLE.match(line):
            yield start, end, HEADING
        elif (item := _ITEM.match(line)) and len(line) < LONG_BUNDLE:
            yield start, end, ITEM
        elif typed and not item and _NOT_PROSE.match(line):
            yield start, end, PASTE
        else:
            for stop in _SENTENCE_END.finditer(text, start + 4, end):
                if stop.end() < end and not text.count("`", start, stop.start()) % 2:
                    yield start, stop.start() + len(stop[0].rstrip()), PROSE
                    start = stop.end()
            yield start, end, PROSE
