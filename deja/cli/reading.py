"""A conversation for a person to read: whole or in outline, and in a terminal wrapped and paged."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator

import click

from deja.cli.columns import fitted, wrapped
from deja.cli.output import counted, styled
from deja.evidence import titles, transcript
from deja.evidence.render import REJECTED
from deja.records import kinds
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.english.periods import date
from deja.text.safe import printable, quoted, unforged

Turns = dict[int, list[Stored]]

WIDEST = 120  # cells of prose that the eye can follow


def terminal_width() -> int:
    """0 in a pipe, where nothing is wrapped or cut."""
    return min(shutil.get_terminal_size().columns, WIDEST) if sys.stdout.isatty() else 0


def echo_paged(lines: list[str]) -> None:
    if sys.stdout.isatty() and len(lines) >= shutil.get_terminal_size().lines:
        click.echo_via_pager("\n".join(lines), color=True)
    else:
        click.echo("\n".join(lines))


def heading(scope: Scope, conversation: Conversation) -> list[str]:
    project = scope.store.project(conversation.project).name if not conversation.hidden else ""
    facts = [conversation.short, conversation.agent, project, conversation.branch]
    facts += [date(conversation.started), counted(conversation.turns, "turn")]
    if conversation.parent:
        facts.append(f"subagent of {conversation.parent}")
    title = titles.title(scope, conversation)
    return [*[styled(title, bold=True)] * bool(title), "  ".join(map(quoted, filter(None, facts)))]


def whole(conversation: Conversation, turns: Turns, width: int) -> Iterator[str]:
    for number, records in turns.items():
        yield from ("", _turn_heading(conversation, number, records))
        for record in records:
            label, text = transcript.described(record)
            first, *rest = map(unforged, printable(text).split("\n"))
            lines = [f"{label}: {first}", *(f"  {line}" for line in rest)]
            lines = [piece for line in lines for piece in wrapped(line, width)] if width else lines
            yield _coloured(label, record.kind, lines[0])
            yield from lines[1:]


def outline(conversation: Conversation, turns: Turns, width: int) -> Iterator[str]:
    """For each turn: how much was done, what was asked, and how the last reply begins."""
    for number, records in turns.items():
        brief = summary(records)
        done = [counted(brief[key], noun) for key, noun in (("commands", "command"), ("edits", "edit")) if brief[key]]
        yield from ("", f"{_turn_heading(conversation, number, records)} {', '.join(done)}".rstrip())
        for record in ends(records):
            label = transcript.described(record)[0]
            line = f"{label}: {titles.beginning(record.text)}"
            yield _coloured(label, record.kind, fitted(line, width).rstrip() if width else line)


def ends(records: list[Stored]) -> list[Stored]:
    """A turn's prompt and its last reply."""
    return [r for r in records if r.kind in kinds.OPENS_TURN][:1] + list(filter(transcript.is_reply, records))[-1:]


def summary(records: list[Stored]) -> dict[str, int]:
    done = [record for record in records if not record.void]
    return {"commands": sum(record.kind == kinds.RUN for record in done), "edits": sum(record.made for record in done)}


def _turn_heading(conversation: Conversation, number: int, records: list[Stored]) -> str:
    mark = f", {REJECTED}" * (number in conversation.rejected)
    return styled(f"[{conversation.short}:{number} {date(records[0].time)}{mark}]", fg="yellow")


def _coloured(label: str, kind: str, line: str) -> str:
    colour = "green" if kind in kinds.OPENS_TURN else "cyan" if kind == kinds.AGENT else None
    return styled(line[: len(label) + 1], fg=colour, dim=not colour) + line[len(label) + 1 :]
