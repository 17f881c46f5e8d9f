from __future__ import annotations

import re

import click

from deja.cli import launch
from deja.cli.filters import agent_option, chosen, complete_id, project_option, since_option
from deja.cli.output import current_store, echo_json, nothing_found, styled, warn
from deja.errors import NotFoundError
from deja.evidence.transcript import about
from deja.recall.browse.listing import find
from deja.recall.handoff.starts import resumed
from deja.records import kinds
from deja.store.reader import Conversation
from deja.store.references import LAST
from deja.store.scope import Scope

_SURELY_ID = re.compile(rf"(?:{LAST}|\[?[0-9a-f]{{8}}[0-9a-f-]*)(?::\S+)?")


@click.command("resume")
@click.argument("words", metavar="[ID|QUERY]", nargs=-1, shell_complete=complete_id)
@project_option
@agent_option
@since_option
@launch.dry_run_option
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON, and start nothing.")
def command(
    words: tuple[str, ...], project: str | None, agent: str | None, since: str | None, dry_run: bool, as_json: bool
) -> None:
    """Go back into a conversation, in its agent and folder.

    It takes an id as `deja show` does, or else the best match for some words, and by default `last`. If the agent
    has deleted the transcript, or the folder is gone, a new conversation starts with the hand-over.

    \b
      deja resume
      deja resume flaky dispatch test --agent codex
    """
    scope = chosen(current_store(), project, agent, since)
    start = resumed(scope, _meant(scope, " ".join(words).strip() or LAST))
    if as_json:
        echo_json(about(scope, start.conversation) | {"start": launch.as_json(start)})
    elif dry_run:
        click.echo(styled(launch.shell_line(start)))
    else:
        launch.launch(scope, start)


def _meant(scope: Scope, text: str) -> Conversation:
    """A short word such as "add" or "502" is searched for, though some id may begin with it."""
    if _SURELY_ID.fullmatch(text) or (" " not in text and len(text) > 3 and not (text.isalpha() and len(text) < 7)):
        try:
            return find(scope, text)[0]
        except NotFoundError:
            if _SURELY_ID.fullmatch(text):
                raise
    from deja.recall.search.find import search

    results = search(scope, text)
    for hit in results.hits:
        if hit.conversation.agent != kinds.NOTES:
            for remark in results.remarks():
                warn(remark)
            return hit.conversation
    raise nothing_found("no conversation matches; `deja list` shows the recent ones")
