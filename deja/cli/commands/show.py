from __future__ import annotations

import os

import click

from deja.cli.output import counted, current_store, echo_json, json_option, styled
from deja.evidence import transcript
from deja.records import kinds
from deja.store import conversations
from deja.store.reader import Conversation
from deja.store.references import find_conversation
from deja.store.scope import Scope
from deja.text.english.periods import date
from deja.text.safe import quoted, unforged


@click.command("show")
@click.argument("reference", metavar="ID[:TURN]")
@json_option
def command(reference: str, as_json: bool) -> None:
    """Print a conversation or one turn, and how to resume it.

    ID is the short id that `deja recall` and the hook print, the agent's own session id, or a unique prefix of either.
    """
    scope = Scope.by_hand(current_store())
    conversation, turn = find_conversation(scope, reference)
    turns = transcript.turns(scope, conversation, turn)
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
            "turns": [{"turn": n, "steps": list(map(transcript.step, records))} for n, records in turns.items()],
        }
        echo_json(transcript.about(scope, conversation) | details)
        return
    click.echo(_heading(scope, conversation))
    for number, records in turns.items():
        click.echo(styled(f"\n[{conversation.short}:{number} {date(records[0].time)}]", fg="yellow"))
        for record in records:
            label, text = transcript.described(record)
            colour = "green" if record.kind in kinds.OPENS_TURN else "cyan" if record.kind == kinds.AGENT else None
            click.echo(
                styled(f"{label}: ", fg=colour, dim=not colour) + styled("\n  ".join(map(unforged, text.split("\n"))))
            )
    click.echo()
    if subagents:
        click.echo(f"Subagents: {' '.join(subagent.short for subagent in subagents)}")
    if resume:
        click.echo(styled(f"Resume: {resume}"))
    if resume and not exists:
        click.echo("Its transcript is not on this machine any more, so only deja may have it.")


def _heading(scope: Scope, conversation: Conversation) -> str:
    facts = [
        conversation.short,
        conversation.agent,
        scope.store.project(conversation.project).name,
        conversation.branch,
    ]
    facts += [date(conversation.started), counted(conversation.turns, "turn")]
    if conversation.parent:
        facts.append(f"subagent of {conversation.parent}")
    title = styled(f"{quoted(conversation.title)}\n", bold=True) if conversation.title else ""
    return title + styled("  ".join(filter(None, facts)))
