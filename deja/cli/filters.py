"""The options with which commands choose a part of the history."""

from __future__ import annotations

import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from deja.errors import DejaError
from deja.store import references
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.text.moments import parse_moment

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMPLETIONS = 30

project_option = click.option(
    "--project", metavar="NAME|PATH", help="Only this project; `.` is the current one.  [default: all]"
)
agent_option = click.option("--agent", metavar="NAME", help="Only this agent's conversations.")
since_option = click.option("--since", metavar="WHEN", help="A date (2026-03-04) or an age (12h, 7d, 2w, 3m).")


def complete_id(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For a shell: the recent ids that begin as typed, each with its title."""
    from click.shell_completion import CompletionItem

    from deja.config import default_home
    from deja.ingest.fresh import fresh_store
    from deja.recall.browse.listing import recent

    found = [CompletionItem(references.LAST)] * references.LAST.startswith(typed)
    with suppress(DejaError, OSError, sqlite3.Error), fresh_store(default_home())[0] as store:
        listed = recent(Scope.by_hand(store), COMPLETIONS, typed)
        found += [CompletionItem(each.conversation.short, help=each.title) for each in listed]
    return found


def chosen(store: Store, project: str | None = None, agent: str | None = None, since: str | None = None) -> Scope:
    """A person's scope, from those options as typed."""
    if agent:
        from deja.sources import check_agent

        agent = check_agent(agent)
    return references.chosen(store, project, agent or "", parse_moment(since) if since else 0)
