from __future__ import annotations

import click

from deja.cli.filters import agent_option, chosen, project_option, since_option
from deja.cli.output import current_store, echo_json, json_option, nothing_found
from deja.recall.browse.listing import NO_HISTORY
from deja.reports.stats import GROUPINGS, Stats


@click.command("stats")
@project_option
@agent_option
@since_option
@click.option(
    "--by",
    "groupings",
    type=click.Choice(GROUPINGS),
    multiple=True,
    default=("project", "agent", "month"),
    show_default=True,
    help="How to break the figures down; repeat it for several tables.",
)
@json_option
def command(
    project: str | None, agent: str | None, since: str | None, groupings: tuple[str, ...], as_json: bool
) -> None:
    """Show what memory costs, and each model's tokens.

    Input and output tokens are the providers' own counts. Figures marked ~ are estimates, at 4 bytes a token. Exits 1
    when there is no history to count.
    """
    stats = Stats(chosen(current_store(events=True), project, agent, since))
    total, groups = stats.total(), {grouping: stats.by(grouping) for grouping in groupings}
    if as_json:
        echo_json(total | {"by": groups})
    if not stats.cells:
        raise nothing_found("no history matches; try fewer filters" if project or agent or since else NO_HISTORY)
    if not as_json:
        from deja.cli.terminal.stats import show_stats

        show_stats(total, groups)
