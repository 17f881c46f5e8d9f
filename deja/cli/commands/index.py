from __future__ import annotations

import sys
from contextlib import ExitStack
from typing import Any

import click

from deja.cli.embedding import embed_with_progress
from deja.cli.output import counted, echo_json, json_option, warn
from deja.config import default_home
from deja.ingest.run import Summary, index
from deja.sources import all_sources
from deja.store.health import census
from deja.store.home import Home
from deja.store.reader import Store
from deja.store.scope import Scope


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Rebuild the search tables from the archive and reread all transcripts.")
@json_option
def command(rebuild: bool, as_json: bool) -> None:
    """Read new transcripts into the store.

    The hooks do this in the background; this waits until the store is current, and with the semantic extra until all
    of it is embedded. Nothing is ever dropped: history whose transcript is gone survives --rebuild.
    """
    summary = index_with_progress(default_home(), rebuild)
    embed_with_progress(default_home())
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
    with Store(default_home()) as store:
        scope = Scope.by_hand(store)
        found, projects = census(scope), len(scope.allowed()) - 1
    if not found:
        return "No conversations found yet; they will be indexed as you work."
    conversations, subagents = (sum(count[n] for count in found.values()) for n in (0, 1))
    labels = {name: sources[name].label if name in sources else name for name in found}
    agents = ", ".join(f"{labels[name]} {count.conversations}" for name, count in found.items())
    text = f"{counted(conversations, 'conversation')} in {counted(projects, 'project')} ({agents})"
    text += f", with {counted(subagents, 'subagent')}." if subagents else "."
    text += f" Read {counted(summary.files, 'file')}"
    return text + (f", skipping {counted(summary.skipped, 'damaged or oversized line')}." if summary.skipped else ".")
