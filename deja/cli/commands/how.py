from __future__ import annotations

import os
from typing import Any

import click

from deja.cli.entries import echo_entries, limit_option, source_json
from deja.cli.output import FreeText, current_store, echo_json, json_option, nothing_found
from deja.evidence.entry import Entry
from deja.evidence.transcript import timestamp
from deja.recall.how.find import find_ways
from deja.recall.steps.runs import Invocation
from deja.store.scope import Scope


@click.command("how", cls=FreeText)
@click.argument("words", metavar="[WHAT]", nargs=-1)
@limit_option(5)
@json_option
def command(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show the commands that worked in this project.

    WHAT is words of the command or of its purpose; without it, the most used are listed. Commands that the agent
    only told you to run are marked as suggested. Exits 1 when nothing is found.

    \b
      deja how integration tests
      deja how terraform plan
    """
    scope = Scope.for_agent(current_store(), os.getcwd())
    found = find_ways(scope, " ".join(words), limit)
    if as_json:
        commands = [_as_json(scope, invocation) for invocation in found.worked]
        echo_json({"commands": commands, "suggested": list(map(_suggestion_json, found.suggested))})
    if not (found.worked or found.suggested):
        known = scope.project is not None and not scope.excluded
        raise nothing_found("no such command has worked in this project" if known else "this folder has no history")
    if not as_json:
        echo_entries(found.entries()[:limit])


def _as_json(scope: Scope, invocation: Invocation) -> dict[str, Any]:
    run = invocation.last
    return source_json(scope, scope.conversation(run.conversation), run.project, run.turn, run.time) | {
        "command": invocation.command,
        "directory": invocation.directory or ".",
        "purpose": invocation.purpose or None,
        "part_of": invocation.chain or None,
        "successes": invocation.successes,
        "failed_since": timestamp(invocation.last_failure) if invocation.failed_since else None,
    }


def _suggestion_json(told: Entry) -> dict[str, Any]:
    source = told.citation
    text = " ".join(line.text for line in told.lines)
    return {"id": source and source.id, "time": source and timestamp(source.time), "text": text}
