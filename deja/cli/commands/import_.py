from __future__ import annotations

import os
from dataclasses import asdict
from typing import BinaryIO

import click

from deja.archive.arrival import Imported
from deja.archive.foreign_tombstones import Toll
from deja.archive.import_ import import_from
from deja.cli import tolls
from deja.cli.consent import agreed
from deja.cli.output import counted, echo_json, json_option, warn
from deja.cli.progress import Bars
from deja.config import default_home
from deja.store.home import set_aside


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Show what would be added and deleted, and do neither.")
@click.option("--yes", "-y", is_flag=True, help="Delete what the other machine has forgotten, without asking.")
@json_option
def command(file: BinaryIO, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Merge a file from `deja export` into the archive.

    The whole file is checked before anything changes, and importing it twice changes nothing more. Projects are
    matched by their git remote. What was forgotten here stays out. What was forgotten there is listed, and deleted
    here only on a yes. With `-`, it reads standard input.
    """

    def agree(toll: Toll) -> bool:
        click.echo(tolls.describe(toll, "The other machine"), err=True)
        piped = os.isatty(2) and not os.isatty(0) and os.path.sameopenfile(file.fileno(), 0)
        return yes or agreed("Delete that here too? It cannot be undone.", stdin_is_data=piped)

    home = default_home()
    name = "standard input" if file.name == "<stdin>" else file.name
    with Bars() as bars:
        done = import_from(home, file, name, agree, dry_run, bars("Importing"))
    for path in set_aside(home) if done.removed else ():
        warn(f"the damaged store {path} was set aside and may hold what was forgotten")
    if done.no_backup:
        warn(f"keep the file, since no backup could be taken yet: {done.no_backup}")
    if as_json:
        counts = {name: value for name, value in vars(done).items() if type(value) is int}
        echo_json(counts | {"dry_run": dry_run, "forgotten_there": asdict(done.toll) | {"deleted": done.agreed}})
        return
    if dry_run and done.toll:
        click.echo(tolls.describe(done.toll, "The other machine", None))
    click.echo(_report(done, dry_run))


def _report(done: Imported, dry_run: bool) -> str:
    history = f"{counted(done.records, 'record')} in {counted(done.conversations, 'conversation')}"
    imported, left = ("Would import", "Would leave") if dry_run else ("Imported", "Left")
    lines = [f"{imported} {history} and {counted(done.notes, 'note')}."]
    lines = lines if done.records or done.notes else ["Nothing new to import."] * (not done.others)
    if done.others:
        lines.append(f"Took in {counted(done.others, 'change')} to rejections, lessons or projects.")
    for count, remark in (
        (done.forgotten, left + " out {} that had been forgotten here."),
        (done.excluded, left + " out {} of projects that the config excludes."),
        (done.removed, "Deleted {} that the other machine has forgotten."),
    ):
        if count:
            lines.append(remark.format(counted(count, "record")))
    if done.notes_removed:
        lines.append(f"Removed {counted(done.notes_removed, 'note')} that the other machine no longer has.")
    if done.toll and not done.agreed:
        lines.append("Nothing was deleted. To delete what the other machine has forgotten, import with --yes.")
    return "\n".join(lines)
