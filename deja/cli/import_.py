from __future__ import annotations

from typing import BinaryIO

import click

from deja.archive.merge import import_from
from deja.cli.output import counted, echo_json, json_option, warn
from deja.paths import default_home
from deja.store.home import set_aside


@click.command("import")
@click.argument("file", type=click.File("rb"))
@json_option
def command(file: BinaryIO, as_json: bool) -> None:
    """Merge a file from `deja export` into the archive.

    The whole file is checked before anything changes, and importing it twice changes nothing more. Projects are
    matched by their git remote. What was forgotten on either machine is forgotten here. With `-`, it reads standard
    input.
    """
    home = default_home()
    done = import_from(home, file, "standard input" if file.name == "<stdin>" else file.name)
    for path in set_aside(home) if done.removed else ():
        warn(f"the damaged store {path} was set aside and may hold what was forgotten")
    if as_json:
        echo_json(vars(done))
        return
    if done.records or done.notes:
        history = f"{counted(done.records, 'record')} in {counted(done.conversations, 'conversation')}"
        click.echo(f"Imported {history} and {counted(done.notes, 'note')}.")
    else:
        click.echo("Nothing new to import.")
    for count, remark in (
        (done.forgotten, "Left out {} that had been forgotten here."),
        (done.excluded, "Left out {} of projects that the config excludes."),
        (done.removed, "Deleted {} that the other machine has forgotten."),
    ):
        if count:
            click.echo(remark.format(counted(count, "record")))
