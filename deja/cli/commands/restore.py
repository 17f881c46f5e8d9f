from __future__ import annotations

import os
import sys
from itertools import islice
from typing import Any

import click

from deja.archive.restore import Replaced, replacements
from deja.cli.entries import limit_option, source_json
from deja.cli.output import counted, current_store, echo_json, json_option, nothing_found, styled, warn
from deja.errors import DejaError
from deja.evidence import render
from deja.evidence.entry import cite
from deja.recall.blame import place
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted


@click.command("restore")
@click.argument("path", metavar="FILE", type=click.Path())
@click.option("--list", "listing", is_flag=True, help="List the edits that replaced anything, with their numbers.")
@click.option("--edit", "number", type=click.IntRange(1, 10_000), metavar="N", help="Which.  [default: 1, the latest]")
@click.option("--output", "-o", type=click.Path(), help="Write it to this file, which must not exist yet.")
@limit_option(20)
@json_option
def command(path: str, listing: bool, number: int | None, output: str | None, limit: int, as_json: bool) -> None:
    """Give back what an agent's edit replaced.

    That is the lines which the edit changed, or the whole file if Claude Code wrote over it. Secrets in it are
    redacted, and FILE itself is never touched. Exits 1 when the history holds no such edit.

    \b
      deja restore src/pool.py --list
      deja restore src/pool.py --edit 3 -o pool.before.py
    """
    if listing and (number or output):
        raise click.UsageError("--list takes neither --edit nor --output")
    absolute, number = place(path)[0], number or 1
    scope = Scope.for_agent(current_store(), os.path.dirname(absolute))
    found = list(enumerate(islice(replacements(scope, absolute), limit if listing else number), 1))
    if found and len(found) < number:
        raise DejaError(f"only {counted(len(found), 'edit')} replaced anything in {path}; --list shows which")
    chosen = found if listing else found[-1:]
    if output and chosen:
        chosen[0][1].save(os.path.expanduser(output))
    if as_json:
        echo_json(
            {"path": absolute, "output": output if chosen else None, "edits": [_as_json(scope, *c) for c in chosen]}
        )
    if not chosen:
        raise nothing_found(f"the history holds nothing that an edit replaced in {path}; `deja blame` shows its edits")
    if as_json:
        return
    if listing:
        for n, each in chosen:
            start = clipped(quoted(each.text[:300]), 60)
            click.echo(f"{n:>3}  {styled(_source(each), fg='yellow')}  {_size(each):>9}  {start}")
        return
    replaced = chosen[0][1]
    done = f"{output} now has the" if output else "the"
    warn("; ".join([f"{done} {_size(replaced)} that {_source(replaced)} replaced", *replaced.caveats()]))
    if not output:
        click.echo(styled(replaced.text), nl=sys.stdout.isatty() and not replaced.text.endswith("\n"))


def _source(replaced: Replaced) -> str:
    edit = replaced.change.record
    return render.heading(cite(replaced.conversation, edit.turn, edit.time))


def _size(replaced: Replaced) -> str:
    return counted(len(replaced.text.splitlines()), "line")


def _as_json(scope: Scope, number: int, replaced: Replaced) -> dict[str, Any]:
    edit = replaced.change.record
    source = source_json(scope, replaced.conversation, edit.project, edit.turn, edit.time)
    return {"edit": number, **source, "text": replaced.text, "whole": replaced.whole, "caveats": replaced.caveats()}
