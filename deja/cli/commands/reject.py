from __future__ import annotations

import os
from typing import Any

import click

from deja.archive import rejection
from deja.archive.rejection import Turn
from deja.cli.entries import source_json
from deja.cli.filters import chosen, complete_id
from deja.cli.output import current_store, echo_json, json_option, nothing_found, styled, warn
from deja.evidence import render, transcript
from deja.evidence.entry import cite
from deja.notes import changes, subjects
from deja.recall.browse.listing import find
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted


@click.command("reject")
@click.argument("references", metavar="[ID[:TURNS]]...", nargs=-1, shell_complete=complete_id)
@click.option("--correction", "-m", metavar="TEXT", help="What is right instead. It is saved as a note.")
@click.option("--undo", is_flag=True, help="Take the mark away. A correction stays until its note is removed.")
@click.option("--list", "listing", is_flag=True, help="List what is rejected.")
@json_option
def command(references: tuple[str, ...], correction: str | None, undo: bool, listing: bool, as_json: bool) -> None:
    """Mark what deja recalled as wrong or outdated.

    Without ID, that is every turn in the last block that this project got. A rejected turn is never offered unasked
    again. Nothing is deleted: searches still find it, with its mark.

    \b
      deja reject -m "Staging moved to port 6000."
      deja reject a41f09c2:7
    """
    if (listing and (references or undo)) or (correction is not None and (listing or undo)):
        raise click.UsageError("give only one of --correction, --undo and --list, and no ID with --list")
    if any(len(reference.split()) > 1 for reference in references):
        raise click.UsageError("that is no id; put -m before a correction")
    scope = chosen(current_store(events=True))
    if listing:
        _list(scope, as_json)
        return
    named = {turn.id: turn for reference in references for turn in rejection.named(scope, *find(scope, reference))}
    turns = list(named.values()) or rejection.of_last_block(scope)
    note_id, receipt = ("", "") if correction is None else _correct(scope, correction, turns[0], bool(named))
    done = rejection.mark(scope, turns, on=not undo)
    if as_json:
        echo_json({"rejected": not undo, "turns": [_as_json(scope, turn) for turn in turns], "note": note_id or None})
        return
    click.echo(done)
    for turn in turns[: rejection.LISTED]:
        click.echo(f"  {_line(turn)}")
    if receipt:
        click.echo(styled(receipt))
    if not undo:  # by then another block, or another conversation, may be the last
        again = references if len(turns) > rejection.LISTED and named else [turn.id for turn in turns]
        click.echo(styled(f"To undo: deja reject --undo {' '.join(again)}"))


def _correct(scope: Scope, text: str, turn: Turn, by_id: bool) -> tuple[str, str]:
    """The note's id and receipt. It goes to the turn's project, unless this one has just been given that turn."""
    here = turn.opening.project == scope.project or (scope.project and not by_id) or not turn.opening.project
    saved = changes.remember(scope, os.getcwd() if here else turn.opening.cwd, text, "cli")
    for warning in saved.warnings():
        warn(warning)
    note_id = subjects.id_of(Scope.by_hand(current_store()), saved.file, saved.note)
    return note_id, saved.receipt(note_id)


def _list(scope: Scope, as_json: bool) -> None:
    turns = rejection.rejected(scope)
    if as_json:
        echo_json({"turns": [_as_json(scope, turn) for turn in turns]})
    if not turns:
        raise nothing_found("nothing is rejected; `deja reject` marks the last block that was recalled")
    if not as_json:
        click.echo("\n".join(_line(turn) for turn in turns))


def _line(turn: Turn) -> str:
    citation = cite(turn.conversation, turn.opening.turn, turn.opening.time)
    citation.rejected = False  # the command says so itself
    return f"{styled(render.heading(citation), fg='yellow')} {_start(turn)}"


def _start(turn: Turn) -> str:
    return clipped(quoted(transcript.described(turn.opening)[1][:400]), 80)


def _as_json(scope: Scope, turn: Turn) -> dict[str, Any]:
    opening = turn.opening
    return source_json(scope, turn.conversation, opening.project, opening.turn, opening.time) | {"text": _start(turn)}
