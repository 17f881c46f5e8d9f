from __future__ import annotations

import os
from typing import Any

import click

from deja.cli.entries import change_json, echo_entries, limit_option, source_json
from deja.cli.output import current_store, echo_json, json_option, nothing_found
from deja.errors import DejaError
from deja.recall.blame import Revision, revisions
from deja.store.scope import Scope


@click.command("blame")
@click.argument("path")
@limit_option(10)
@json_option
def command(path: str, limit: int, as_json: bool) -> None:
    """Show the conversations that changed a file, and why.

    The newest come first, from every worktree and clone of the project. The file may be gone by now. Exits 1 when no
    agent has edited it.
    """
    absolute = os.path.abspath(os.path.expanduser(path))
    if os.path.isdir(absolute):
        raise DejaError(f"{path!r} is a directory; give a file")
    scope = Scope.for_agent(current_store(), os.path.dirname(absolute))
    found = revisions(scope, absolute, limit)
    if as_json:
        echo_json({"path": absolute, "changes": [_as_json(scope, revision) for revision in found]})
    if not found:
        raise nothing_found(
            f"no conversation has edited {path}" + ("" if os.path.exists(absolute) else ", which does not exist")
        )
    if not as_json:
        echo_entries([revision.entry() for revision in found])


def _as_json(scope: Scope, revision: Revision) -> dict[str, Any]:
    return source_json(scope, revision.conversation, revision.project.id, revision.turn, revision.time) | {
        "request": revision.request or None,
        "reasons": revision.reasons,
        "edits": list(map(change_json, revision.changes)),
    }
