"""Give the terminal to an agent, or say what would be started."""

from __future__ import annotations

import os
import sys
from typing import Any, NoReturn

import click

from deja.cli.output import warn
from deja.evidence import titles, transcript
from deja.recall.handoff.starts import Start
from deja.store.scope import Scope
from deja.system.programs import become

dry_run_option = click.option("--dry-run", is_flag=True, help="Print the command, and start nothing.")


def as_json(start: Start) -> dict[str, Any]:
    return {"agent": start.agent, "cwd": start.folder, "command": start.words, "handoff": start.handed_over}


def announce(scope: Scope, start: Start) -> None:
    conversation = start.conversation
    what = f"{conversation.short} ({titles.title(scope, conversation) or 'untitled'})"
    doing = f"handing {what} over to a new conversation in" if start.handed_over else f"resuming {what} in"
    warn(f"{doing} {start.agent}, at {start.folder}" + f", since {start.reason}" * bool(start.reason))


def launch(scope: Scope, start: Start) -> NoReturn:
    program = start.program()
    announce(scope, start)
    scope.store.close()
    sys.stdout.flush()
    os.chdir(start.folder)
    os.environ["PWD"] = start.folder
    become(program, start.words)


def shell_line(start: Start) -> str:
    return transcript.shell_line(start.folder, start.words)
