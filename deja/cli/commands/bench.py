from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from deja.cli.output import counted, echo_json, json_option, styled

seed_option = click.option("--seed", type=int, default=1, show_default=True, help="Decides the generated history.")


class Benchmarks(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in this file's order


@click.group("bench", cls=Benchmarks)
def command() -> None:
    """Measure deja on generated history.

    Each benchmark runs in a temporary home, and neither reads nor changes your own history.
    """


@command.command()
@seed_option
@click.option("-v", "--verbose", is_flag=True, help="Show each prompt that went wrong, with its block.")
@json_option
def recall(seed: int, verbose: bool, as_json: bool) -> None:
    """Score search and the hook's block.

    Counts how often search ranks the right conversation first, how often the block carries the answer, and how often
    there is no block when history has none.
    """
    from deja.bench.recall import measure

    report = measure(seed)
    if as_json:
        echo_json(report)
        return
    click.echo(f"{report.conversations} conversations, seed {seed}\n")
    _rows(
        ("Search", f"hit@1 {report.hit_at_1}%, hit@3 {report.hit_at_3}%, hit@5 {report.hit_at_5}%, MRR {report.mrr}"),
        ("Answered", f"{report.answered}% of {report.answerable} prompts that history answers"),
        ("Silent", f"{report.silent}% of {report.unanswerable} that it does not"),
        *((f"  {kind}", f"{tally['right']}/{tally['of']}") for kind, tally in report.kinds.items()),
    )
    for miss in report.misses if verbose else ():
        click.echo(styled(f"\n{miss.kind}, in {miss.project}: {miss.prompt}", bold=True))
        click.echo(f"Wanted: {', '.join(miss.wanted) or 'no block'}\n{miss.block or 'There was no block.'}")


@command.command()
@seed_option
@json_option
def context(seed: int, as_json: bool) -> None:
    """Compare the tokens that it takes to supply an earlier fact.

    The arms are deja's block, replaying the conversations that a search finds, grep, and nothing.
    """
    from deja.bench.context import measure

    report = measure(seed)
    if as_json:
        echo_json(report)
        return
    click.echo(f"{report.chains} task chains and {report.controls} controls, seed {seed}")
    click.echo(f"Tokens are an estimate: {report.token_estimate}\n")
    layout = "{:<8}{:>8}{:>12}{:>10}{:>21}{:>13}"
    click.echo(layout.format("", "median", "p10-p90", "coverage", "median when covered", "on controls"))
    for name, arm in report.arms.items():
        spread, covered = f"{arm.p10_tokens}-{arm.p90_tokens}", arm.median_tokens_when_covered or "-"
        click.echo(layout.format(name, arm.median_tokens, spread, f"{arm.coverage}%", covered, arm.control_tokens))


@command.command()
@click.option("--mb", type=click.IntRange(1), default=50, show_default=True, help="Megabytes of history.")
@click.option("--prompts", type=click.IntRange(1), default=200, show_default=True, help="Runs of the hook.")
@click.option(
    "--conversations",
    type=click.IntRange(1),
    default=10_000,
    show_default=True,
    help="Short conversations, for the second freshness check.",
)
@click.option(
    "--passages",
    type=click.IntRange(0),
    default=5000,
    show_default=True,
    help="Passages in a second history, all in one project; 0 leaves it out.",
)
@seed_option
@json_option
def speed(mb: int, prompts: int, conversations: int, passages: int, seed: int, as_json: bool) -> None:
    """Time indexing, the hook and the commands.

    The history is written under TMPDIR and removed afterwards. Times move with the machine's load, so compare figures
    from one run. The floor is this Python starting and importing sqlite3.
    """
    from deja.bench.speed import measure

    def announce(stage: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"{stage}...", err=True)

    report = measure(seed, mb, prompts, conversations, passages, announce)
    if as_json:
        echo_json(report)
        return
    click.echo(f"Seed {seed}, {report['cores']} cores. Times are medians unless marked.\n")
    _speed_rows(report)
    if passages:
        click.echo("\nIn one project\n")
        _speed_rows(report["one_project"])


@command.command()
@click.argument("paths", metavar="[TRANSCRIPT]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@seed_option
@json_option
def compaction(paths: tuple[Path, ...], seed: int, as_json: bool) -> None:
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


_HOOK = "{median_ms:.1f} ms, {median_over_floor} x floor, {cpu_over_floor} x its CPU; a block for {fired_percent}%"
_COST = "{median_ms:.0f} ms, {cpu_ms:.0f} ms of CPU (at most {most_cpu_ms:.0f}), at most {peak_memory_mb} MB"
_COMMAND = _COST + "; answers {answered_percent}%"
_SPEED_ROWS = (
    ("History", "history", "{mb:,} MB in {conversations:,} conversations"),
    ("Passages", "history", "{passages:,}, at most {largest_project_passages:,} in a project"),
    ("First index", "index", "{seconds} s, {cpu_seconds} s of CPU, at most {peak_memory_mb} MB of memory a process"),
    ("Store", "index", "{store_mb} MB"),
    ("Floor", "hook", "{floor_ms:.1f} ms"),
    ("Hook", "hook", _HOOK),
    ("Hook, p95", "hook", "{p95_ms:.1f} ms, {p95_over_floor} x floor"),
    ("Hook that starts the worker", "live_hook", "{median_ms:.1f} ms, {extra_ms:+.1f} ms on the same prompt"),
    ("Hook before a tool call", "tool_hook", _HOOK),
    ("Hook at a conversation's start", "start_hook", _HOOK),
    ("Lexical query, warm", "query", "{lexical_median_ms:.2f} ms, p99 {lexical_p99_ms:.2f} ms"),
    ("With rerank and packing", "query", "{whole_median_ms:.2f} ms, p99 {whole_p99_ms:.2f} ms"),
    (
        "Freshness check",
        "freshness",
        "{median_ms:.2f} ms; {many_median_ms:.2f} at {many_conversations:,} conversations",
    ),
    ("Indexing one more turn", "turn", _COST),
    ("Looking at every file", "sweep", _COST),
    ("The same in a big transcript", "append", "{big_ms:.1f} ms at {big_mb} MB, {big_over_small} x a small one"),
    ("deja recall", "search", _COMMAND),
    *((f"deja {name}", name, _COMMAND) for name in ("list", "how", "fix", "blame", "lessons", "digest")),
    ("deja digest SUBJECT", "digest_subject", _COMMAND),
)


def _speed_rows(report: dict[str, Any]) -> None:
    _rows(*((label, text.format_map(report[section])) for label, section, text in _SPEED_ROWS if section in report))


def _rows(*rows: tuple[str, str]) -> None:
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        click.echo(f"{label:<{width}}  {text}")
