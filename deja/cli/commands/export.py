from __future__ import annotations

import sys

import click

from deja.archive.export import export_to, write
from deja.cli.output import counted, styled, warn
from deja.config import default_home
from deja.errors import DejaError
from deja.ingest.run import index
from deja.store.home import has_history
from deja.store.reader import Store


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, readable=False))
@click.option("--force", is_flag=True, help="Replace FILE whatever it holds.")
def command(file: str, force: bool) -> None:
    """Write the whole archive and the notes to FILE, as JSON lines.

    FILE appears whole or not at all, and only you can read it. With `-`, it goes to standard output. A file that
    exists is replaced only if it is an earlier export of this store, and holds nothing that the store has lost.

    \b
      deja export memory.jsonl
      deja export - | ssh laptop deja import -
    """
    home = default_home()
    try:
        index(home)
    except DejaError as error:  # a failing disk or a broken config is a good reason to export
        if not has_history(home):
            raise
        warn(f"new history was not indexed: {error}")
    with Store(home) as store:
        counts = write(store, sys.stdout.buffer) if file == "-" else export_to(store, file, force)
    what = f"{counted(counts['conversation'], 'conversation')} and {counted(counts['note'], 'note file')}"
    click.echo(styled(f"Exported {what}{'' if file == '-' else f' to {file}'}."), err=True)
