"""Evidence for a terminal and as JSON, as several commands print it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from deja.cli.output import styled
from deja.evidence import render
from deja.evidence.entry import Entry
from deja.evidence.transcript import about, timestamp
from deja.recall.steps.files import Change
from deja.store.reader import Conversation
from deja.store.scope import Scope


def limit_option(default: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--limit", type=click.IntRange(1, 1000), default=default, show_default=True, help="How many.")


def echo_entries(entries: list[Entry]) -> None:
    texts = [
        "\n  ".join([styled(heading, fg="yellow"), *map(styled, lines)])
        for heading, *lines in map(render.lines, entries)
    ]
    click.echo("\n\n".join(texts))


def source_json(scope: Scope, conversation: Conversation, project: int, turn: int, time: int) -> dict[str, Any]:
    place = {"turn": turn, "time": timestamp(time), "rejected": turn in conversation.rejected}
    return about(scope, conversation, project) | place


def change_json(change: Change) -> dict[str, Any]:
    return {"path": change.path, "old": change.old, "new": change.new, "state": change.state}
