"""A conversation or a turn as entries for paging: dense, and parted only between paragraphs where that will do."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from deja.evidence import block, paging, transcript
from deja.evidence.paging import Entry
from deja.records import kinds
from deja.store.reader import Conversation, Stored
from deja.text.safe import clipped, quoted

PIECE = 2400  # the most weight in one entry, which leaves room on the smallest page
_WIDTH = 450  # characters, which stay within a piece in any script
_PARAGRAPH = re.compile(r"(?:```.*?```|[:：]\s*\n|[^\n]|\n(?![ \t]*\n))+", re.DOTALL)


def conversation_entries(conversation: Conversation, turns: dict[int, list[Stored]], steps: bool) -> list[Entry]:
    """Each turn with all its steps, or else with what was asked, what was edited and how it ended."""
    entries = [[f"title: {quoted(conversation.title)}"]] if conversation.title and not steps else []
    for number, records in turns.items():
        said = _steps(records) if steps else _outline(records)
        first, *rest = [entry for label, text in said for entry in paragraphs(f"{label}: ", text)] or [[]]
        entries += [[block.heading(conversation, number, records[0].time), *first], *rest]
    return entries


def paragraphs(label: str, text: str) -> Iterator[Entry]:
    """Text under a label. Later lines are indented, so that none can pass for a heading."""
    for paragraph in _PARAGRAPH.findall(text):
        piece: Entry = []
        for line in _lines(paragraph):
            if piece and paging.weight([*piece, line]) > PIECE:
                yield piece
                piece = []
            piece.append(label + line)
            label = "  "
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


def _outline(records: list[Stored]) -> Iterator[tuple[str, str]]:
    yield from (transcript.described(record) for record in records if record.kind in kinds.OPENS_TURN)
    edits = [record for record in records if record.made]
    if edits:
        paths = dict.fromkeys(record.target.removeprefix(f"{record.cwd}/") for record in edits)
        yield "edited", clipped(", ".join(paths), 300)
    yield from map(transcript.described, [record for record in records if record.kind == kinds.AGENT][-1:])
