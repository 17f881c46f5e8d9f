from __future__ import annotations

import os
import sys

import click

from deja.cli.consent import agreed
from deja.config import default_home
from deja.errors import DejaError
from deja.setup import environments, uninstall
from deja.setup.agents import AGENTS
from deja.setup.files import short
from deja.store.home import Home


@click.command("uninstall", short_help="Take deja out of your coding agents, and keep its data.")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(list(AGENTS)),
    metavar="NAME",
    help="Unwire only this agent, and keep deja installed; may be repeated.",
)
@click.option("--purge", is_flag=True, help="Also delete the store, its backups and the notes.")
@click.option("-y", "--yes", is_flag=True, help="Purge without asking. Needed where there is no terminal.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def command(agents: tuple[str, ...], purge: bool, yes: bool, dry_run: bool) -> None:
    """Remove what `deja install` and install.sh added, and nothing else.

    The data is kept unless you pass --purge. Agents delete old transcripts, so deja may hold the only copy.
    """
    if purge and agents:
        raise click.UsageError("--purge deletes the history of every agent, so it cannot go with --agent.")
    home, private = default_home(), environments.is_private()
    if purge and not yes and not dry_run and uninstall.own_data(home):
        question = f"Delete the history and notes in {short(home.data)}? There may be no other copy."
        if not agreed(question):
            unasked = " There is no terminal to ask at, and deja may hold the only copy; --purge needs --yes."
            raise DejaError("Nothing was changed." + ("" if os.isatty(0) else unasked))
    done = uninstall.uninstall(home, agents, dry_run=dry_run)
    for outcome in done.outcomes:
        if outcome.changes and not outcome.errors:
            state = "to be removed" if dry_run else "removed"
            click.echo(f"{outcome.profile.agent.title}: {state} from {short(outcome.profile.folder)}")
        for change in outcome.changes if dry_run else ():
            click.echo(change.diff())
    if done.errors:
        raise DejaError("\n".join([*done.errors, "Mend that, then run `deja uninstall` again."]))
    for path in done.own_files:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {short(path)}")
    for note in done.notes:
        click.echo(note)
    if not done.own_files and not done.notes and not any(outcome.changes for outcome in done.outcomes):
        click.echo("Nothing was wired.")
    if purge:
        _purge(home, dry_run=dry_run)
    elif not agents and os.path.isdir(home.data):
        click.echo(f"Your data is kept in {short(home.data)}.")
    if dry_run:
        click.echo("Nothing was changed.")
    elif not agents and not private:
        click.echo(f"The package deja-recall stays in {short(sys.prefix)}; remove it with the tool that put it there.")


def _purge(home: Home, *, dry_run: bool) -> None:
    found = uninstall.own_data(home)
    if dry_run:
        for path in found:
            click.echo(f"Would delete {short(path)}")
        return
    uninstall.purge(home)
    if found:
        click.echo(f"Deleted deja's data in {short(home.data)}.")
    if os.path.isdir(home.data):
        click.echo(f"Left there, as possibly not deja's: {', '.join(sorted(os.listdir(home.data))) or 'the folder'}")
    if os.path.exists(home.config):
        click.echo(f"Your {short(home.config)} is kept.")
