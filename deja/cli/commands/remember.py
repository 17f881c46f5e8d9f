from __future__ import annotations

import os
import sys

import click

from deja.cli.output import FreeText, current_store, echo_json, json_option, styled, warn
from deja.notes import changes, subjects
from deja.records.kinds import PINNED
from deja.store.scope import Scope


@click.command("remember", cls=FreeText)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--subject", default="", metavar="S", help="The file that it goes in.  [default: this project's]")
@click.option("--section", default="", metavar="H", help="The heading that it goes under.")
@click.option("--replaces", default="", metavar="ID", help="A note that this one supersedes, such as 3fa91c07:2.")
@click.option("--pin", is_flag=True, help="Open every conversation with it, ahead of the lessons.")
@json_option
def command(words: tuple[str, ...], subject: str, section: str, replaces: str, pin: bool, as_json: bool) -> None:
    """Save a note for the hook to recall.

    Keep a rule and its exceptions in one note. A subject that is a project's name belongs to that project, and any
    other applies everywhere. With `-` for TEXT, the note is read from standard input.

    \b
      deja remember "Migrations only add columns, except in the audit schema."
      deja remember "Write commit subjects in the imperative." --subject style
      deja remember --pin "Never push to main."
    """
    text = sys.stdin.read(changes.MAX_TEXT + 1) if words == ("-",) else " ".join(words)
    scope = Scope.by_hand(current_store())
    old = subjects.find_note(scope, replaces) if replaces else None
    section = " > ".join(filter(None, (PINNED * pin, section)))
    saved = changes.remember(scope, os.getcwd(), text, "cli", subject, section, old)
    note_id = subjects.id_of(Scope.by_hand(current_store()), saved.file, saved.note)
    for warning in saved.warnings():
        warn(warning)
    if as_json:
        place = {"subject": saved.file.subject, "section": saved.note.section, "file": saved.file.path}
        echo_json({"id": note_id or None, **place, "added": not saved.known, "replaces": old.id if old else None})
    else:
        click.echo(styled(saved.receipt(note_id)))
