"""A conversation or a turn as entries for paging: dense, and parted only between paragraphs where that will do."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from deja.evidence import paging, transcript
from deja.evidence.entry import PLAIN, Entry, Line, cite
from deja.evidence.fitting import Room
from deja.records import kinds
from deja.store.reader import Conversation, Stored
from deja.text.safe import clipped, quoted

PIECE = 2400  # the most weight in one entry, which leaves room on the smallest page
_WIDTH = 450  # characters, which stay within a piece in any script
_PARAGRAPH = re.compile(r"(?:```.*?```|[:：]\s*\n|[^\n]|\n(?![ \t]*\n))+", re.DOTALL)


def conversation_entries(conversation: Conversation, turns: dict[int, list[Stored]], steps: bool) -> list[Entry]:
    """Each turn with all its steps, or else with what was asked, what was edited and how it ended."""
    entries = [Entry(None, [Line("title", conversation.title)])] if conversation.title and not steps else []
    for number, records in turns.items():
        said = _steps(records) if steps else outline(records)
        first, *rest = [piece for role, text in said for piece in paragraphs(role, text)] or [[]]
        entries += [Entry(cite(conversation, number, records[0].time), first), *(Entry(None, p) for p in rest)]
    return entries


def paragraphs(role: str, text: str) -> Iterator[list[Line]]:
    """Text in pieces that fit a page. Lines after the first are indented, so that none can pass for a heading."""
    indent = 0
    for paragraph in _PARAGRAPH.findall(text):
        piece: list[Line] = []
        room = Room(PIECE, measure=paging.weight)
        for safe in _lines(paragraph):
            line = Line(role, safe, indent=indent + len(safe) - len(safe.lstrip()))
            if not room.take(line) and piece:
                yield piece
                piece, room = [], Room(PIECE, line, measure=paging.weight)
            piece.append(line)
            role, indent = PLAIN, 2
        if piece:
            yield piece


def _lines(paragraph: str) -> Iterator[str]:
    for line in paragraph.split("\n"):
        if safe := " " * min(len(line) - len(line.lstrip()), 24) * bool(line.strip()) + quoted(line):
            yield from textwrap.wrap(safe, _WIDTH) if paging.weight([safe]) > PIECE else [safe]


def _steps(records: list[Stored]) -> Iterator[tuple[str, str]]:
    for label, group in groupby(map(transcript.described, records), lambda step: step[0]):
        texts = [text for _, text in group]
        if label in ("read", "called"):
            yield label, clipped(", ".join(dict.fromkeys(texts)), 300)
        else:
            yield from ((label, text) for text in texts)


def outline(records: list[Stored]) -> Iterator[tuple[str, str]]:
    """Of a turn, what was asked, what was edited and how it ended, each after its label."""
    yield from (transcript.described(record) for record in records if record.kind in kinds.OPENS_TURN)
    edits = [record for record in records if record.made]
    if edits:
        paths = dict.fromkeys(record.target.removeprefix(f"{record.cwd}/") for record in edits)
        yield "edited", clipped(", ".join(paths), 300)
    yield from map(transcript.described, [record for record in records if transcript.is_reply(record)][-1:])
