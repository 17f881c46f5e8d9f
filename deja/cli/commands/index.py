from __future__ import annotations

import sys
from contextlib import ExitStack
from typing import Any

import click

from deja.cli.output import counted, echo_json, json_option, warn
from deja.config import default_home
from deja.ingest.run import Summary, index
from deja.sources import all_sources
from deja.store.home import Home


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Rebuild the search tables from the archive and reread all transcripts.")
@json_option
def command(rebuild: bool, as_json: bool) -> None:
    """Read new transcripts into the store.

    The hooks do this in the background; this waits until the store is current. Nothing is ever dropped: history
    whose transcript is gone survives --rebuild.
    """
    summary = index_with_progress(default_home(), rebuild)
    if as_json:
        echo_json({name: value for name, value in vars(summary).items() if name != "finished"})
        return
    click.echo(describe(summary))
    for problem in summary.unreadable:
        warn(f"could not read {problem}")


def index_with_progress(home: Home, rebuild: bool = False) -> Summary:
    with ExitStack() as stack:
        bars: list[Any] = []

        def draw(done: int, total: int) -> None:
            if not bars:
                bars.append(stack.enter_context(click.progressbar(length=total, label="Indexing", file=sys.stderr)))
            bars[0].update(max(0, done - bars[0].pos))

        return index(home, rebuild=rebuild, progress=draw if sys.stderr.isatty() else None)


def describe(summary: Summary) -> str:
    sources = all_sources()
    found = {sources[agent].label: count for agent, count in summary.conversations.most_common() if agent in sources}
    if not found:
        return "No conversations found yet; they will be indexed as you work."
    agents = ", ".join(f"{label} {count}" for label, count in found.items())
    text = f"{counted(sum(found.values()), 'conversation')} in {counted(summary.projects, 'project')} ({agents})."
    text += f" Read {counted(summary.files, 'file')}"
    return text + (f", skipping {counted(summary.skipped, 'damaged or oversized line')}." if summary.skipped else ".")
