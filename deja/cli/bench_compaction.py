from __future__ import annotations

from pathlib import Path

import click

from deja.cli.output import counted, echo_json, json_option


@click.command("compaction")
@click.argument("paths", metavar="[TRANSCRIPT]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--seed", type=int, default=1, show_default=True, help="Decides the generated history.")
@json_option
def command(paths: tuple[Path, ...], seed: int, as_json: bool) -> None:
    """Measure what compaction loses and deja gives back.

    Of the commands that worked and the errors before each compaction: the share that the summary kept, that deja's
    block restores, and that recall reaches. TRANSCRIPT is a Claude Code transcript or a folder of them, which is only
    read. Without one, a seeded set is used.
    """
    from deja.bench.compaction import SEEDED_SUMMARY_KEEPS, measure

    report = measure(paths, seed)
    if as_json:
        echo_json(report)
        return
    click.echo(f"{counted(report.compactions, 'compaction')} in {counted(report.transcripts, 'transcript')}")
    if not paths:
        click.echo(f"Seed {seed}. The summaries are generated to keep about {SEEDED_SUMMARY_KEEPS:.0%}.")
    layout = "{:<10}{:>6}{:>10}{:>8}{:>9}{:>9}"
    click.echo("\n" + layout.format("", "count", "summary", "block", "either", "recall"))
    for name, tally in (("Commands", report.commands), ("Errors", report.errors)):
        counts = (tally.summary, tally.block, tally.summary_or_block, tally.recall)
        click.echo(
            layout.format(name, tally.items, *(f"{n / tally.items:.0%}" if tally.items else "-" for n in counts))
        )
