from __future__ import annotations

import os
from typing import Any

import click

from deja.cli import reading
from deja.cli.filters import chosen, complete_id
from deja.cli.output import current_store, echo_json, json_option, styled
from deja.evidence import transcript
from deja.recall.browse.listing import find
from deja.store import conversations
from deja.store.reader import Stored

LONG = 10  # turns


@click.command("show")
@click.argument("reference", metavar="ID[:TURNS]", shell_complete=complete_id)
@click.option(
    "--outline/--full",
    default=None,
    help=f"A few lines for each turn, or every step.  [default: in a terminal, an outline past {LONG} turns]",
)
@json_option
def command(reference: str, outline: bool | None, as_json: bool) -> None:
    """Print a conversation or some turns, and how to resume it.

    ID is the short id that deja prints, the agent's own session id, a unique prefix of either, or `last`: the latest
    conversation of this project or, outside one, of any. In a terminal the text is wrapped, and paged with $PAGER.

    \b
      deja show a41f09c2:10-12
      deja show last:last
    """
    scope = chosen(current_store())
    conversation, wanted = find(scope, reference)
    turns = transcript.turns(scope, conversation, wanted)
    subagents = [subagent for subagent in conversations.subagents(scope, conversation) if not subagent.hidden]
    resume, exists = transcript.resume_command(conversation), os.path.exists(conversation.file)
    if as_json:
        details = {
            "cwd": conversation.cwd,
            "branch": conversation.branch,
            "started": transcript.timestamp(conversation.started),
            "ended": transcript.timestamp(conversation.ended),
            "transcript": conversation.file if exists else None,
            "resume": resume or None,
            "subagents": [subagent.short for subagent in subagents],
            "turns": [
                {"turn": number, "rejected": number in conversation.rejected} | _as_json(records, bool(outline))
                for number, records in turns.items()
            ],
        }
        echo_json(transcript.about(scope, conversation) | details)
        return
    width = reading.terminal_width()
    if outline is None:
        outline = bool(width) and wanted is None and len(turns) > LONG
    lines = reading.heading(scope, conversation)
    if outline:
        lines.append(f"An outline. For every step: deja show {conversation.short}:TURN, or --full")
    lines += [*(reading.outline if outline else reading.whole)(conversation, turns, width), ""]
    if subagents:
        lines.append(f"Subagents: {' '.join(subagent.short for subagent in subagents)}")
    if resume:
        lines.append(styled(f"Resume: {resume}"))
    if resume and not exists:
        lines.append(
            f"Its transcript is not on this machine any more; `deja resume {conversation.short}` hands it over."
        )
    reading.echo_paged(lines)


def _as_json(records: list[Stored], outline: bool) -> dict[str, Any]:
    steps = list(map(transcript.step, reading.ends(records) if outline else records))
    return {"steps": steps} | (reading.summary(records) if outline else {})
