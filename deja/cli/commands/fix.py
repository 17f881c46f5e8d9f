from __future__ import annotations

import os
import sys
from typing import Any

import click

from deja.cli.entries import change_json, echo_entries, limit_option, source_json
from deja.cli.output import FreeText, current_store, echo_json, json_option, nothing_found
from deja.recall.fix.find import Fix, fixes
from deja.store.scope import Scope


@click.command("fix", cls=FreeText)
@click.argument("words", metavar="[ERROR]", nargs=-1)
@limit_option(3)
@json_option
def command(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show what fixed an error before.

    ERROR is the message or a whole output; without it, stdin is read. Other projects lend their fixes for errors
    that have the same cause everywhere. Exits 1 when no fix is known.

    \b
      deja fix "No module named 'yaml'"
      pytest 2>&1 | deja fix
    """
    piped = words == ("-",) or not (words or sys.stdin is None or sys.stdin.isatty())
    text = sys.stdin.read() if piped else " ".join(words)
    if not text.strip():
        raise click.UsageError("give the error as an argument, or pipe it in: COMMAND 2>&1 | deja fix")
    scope = Scope.for_agent(current_store(), os.getcwd())
    found = fixes(scope, text, os.getcwd(), limit)
    if as_json:
        echo_json({"fixes": [_as_json(scope, fix) for fix in found]})
    if not found:
        raise nothing_found("no fix is known for this error; `deja recall` searches more loosely")
    if not as_json:
        echo_entries([fix.entry() for fix in found])


def _as_json(scope: Scope, fix: Fix) -> dict[str, Any]:
    source = source_json(scope, fix.conversation, fix.project.id, fix.turn, fix.time)
    source |= {"project": None, "title": ""} if fix.borrowed else {}
    return source | {
        "other_project": fix.borrowed,
        "error": None if fix.borrowed else fix.occurrence.line,
        "explanation": fix.explanation,
        "edits": [change_json(change) for changes in fix.files.values() for change in changes],
        "commands": fix.commands,
        "verified_by": fix.verified_by or None,
    }
