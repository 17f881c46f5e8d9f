"""`deja budget` for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from deja.cli.output import counted
from deja.cli.terminal.tables import MISSING, Cell, bar, heading, line, number, percent, rounded, show, table
from deja.reports.measures import Json, ratio

Section = Iterator[RenderableType]

MAX_TURNS, MAX_ROWS = 20, 8
_PARTS = {
    "overhead": "Fixed overhead",
    "conversation": "Conversation",
    "tool_results": "Tool results",
    "memory": "Recalled memory",
    "output": "Output",
}
_REASONS = {
    "read_again": "read again",
    "never_used": "not named again",
    "whole_file": "whole file",
    "failed_output": "failed output",
    "unfiltered_search": "broad search",
}
_WINDOWS = {"given": "", "reported": "", "assumed": " (assumed; set --window)"}


def show_budget(report: Json, in_full: bool, priced: bool) -> None:
    rows = None if in_full else MAX_ROWS
    show(
        _title(report),
        _turns(report, None if in_full else MAX_TURNS),
        _split(report),
        _cache(report, rows),
        _subagents(report, rows),
        _cost(report) if priced else (),
        _avoidable(report["avoidable"], rows),
        _servers(report["unused_mcp_servers"]),
        [line("~ marks an estimate from sizes in bytes. Other counts are the provider's.", "dim")],
    )


def _title(report: Json) -> Section:
    if report["title"]:
        yield line(report["title"], "bold")
    agent = f"{report['agent']} subagent" if report["parent"] else report["agent"]
    facts = [line(report["id"], "yellow"), line(report["project"], "cyan"), line(agent)]
    yield Text("  ").join([*facts, line(", ".join(report["models"])), line(_replies(report["usage"]["replies"]))])


def _turns(report: Json, limit: int | None) -> Section:
    context, turns = report["context"], report["turns"]
    window = context["window"]
    against = f"of a window of {window:,}{_WINDOWS[context['window_source']]}" if window else "against the peak"
    yield heading("Context", f"after each turn, {against}")
    shown = turns[-limit:] if limit else turns
    rows: list[Sequence[Cell]] = []
    for turn in shown:
        if turn["after_compaction"]:
            rows.append(("", "", line("── compacted ──", "magenta"), "", ""))
        tight = window and turn["context"] > window - context["reserve"]
        gauge = bar(turn["context"], window or context["peak"], style="red" if tight else "cyan")
        replies = "copied" if turn["copied"] else number(turn["usage"]["replies"])
        rows.append((str(turn["turn"]), number(turn["context"]), gauge, replies, line(turn["prompt"], "dim")))
    yield table((">Turn", ">Tokens", "", ">Replies", "*Prompt"), rows)
    if hidden := turns[: len(turns) - len(shown)]:
        cuts = sum(turn["after_compaction"] for turn in hidden)
        compactions = f", with {counted(cuts, 'compaction')}" if cuts else ""
        yield _note(f"--all lists the earlier turns too{compactions}.", "dim")
    yield _note(_headroom(context))


def _headroom(context: Json) -> str:
    if context["tokens"] is None:
        return f"Just compacted, so the next reply will tell the size. The peak was {context['peak']:,}."
    held = f"Now {context['tokens']:,} with the last answer."
    if context["headroom"] is None:
        return f"{held} The window is not known; --window gives the headroom."
    if context["headroom"] < 0:
        return f"{held} No headroom: {-context['headroom']:,} short of the {context['reserve']:,} reserved."
    return f"{held} Headroom {context['headroom']:,} after reserving {context['reserve']:,}."


def _split(report: Json) -> Section:
    last, every = report["estimated_split"]["last_reply"], report["estimated_split"]["all_replies"]
    total = sum(every.values())
    rows: list[Sequence[Cell]] = []
    for part, label in _PARTS.items():
        sizes = [f"{'~' if tokens and part != 'output' else ''}{tokens:,}" for tokens in (last[part], every[part])]
        rows.append((label, *sizes, percent(ratio(every[part], total, 6)), bar(every[part], total)))
    rows.append([line(cell, "bold") for cell in ("Total", number(sum(last.values())), number(total), "", "")])
    yield heading("Where it went", "each reply is sent all that came before")
    yield table(("", ">Last reply", ">All replies", ">Share", "*"), rows)


def _cache(report: Json, limit: int | None) -> Section:
    usage, breaks = report["usage"], report["cache_breaks"]
    yield heading("Cache", f"{percent(usage['cache_hit_rate'])} of input was read from it")
    yield _note(f"{usage['cache_reads']:,} read, {usage['cache_writes']:,} written, {usage['uncached']:,} uncached.")
    worst = sorted(breaks, key=lambda found: found["missed"], reverse=True)[:limit]
    if worst:
        rows = [(str(found["turn"]), number(found["missed"]), _cause(found)) for found in breaks if found in worst]
        yield table((">Broke in turn", ">Missed", "*Likely cause"), rows)
        yield from _more(len(breaks) - len(worst))


def _cause(found: Json) -> str:
    minutes = round(found["idle_seconds"] / 60)
    idle = f"{minutes} minutes" if minutes < 120 else f"{round(minutes / 60):,} hours"
    causes = {"compaction": "compaction", "model": "the model changed", "idle": f"{idle} since the last reply"}
    return causes.get(found["cause"], "not in the transcript")


def _subagents(report: Json, limit: int | None) -> Section:
    subagents = sorted(report["subagents"], key=lambda subagent: subagent["usage"]["input"], reverse=True)
    if not subagents:
        return

    def row(name: Text, usage: Json, title: str) -> Sequence[Cell]:
        counts = [number(usage[field]) for field in ("replies", "input", "output")]
        return (name, *counts, percent(usage["cache_hit_rate"]), line(title, "dim"))

    rows = [row(line(each["id"] or MISSING, "yellow"), each["usage"], each["title"]) for each in subagents[:limit]]
    rows.append(row(line("In all", "bold"), report["usage_with_subagents"], "this conversation and every subagent"))
    yield heading("Subagents", "each has a context of its own, not counted above")
    yield table(("", ">Replies", ">Input", ">Output", ">Cached", "*"), rows)
    yield from _more(len(subagents[limit:]) if limit else 0)


def _cost(report: Json) -> Section:
    own, whole = report["usage"]["dollars"], report["usage_with_subagents"]["dollars"]
    yield heading("Cost", "at the prices in config.toml")
    if own is not None:
        yield _note(f"${own:,.2f}" + (f"; ${whole:,.2f} with subagents" if whole and report["subagents"] else ""))
    if report["unpriced_models"]:
        yield _note(f"Prices are missing for {', '.join(model or '(unnamed)' for model in report['unpriced_models'])}.")


def _avoidable(items: list[Json], limit: int | None) -> Section:
    if not items:
        yield heading("Avoidable", "no large read, failure or search stands out")
        return
    sent: Counter[str] = Counter()
    for item in items:
        sent[item["reason"]] += item["estimated_tokens_sent"]
    rows = [
        (
            f"~{item['estimated_tokens_sent']:,}",
            f"~{item['estimated_tokens']:,}",
            number(item["times_sent"]),
            str(item["turn"]),
            line(_REASONS[item["reason"]], "yellow"),
            item["subject"],
        )
        for item in items[:limit]
    ]
    yield heading("Avoidable", "the biggest results, with the cost of resending them")
    yield table((">In all", ">Tokens", ">Sent", ">Turn", "Why", "*What"), rows)
    yield from _more(len(items) - len(rows))
    yield _note(f"In all: {', '.join(f'{_REASONS[why]} ~{rounded(tokens)}' for why, tokens in sent.most_common())}.")


def _servers(names: list[str]) -> Section:
    if names:
        yield heading("MCP servers attached and never called", "part of the fixed overhead")
        yield _note(", ".join(names))


def _more(count: int) -> Section:
    if count:
        yield _note(f"{count:,} smaller; --all lists them.", "dim")


def _note(text: str, style: str = "") -> Padding:
    return Padding(line(text, style), (0, 0, 0, 2), expand=False)


def _replies(count: int) -> str:
    return "1 reply" if count == 1 else f"{count:,} replies"
