"""The one place where evidence becomes text. Fast zone."""

from __future__ import annotations

from deja.evidence.entry import DATED, HEADED, Citation, Entry, Line
from deja.text.english.periods import date
from deja.text.safe import clipped, quoted

Piece = Entry | Citation | Line

REJECTED = "rejected as wrong or outdated"


def lines(*pieces: Piece) -> list[str]:
    found: list[str] = []
    for piece in pieces:
        if isinstance(piece, Entry):
            found += _entry(piece)
        else:
            found.append(line(piece) if isinstance(piece, Line) else heading(piece))
    return found


def line(shown: Line) -> str:
    text = f"{' ' * shown.indent}{shown.text}{shown.remark}"
    return f"{shown.role}: {text}".rstrip() if shown.role else text


def heading(citation: Citation) -> str:
    label = f", {clipped(quoted(citation.label), 120)}" if citation.label else ""
    return f"[{citation.id} {date(citation.time)} {citation.agent}{label}{_mark(citation)}]"


def _entry(entry: Entry) -> list[str]:
    found, citation = list(map(line, entry.lines)), entry.citation
    if citation is None:
        return found
    if entry.style == HEADED:
        return [f"{heading(citation)} {entry.remark}".rstrip(), *found]
    when = f" {date(citation.time)}" if entry.style == DATED else ""
    return [f"[{citation.id}{when}{_mark(citation)}] {found[0]}", *found[1:]]


def _mark(citation: Citation) -> str:
    return f", {REJECTED}" if citation.rejected else ""
