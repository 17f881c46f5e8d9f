from __future__ import annotations

import shutil
import sys

import click

from deja.cli.columns import age, fitted, widest
from deja.cli.filters import agent_option, chosen, project_option, since_option
from deja.cli.output import current_store, echo_json, json_option, nothing_found, styled
from deja.recall.browse.listing import NO_HISTORY, Listed, recent
from deja.text.safe import quoted

LEAST_TITLE = 40  # cells; with fewer, each title gets a line of its own


@click.command("list")
@project_option
@agent_option
@since_option
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="Conversations to list.")
@json_option
def command(project: str | None, agent: str | None, since: str | None, limit: int, as_json: bool) -> None:
    """List recent conversations, and how each ended.

    The last active comes first, with its id, age, agent, project, branch, outcome and title. Subagents are left out.
    Exits 1 when there are none.

    \b
      deja list --project . --since yesterday
    """
    found = recent(chosen(current_store(), project, agent, since), limit)
    if as_json:
        echo_json({"conversations": [listed.as_json() for listed in found]})
    if not found:
        raise nothing_found("no conversation fits; try fewer options" if project or agent or since else NO_HISTORY)
    if not as_json:
        click.echo("\n".join(_table(found, shutil.get_terminal_size().columns if sys.stdout.isatty() else 0)))


def _table(found: list[Listed], width: int) -> list[str]:
    """Without a width, as in a pipe, nothing is cut."""
    columns = [  # its cells, the most that it may take, and its colour
        ([each.conversation.short for each in found], 16, "yellow"),
        ([age(each.conversation.ended) for each in found], 5, None),
        ([each.conversation.agent for each in found], 10, None),
        ([quoted(each.scope.store.project(each.project).name) for each in found], 17, "cyan"),
        ([quoted(each.conversation.branch) for each in found], 20, "green"),
        ([each.outcome for each in found], 12, None),
    ]
    sized = [
        (cells, size, colour) for cells, most, colour in columns if (size := widest(cells, most if width else 999))
    ]
    left = width - sum(size + 2 for _, size, _ in sized)
    lines = []
    for i, each in enumerate(found):
        facts = "  ".join(styled(fitted(cells[i], size), fg=colour) for cells, size, colour in sized)
        if width and left < LEAST_TITLE:
            lines += [facts.rstrip(), "  " + styled(fitted(each.title, width - 2).rstrip(), bold=True)]
        else:
            lines.append(f"{facts}  {fitted(each.title, left) if width else each.title}".rstrip())
    return lines
