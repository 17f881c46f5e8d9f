from __future__ import annotations

import os
from typing import Any

import click

from deja.cli.entries import change_json, echo_entries, limit_option, source_json
from deja.cli.output import current_store, echo_json, json_option, nothing_found, styled
from deja.recall.blame import Revision, place, revisions, trace
from deja.store.scope import Scope
from deja.text.safe import clipped


@click.command("blame")
@click.argument("path", metavar="FILE[:LINE]", type=click.Path())
@limit_option(10)
@json_option
def command(path: str, limit: int, as_json: bool) -> None:
    """Show who changed a file or wrote a line, and why.

    The newest come first, from every worktree and clone of the project. The file may be gone by now. A line is traced
    by its text, so it may have moved since. Exits 1 when no agent has edited the file, or written the line.
    """
    absolute, line = place(path)
    scope = Scope.for_agent(current_store(), os.path.dirname(absolute))
    traced = None if line is None else trace(scope, absolute, line)
    found = (
        revisions(scope, absolute, limit) if line is None else [traced.revision] if traced and traced.revision else []
    )
    if as_json:
        where = {} if line is None else {"line": line, "judged_by_line": traced and traced.judged_by}
        echo_json({"path": absolute, **where, "changes": [_as_json(scope, revision) for revision in found]})
    name = path if line is None else os.path.relpath(absolute)
    if traced and not found:
        raise nothing_found(f"no edit in the history wrote line {line}; `deja blame {name}` shows those of the file")
    if not found:
        raise nothing_found(
            f"no conversation has edited {name}" + ", which does not exist" * (not os.path.exists(absolute))
        )
    if as_json:
        return
    if traced:
        borrowed = f"  (too short to trace, so this is about line {traced.judged_by})" * (traced.judged_by != line)
        click.echo(styled(f"{line}: {clipped(traced.text.strip(), 200)}", bold=True) + borrowed)
    echo_entries([revision.entry() for revision in found])


def _as_json(scope: Scope, revision: Revision) -> dict[str, Any]:
    return source_json(scope, revision.conversation, revision.project.id, revision.turn, revision.time) | {
        "request": revision.request or None,
        "reasons": revision.reasons,
        "edits": list(map(change_json, revision.changes)),
    }
