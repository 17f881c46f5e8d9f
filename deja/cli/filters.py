"""The options with which commands choose a part of the history."""

from __future__ import annotations

import click

project_option = click.option(
    "--project", metavar="NAME|PATH", help="Only this project; `.` is the current one.  [default: all]"
)
agent_option = click.option("--agent", metavar="NAME", help="Only this agent's conversations.")
since_option = click.option("--since", metavar="WHEN", help="A date (2026-03-04) or an age (12h, 7d, 2w, 3m).")
