from __future__ import annotations

from pathlib import Path

import click

from deja.errors import DejaError
from deja.semantic import extra
from deja.setup import files, location, program, semantic
from deja.setup.agents import AGENTS
from deja.setup.install import finish, install
from deja.setup.wiring import Outcome


@click.command("install", short_help="Wire deja into your coding agents, and index their history.")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice([*AGENTS, "all"]),
    metavar="NAME",
    help="Wire only this agent, detected or not; may be repeated. The others stay out until named, or `all` is. "
    f"The names: {', '.join(AGENTS)}.",
)
@click.option("--mcp/--no-mcp", default=None, help="Register the MCP server (the default), or not. Remembered.")
@click.option(
    "--semantic/--no-semantic",
    "meaning",
    default=None,
    help="Also search by meaning, with two small models that run locally; or remove them. Remembered.",
)
@click.option(
    "--models",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take those models from a folder, not from the model hub.",
)
@click.option("--no-index", is_flag=True, help="Leave existing history to be indexed in the background.")
@click.option("--fresh", is_flag=True, help="Begin a new store if the last one is gone for good. Deletes nothing.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def command(
    agents: tuple[str, ...],
    mcp: bool | None,
    meaning: bool | None,
    models: Path | None,
    no_index: bool,
    fresh: bool,
    dry_run: bool,
) -> None:
    """Add deja's hooks, MCP server and skill to each coding agent on this machine, and index their history.

    It is safe to run again. Only deja's own entries are touched, and a settings file that does not parse is left
    alone. `deja uninstall` undoes it.
    """
    if models and meaning is False:
        raise click.UsageError("--models and --no-semantic contradict each other")
    home, notes = location.choose(fresh)
    for note in notes:
        click.echo(note)
    done = install(home, agents, mcp=mcp, dry_run=dry_run)
    for path in done.own_files if dry_run else ():
        click.echo(f"Would write {files.short(path)}")
    for outcome in done.outcomes:
        _describe(outcome, dry_run=dry_run)
    errors = [*done.errors, "Mend that, then run `deja install` again."] if done.errors else []
    proof = None if dry_run else finish(home, done)
    if proof and proof.ok:
        click.echo("The hook answers.")
    elif proof:
        errors.append(f"deja is wired, but {proof.detail}.")
    if not dry_run and not no_index and (proof or not errors):
        from deja.cli.commands.index import describe, index_with_progress

        click.echo(describe(index_with_progress(home)))
    try:
        if meaning is False:
            semantic.remove(home, click.echo, dry_run=dry_run)
        elif meaning or models or extra.is_wanted(home):
            semantic.add(home, models, click.echo, dry_run=dry_run)
    except DejaError as error:
        errors.append(f"Search by meaning was not set up: {error}")
    for note in done.notes:
        click.echo(note)
    if dry_run:
        click.echo("Nothing was changed.")
    if errors:
        raise DejaError("\n".join(errors))


def _describe(outcome: Outcome, *, dry_run: bool) -> None:
    agent = outcome.profile.agent
    if outcome.present:
        state = "up to date" if not outcome.changes else "to be wired" if dry_run else "wired"
        click.echo(f"{agent.title}: {state} in {files.short(outcome.profile.folder)} ({', '.join(outcome.present)})")
    else:
        click.echo(f"{agent.title}: not wired")
    for note in outcome.notes:
        click.echo(f"  Note: {note}.")
    new_hooks = any(program.launcher().name in (change.after or "") for change in outcome.changes)
    if agent.advice and new_hooks and not dry_run:
        click.echo(f"  {agent.advice}")
    if dry_run:
        for change in outcome.changes:
            click.echo(change.diff())
