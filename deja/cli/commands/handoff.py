from __future__ import annotations

import click

from deja.cli import launch
from deja.cli.filters import chosen, complete_id
from deja.cli.output import current_store, echo_json, styled
from deja.evidence import paging, render
from deja.evidence.transcript import about
from deja.recall.browse.listing import find
from deja.recall.handoff.pack import handover
from deja.recall.handoff.starts import handed_over
from deja.sources import check_agent
from deja.store.references import LAST


@click.command("handoff")
@click.argument("reference", metavar="[ID[:TURNS]]", default=LAST, shell_complete=complete_id)
@click.option("--to", "agent", metavar="AGENT", help="Start this agent with it, in the conversation's folder.")
@launch.dry_run_option
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON, and start nothing.")
def command(reference: str, agent: str | None, dry_run: bool, as_json: bool) -> None:
    """Pack a conversation for another agent to go on with.

    It quotes the goal, decisions, files, working commands, failed attempts and open ends, in at most 4,000 tokens.
    ID is as for `deja show`, and by default `last`.

    \b
      deja handoff --to codex
      deja handoff a41f09c2:10- | pbcopy
    """
    agent = None if agent is None else check_agent(agent)
    scope = chosen(current_store())
    conversation, turns = find(scope, reference)
    start = handed_over(scope, conversation, agent, turns) if agent else None
    if as_json:
        packed = handover(scope, conversation, turns)
        sections = {
            key: [{"id": point.source.id, "text": render.line(point.line)} for point in points]
            for key, points in packed.points.items()
        }
        found = {"tokens": paging.tokens([packed.text]), "text": packed.text, "start": start and launch.as_json(start)}
        echo_json(about(scope, conversation) | sections | found)
    elif not start:
        click.echo(styled(handover(scope, conversation, turns).text))
    elif dry_run:
        click.echo(styled(launch.shell_line(start)))
    else:
        launch.launch(scope, start)
