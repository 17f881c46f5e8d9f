from __future__ import annotations

import os
import sys
import webbrowser
from pathlib import Path

import click

from deja.cli.filters import agent_option, chosen, project_option, since_option
from deja.cli.output import current_store, echo_json, json_option, styled
from deja.reports.page import page_data, save
from deja.system import host


@click.command("view")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the page.  [default: view.html in deja's data directory]",
)
@click.option("--no-open", is_flag=True, help="Do not open it in a browser.")
@project_option
@agent_option
@since_option
@json_option
def command(
    output: Path | None, no_open: bool, project: str | None, agent: str | None, since: str | None, as_json: bool
) -> None:
    """Write a page of charts and recalls, and open it.

    The page is one HTML file that needs no server or network. It quotes your prompts, so only you can read it.
    With --json, its data is printed and no page is written.
    """
    if output and as_json:
        raise click.UsageError("--json writes no page, so it takes no --output")
    store = current_store(events=True)
    given = {"project": project, "agent": agent, "since": since}
    flags = " ".join(f"--{name} {value}" for name, value in given.items() if value)
    data = page_data(chosen(store, project, agent, since), flags)
    if as_json:
        echo_json(data)
        return
    path = Path(os.path.realpath(output or store.home.page))
    save(data, path)
    click.echo(styled(str(path)))
    if host.has_screen() and sys.stdout.isatty() and not no_open:
        webbrowser.open(path.as_uri())
