"""`deja stats` for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from deja.cli.output import counted
from deja.cli.terminal.tables import MISSING, heading, line, number, percent, rounded, show, table
from deja.reports.measures import Json

_CHANNELS = {"hook": "hook", "mcp": "MCP"}


def show_stats(total: Json, groups: dict[str, list[Json]]) -> None:
    note = "~ marks an estimate, at 4 bytes a token. Other counts are measured."
    breakdowns = (_breakdown(grouping, rows) for grouping, rows in groups.items())
    show(_history(total), _memory(total), _models(total), *breakdowns, [line(note, "dim")])


def _facts(title: str, rows: list[tuple[str, str, str]]) -> Iterator[RenderableType]:
    yield heading(title)
    cells = [(Text(f"{name:26}"), Text(f"{value:>9}", "cyan"), line(note)) for name, value, note in rows]
    yield table(("", ">", "*"), cells, header=False)


def _history(total: Json) -> Iterator[RenderableType]:
    subagents = f", {counted(total['subagents'], 'subagent')}" if total["subagents"] else ""
    tokens = f"{rounded(total['input_tokens'])} tokens in, {rounded(total['output_tokens'])} out"
    rows = [
        ("Conversations", number(total["conversations"]), counted(total["prompts"], "prompt") + subagents),
        ("Only in deja", number(total["only_in_deja"]), "whose transcripts are gone"),
        ("Corpus", f"~{rounded(total['estimated_corpus_tokens'])}", "tokens of stored text"),
        ("Prompt to output", _ratio(total["prompt_to_output"]), tokens if total["replies"] else "no usage recorded"),
    ]
    return _facts("History", rows)


def _memory(total: Json) -> Iterator[RenderableType]:
    silence, injected, rows = total["silence"], total["injected"], []
    if not any(latency["count"] for latency in total["latency_ms"].values()):
        return iter([heading("Memory"), Text("  No retrievals are logged. They begin after `deja install`.")])
    for channel, name in _CHANNELS.items():
        tokens = total["estimated_tokens_per_retrieval"][channel]
        note = f"median; p95 ~{number(tokens['p95'])}; {tokens['count']:,} served" if tokens["count"] else "none served"
        rows.append((f"Tokens per retrieval, {name}", _estimated(tokens["median"]), note))
    rows.append(("Corpus to retrieval", _ratio(total["corpus_to_retrieval"]), "median, against the project's corpus"))
    for channel, name in _CHANNELS.items():
        if (latency := total["latency_ms"][channel])["count"]:
            rows.append((f"Latency, {name}", f"{latency['median']:,.1f} ms", f"median; p95 {latency['p95']:,.1f} ms"))
    once = f"tokens in {counted(injected['blocks'], 'block')}"
    share = f"; {percent(injected['share_of_input'])} of all input" if injected["share_of_input"] else ""
    rows += [
        ("Silence", percent(silence["share"]), f"{silence['silent']:,} of {counted(silence['prompts'], 'prompt')}"),
        ("Injected", f"~{rounded(injected['estimated_tokens'])}", once),
        ("Injected, with resends", f"~{rounded(injected['estimated_tokens_sent'])}", f"tokens{share}"),
    ]
    return _facts("Memory", rows)


def _models(total: Json) -> Iterator[RenderableType]:
    models = total["models"]
    if not models:
        return
    priced = [model for model in models if model["dollars"] is not None]
    rows = [
        (
            model["model"] or "(unnamed)",
            number(model["replies"]),
            rounded(model["input"]),
            percent(model["cache_hit_rate"]),
            rounded(model["output"]),
            _dollars(model["dollars"]),
        )
        for model in models
    ]
    columns = ("*", ">Replies", ">Input", ">Cached", ">Output", ">Dollars")[: None if priced else -1]
    yield heading("By model", "" if total["dollars"] is None else f"{_dollars(total['dollars'])} in all")
    yield table(columns, [row[: len(columns)] for row in rows])
    if len(priced) < len(models):
        yield Text('  For dollars, give a model\'s prices under [prices."MODEL"] in config.toml.', "dim")


def _dollars(amount: float | None) -> str:
    return MISSING if amount is None else f"${amount:,.2f}"


def _breakdown(grouping: str, groups: list[Json]) -> Iterator[RenderableType]:
    columns = ("*", ">Convs", ">Prompts", ">Input", ">In:out", ">Blocks", ">Median", ">Silent", ">Resent")
    names = Counter(group[grouping] for group in groups)
    rows = [
        (
            f"{group[grouping]} ({group['project_id']})" if names[group[grouping]] > 1 else group[grouping] or "(none)",
            number(group["conversations"]),
            number(group["prompts"]),
            rounded(group["input_tokens"]) if group["replies"] else MISSING,
            _ratio(group["prompt_to_output"]),
            number(group["injected"]["blocks"]),
            _estimated(group["estimated_tokens_per_retrieval"]["hook"]["median"]),
            percent(group["silence"]["share"]),
            f"~{rounded(sent)}" if (sent := group["injected"]["estimated_tokens_sent"]) else MISSING,
        )
        for group in groups
    ]
    shown = len(columns) if any(group["latency_ms"]["hook"]["count"] for group in groups) else columns.index(">Blocks")
    yield heading(f"By {grouping}")
    yield table(columns[:shown], [row[:shown] for row in rows])


def _ratio(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.{0 if value >= 10 else 1}f}:1"


def _estimated(tokens: float | None) -> str:
    return MISSING if tokens is None else f"~{number(tokens)}"
