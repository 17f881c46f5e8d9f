from __future__ import annotations

import os
import sys
from typing import Any

import click

from deja.cli.output import counted, current_store, echo_json, json_option, nothing_found, styled
from deja.config import default_home
from deja.errors import DejaError
from deja.index.lessons.table import unlearnt
from deja.recall.lessons import listing, writing
from deja.store import rulings
from deja.store.scope import Scope

SOURCES = 4  # shown of each


@click.group("lessons", invoke_without_command=True)
@click.option("--dropped", is_flag=True, help="List those that were dropped.")
@json_option
@click.pass_context
def command(context: click.Context, dropped: bool, as_json: bool) -> None:
    """List what keeps going wrong in this project.

    A lesson is a command that failed the same way, or an instruction that you gave, in two or more conversations. The
    costliest open each new conversation. Exits 1 when there are none.
    """
    if context.invoked_subcommand:
        return
    scope = _scope()
    found = [listing.as_json(scope, one) for one in listing.listed(scope, dropped)]
    if as_json:
        echo_json({"lessons": found})
    if not found:
        why = "none was dropped" if dropped else "nothing has gone wrong in the same way in two conversations"
        raise nothing_found(why if scope.project else "this folder has no history; run this in a project's folder")
    if not as_json:
        click.echo("\n\n".join(map(_as_text, found)))


@command.command("drop")
@click.argument("reference", metavar="ID")
@click.option("--undo", is_flag=True, help="Bring a dropped lesson back.")
@json_option
def drop(reference: str, undo: bool, as_json: bool) -> None:
    """Never tell an agent a lesson again."""
    scope = _scope()
    one = listing.find(scope, reference, dropped=undo)
    rulings.switch(scope.store.home, rulings.LESSON, [one.key], on=not undo)
    if as_json:
        echo_json({"id": one.id, "dropped": not undo})
    else:
        click.echo(
            f"{one.id} is back." if undo else f"Dropped {one.id}; `deja lessons drop --undo {one.id}` undoes it."
        )


@command.command("add")
@click.argument("reference", metavar="ID")
@click.option("--to", "name", type=click.Choice(["AGENTS.md", "CLAUDE.md"]), help="[default: the one that is there]")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@json_option
def add(reference: str, name: str | None, yes: bool, as_json: bool) -> None:
    """Write a lesson into AGENTS.md or CLAUDE.md. deja then no longer repeats it to agents that read that file."""
    scope = _scope()
    path, item = writing.instruction_file(scope.cwd), writing.as_item(listing.find(scope, reference))
    path = path.with_name(name) if name else path
    known = path.exists() and item.encode() in path.read_bytes()
    if not (known or yes):
        click.echo(styled(item), err=True)
        if not (sys.stdin and sys.stdin.isatty()):
            raise DejaError(f"nothing was added; to add that line to {path} without a terminal, give --yes")
        click.confirm(f"Add this line to {path}?", abort=True, err=True)
    if not known:
        writing.append(path, item)
    if as_json:
        echo_json({"file": str(path), "line": item, "added": not known})
    else:
        click.echo(styled(f"{'Already in' if known else 'Added to'} {path}."))


def _scope() -> Scope:
    store = current_store()
    if unlearnt(store.db):  # catching up in a hurry leaves the lessons to the worker
        from deja.ingest.run import index

        index(default_home())
        store = current_store()
    return Scope.for_agent(store, os.getcwd())


def _as_text(lesson: dict[str, Any]) -> str:
    wasted, repeated, sources = lesson["wasted_calls"], lesson["repeated_prompts"], lesson["sources"]
    cost = counted(wasted, "wasted call") if wasted else f"typed again {counted(repeated, 'time')}"
    origin = ", from another project" * lesson["other_project"]
    more = f" and {len(sources) - SOURCES} more" if len(sources) > SOURCES else ""
    heading = styled(lesson["id"], fg="yellow") + styled(f"  {cost}, last on {lesson['last'][:10]}{origin}", dim=True)
    evidence = styled(f"in {', '.join(sources[:SOURCES])}{more}", dim=True)
    return "\n  ".join([heading, *map(styled, lesson["lines"]), evidence])
