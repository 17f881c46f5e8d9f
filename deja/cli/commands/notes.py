from __future__ import annotations

import os
from dataclasses import asdict
from itertools import groupby
from typing import Any

import click

from deja.cli.output import counted, current_store, echo_json, json_option, nothing_found, styled
from deja.errors import DejaError
from deja.evidence.transcript import timestamp
from deja.notes import changes, subjects
from deja.notes.entries import Shown, read_notes
from deja.notes.folder import NoteFile
from deja.reports.projects import labels
from deja.store.scope import Scope
from deja.text.safe import unforged

Listing = list[tuple[NoteFile, int, list[Shown]]]  # with each file its project


@click.group("notes")
def command() -> None:
    """List, read, edit and remove notes. They are Markdown files, which you may also edit by hand."""


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List your notes with their ids, and the subjects in read-only folders."""
    scope = Scope.by_hand(current_store())
    files = subjects.indexed_files(scope)
    listing = [(file, project, read_notes(scope, file) if file.writable or as_json else []) for file, project in files]
    _print(scope, listing, as_json)
    if not listing:
        raise nothing_found("no notes yet; `deja remember TEXT` saves one")


@command.command()
@click.argument("subject", default="")
@click.option("--section", default="", metavar="H", help="Only this section, with its subsections.")
@json_option
def show(subject: str, section: str, as_json: bool) -> None:
    """Print a subject (by default this project's), one section of it, or one note by its id."""
    scope = Scope.by_hand(current_store())
    files, only = subjects.to_show(scope, os.getcwd(), subject)
    listing = [(file, project, notes) for file, project in files if (notes := read_notes(scope, file, section, only))]
    _print(scope, listing, as_json)
    if files and section and not listing:
        known = dict.fromkeys(note.section for file, _ in files for note in read_notes(scope, file) if note.section)
        raise nothing_found(f"no section is named {section!r}; there are: {', '.join(known) or 'none'}")
    if not listing:
        raise nothing_found(f"no notes on {subject or 'this project'}; `deja notes list` shows the subjects")


@command.command()
@click.argument("subject", default="")
def edit(subject: str) -> None:
    """Open a subject (by default this project's) in $VISUAL or $EDITOR."""
    scope = Scope.by_hand(current_store())
    target = subjects.to_edit(scope, os.getcwd(), subject)
    try:
        changed = changes.edit(scope.store.home, target, lambda draft: click.edit(filename=draft))
    except click.ClickException as error:
        raise DejaError(f"{error.message}; nothing was changed") from error
    current_store()
    click.echo(styled(f"Saved {target.file.path}" if changed else "Nothing changed."))


@command.command()
@click.argument("references", metavar="ID...", nargs=-1, required=True)
def remove(references: tuple[str, ...]) -> None:
    """Remove notes by id. The log keeps their text; `deja forget` erases that too."""
    scope = Scope.by_hand(current_store())
    removed = changes.remove(scope.store.home, [subjects.find_note(scope, each) for each in references], "cli")
    current_store()
    click.echo(f"Removed {counted(len(removed), 'note')}.")


@command.command()
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The latest changes to show.")
@json_option
def log(limit: int, as_json: bool) -> None:
    """Show what was added, replaced and removed: when, and by the command line or an agent."""
    scope = Scope.by_hand(current_store())
    entries = changes.logged(scope)[-limit:]
    if as_json:
        echo_json({"changes": entries})
    if not entries:
        raise nothing_found("no note has been changed yet")
    for entry in [] if as_json else entries:
        where = " > ".join(filter(None, (entry.subject, entry.section)))
        click.echo(styled(f"{entry.time}  {entry.via}  {entry.action}  {where}", fg="yellow"))
        gone, new = (entry.text, "") if entry.action == "remove" else (entry.old, entry.text)
        for sign, text in (("-", gone), ("+", new)):
            if text:
                click.echo(styled(f"  {sign} " + text.replace("\n", "\n    ")))


def _print(scope: Scope, listing: Listing, as_json: bool) -> None:
    if as_json:
        echo_json({"subjects": [_as_json(scope, *entry) for entry in listing]})
        return
    for file, project, notes in listing:
        reach = f"project {scope.store.project(project).name}" if project else "everywhere"
        facts = f"  {reach}{'' if file.writable else ', read-only'}  {file.path}"
        click.echo(styled(file.subject, bold=True) + styled(facts, dim=True))
        for section, group in groupby(notes, lambda note: note.section):
            if section:
                click.echo(styled(f"## {section}", fg="cyan"))
            for note in group:
                text = "(replaced) " * note.replaced + "\n  ".join(map(unforged, note.text.split("\n")))
                click.echo(styled(f"[{note.id or 'not indexed yet'}] ", fg="yellow") + styled(text, dim=note.replaced))


def _as_json(scope: Scope, file: NoteFile, project: int, notes: list[Shown]) -> dict[str, Any]:
    return {
        "id": file.short,
        "subject": file.subject,
        **labels(scope, project),
        "file": file.path,
        "read_only": not file.writable,
        "notes": [asdict(n) | {"id": n.id or None, "time": timestamp(n.time) if n.id else None} for n in notes],
    }
