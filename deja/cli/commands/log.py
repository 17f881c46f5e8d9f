from __future__ import annotations

from datetime import datetime
from itertools import islice

import click

from deja.cli.filters import agent_option, chosen, project_option, since_option
from deja.cli.output import current_store, echo_json, json_option, nothing_found, styled
from deja.reports import retrievals
from deja.reports.measures import Json
from deja.text.safe import clipped

PROMPT_BYTES = 300


@click.command("log")
@click.argument("reference", metavar="[ID]", required=False)
@project_option
@agent_option
@since_option
@click.option("--all", "silences", is_flag=True, help="Include the prompts that got nothing.")
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=10, show_default=True, help="Entries to list.")
@json_option
def command(
    reference: str | None,
    project: str | None,
    agent: str | None,
    since: str | None,
    silences: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Show what deja handed to a model, and for which prompt.

    The newest comes first. With ID, only what went into that conversation. Exits 1 when nothing was handed over.
    """
    scope = chosen(current_store(events=True), project, agent, since)
    logged = retrievals.logged(scope, reference)
    entries = retrievals.entries(scope, islice((r for r in logged if silences or r.size), limit))
    if as_json:
        echo_json({"entries": entries})
    if not entries:
        raise nothing_found("nothing was injected; --all lists the silences" if logged else "no retrievals are logged")
    if not as_json:
        click.echo("\n\n".join(map(_as_text, entries)))


def _as_text(entry: Json) -> str:
    when = datetime.fromisoformat(entry["time"].replace("Z", "+00:00")).astimezone()
    size = f"{entry['bytes']:,} bytes (~{entry['estimated_tokens']:,} tokens)" if entry["block"] else "silent"
    heading = [
        f"{when:%Y-%m-%d %H:%M:%S}",
        entry["id"] and styled(entry["id"], fg="yellow"),
        entry["project"] and styled(entry["project"], fg="cyan"),
        styled(entry["agent"]),
        styled(f"{size}  {entry['ms']} ms", dim=True),
    ]
    asked = clipped(" ".join(entry["prompt"].split()), PROMPT_BYTES)
    cause = styled(entry["via"] + (": " if asked else ""), fg="green") + styled(asked)
    return "\n".join(filter(None, ["  ".join(filter(None, heading)), cause, styled(entry["block"])]))
