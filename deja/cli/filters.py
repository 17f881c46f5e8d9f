"""The options with which commands choose a part of the history."""

from __future__ import annotations

import click

from deja.store import references
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.text.moments import parse_moment

project_option = click.option(
    "--project", metavar="NAME|PATH", help="Only this project; `.` is the current one.  [default: all]"
)
agent_option = click.option("--agent", metavar="NAME", help="Only this agent's conversations.")
since_option = click.option("--since", metavar="WHEN", help="A date (2026-03-04) or an age (12h, 7d, 2w, 3m).")


def chosen(store: Store, project: str | None = None, agent: str | None = None, since: str | None = None) -> Scope:
    """A person's scope, from those options as typed."""
    if agent:
        from deja.sources import check_agent

        agent = check_agent(agent)
    return references.chosen(store, project, agent or "", parse_moment(since) if since else 0)
