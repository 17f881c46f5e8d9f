from __future__ import annotations

import click

from deja.cli.output import counted, current_store, echo_json, json_option, styled
from deja.reports.projects import overview
from deja.store.references import find_mergeable
from deja.store.scope import Scope


@click.group("projects", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List projects, merge two, or split one.

    A project is a repository, with its subfolders, worktrees and clones; or a folder outside any repository.
    """
    if context.invoked_subcommand:
        return
    projects = overview(Scope.by_hand(current_store()))
    if as_json:
        echo_json({"projects": projects})
        return
    width = max((len(project["name"]) for project in projects), default=0)
    for project in projects:
        marks = "".join(f"  ({mark})" for mark in ("excluded", "isolated") if project[mark])
        count = counted(project["conversations"], "conversation")
        facts = f"{project['name']:{width}}  {count:19}  {(project['last_used'] or '')[:10]:10}"
        click.echo(f"{styled(project['id'], fg='yellow')}  " + styled(f"{facts}  {', '.join(project['paths'])}{marks}"))
    if not projects:
        click.echo("No projects yet.")


@command.command("merge")
@click.argument("source")
@click.argument("target")
def merge(source: str, target: str) -> None:
    """Make SOURCE part of TARGET, now and for future work.

    Each is an id from `deja projects`, a name or a folder.
    """
    from deja.archive import regrouping
    from deja.ingest.run import editing

    store = current_store()
    merged, kept = find_mergeable(store, source, target)
    with editing(store.home) as writer:
        regrouping.merge(writer, merged.id, kept.id)
    click.echo(styled(f"Merged {merged.name} ({merged.uid}) into {kept.name} ({kept.uid})."))


@command.command("split")
@click.argument("folder")
def split(folder: str) -> None:
    """Make FOLDER a project of its own, with the history and notes from there.

    FOLDER is one of the paths that `deja projects` lists for a project, its last part, or the id that it had before a
    merge. A checkout takes its worktrees along.
    """
    from deja.archive import regrouping
    from deja.ingest.run import editing

    store = current_store()
    with editing(store.home) as writer:
        numbers = regrouping.split(writer, folder)
    parted, rest = map(store.project, numbers)
    click.echo(styled(f"Split {parted.name} ({parted.uid}) from {rest.name} ({rest.uid})."))
