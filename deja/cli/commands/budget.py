from __future__ import annotations

import re
import sys

import click

from deja.cli.filters import chosen
from deja.cli.output import current_store, echo_json, json_option, nothing_found
from deja.errors import NotFoundError
from deja.reports.budget import RESERVE, Budget, latest
from deja.reports.status_line import line
from deja.store.references import find_conversation


def tokens(value: object) -> int:
    found = re.fullmatch(r"(\d{1,10}(?:\.\d+)?)([km]?)", re.sub("[,_]", "", str(value).lower()))
    if not found:
        raise click.BadParameter(f"{value!r} is not a number of tokens, such as 200000, 200k or 1m")
    return round(float(found[1]) * {"": 1, "k": 1e3, "m": 1e6}[found[2]])


@click.command("budget")
@click.argument("reference", metavar="[ID]", required=False)
@click.option("--project", metavar="NAME|PATH", help="Take this project's latest conversation.  [default: .]")
@click.option("--agent", metavar="NAME", help="Take this agent's latest conversation.")
@click.option("--window", type=tokens, help="The context window, such as 200k or 1m.  [default: the model's]")
@click.option("--reserve", type=tokens, default=RESERVE, show_default=True, help="Room to keep for the answer.")
@click.option("--all", "in_full", is_flag=True, help="List every turn and item, however many.")
@click.option("--status-line", is_flag=True, help="Print one line, from the payload of Claude Code's statusLine.")
@json_option
def command(
    reference: str | None,
    project: str | None,
    agent: str | None,
    window: int | None,
    reserve: int,
    in_full: bool,
    status_line: bool,
    as_json: bool,
) -> None:
    """Show where a conversation's context went.

    Without ID, it is this project's latest. Totals are the provider's own counts; figures marked ~ are estimates.
    Dollars appear once config.toml has prices. Exits 1 when there is no usage to report.
    """
    if reference and (project or agent):
        raise click.UsageError("give an ID, or --project and --agent, but not both")
    if window == 0:
        raise click.BadParameter("it has to be above 0", param_hint="--window")
    scope = chosen(current_store(events=True))
    if status_line:
        click.echo(line(scope, sys.stdin.buffer.read(), reserve))
        return
    if reference:
        conversation, _ = find_conversation(scope, reference)
    else:
        try:
            conversation = latest(chosen(scope.store, agent=agent), project)
        except NotFoundError as error:
            raise nothing_found(str(error)) from None
    budget = Budget(scope, conversation)
    if not budget.timeline.replies:
        raise nothing_found(f"{conversation.short} ({conversation.agent}) has no token counts in its transcript")
    report = budget.report(window, reserve)
    if as_json:
        echo_json(report)
    else:
        from deja.cli.terminal.budget import show_budget

        show_budget(report, in_full, priced=bool(scope.store.settings["prices"]))
