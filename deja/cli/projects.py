from __future__ import annotations

import click

from deja.cli.output import counted, current_store, echo_json, json_option, styled
from deja.errors import DejaError
from deja.lookup.projects import overview
from deja.lookup.references import find_project


@click.group("projects", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List projects, or merge two.

    A project is a repository, with its subfolders, worktrees and clones; or a folder outside any repository.
    """
    if context.invoked_subcommand:
        return
    projects = overview(current_store())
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
    from deja.ingest.run import editing

    store = current_store()
    merged, kept = find_project(store, source), find_project(store, target)
    if merged.id == kept.id:
        raise DejaError(f"{source} and {target} are already one project")
    for mark in ("excluded", "isolated"):
        if getattr(merged, mark) != getattr(kept, mark):
            raise DejaError(f"only one of {merged.name} and {kept.name} is {mark}; make them agree in the config first")
    with editing(store.home) as archive:
        archive.projects.merge(merged.id, kept.id)
    click.echo(styled(f"Merged {merged.name} ({merged.uid}) into {kept.name} ({kept.uid})."))
