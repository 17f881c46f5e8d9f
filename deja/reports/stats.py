"""What memory costs, over any part of the history."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple, TypeVar

from deja.records import kinds
from deja.reports import prices
from deja.reports.measures import Json, estimate, ratio, spread
from deja.reports.projects import labels
from deja.reports.timeline import Reply, Timeline, totals
from deja.store import events, ids, usage
from deja.store.conversations import origins
from deja.store.events import Retrieval
from deja.store.scope import Scope

Group = TypeVar("Group", bound=Hashable)

PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),
    "month": lambda day: day.isoformat()[:7],
}
GROUPINGS = ("project", "agent", *PERIODS)


class Cell(NamedTuple):
    """The smallest part of the history that is told apart."""

    project: int | None
    agent: str
    day: date
    after: tuple[int, ...]  # those of the moments that were asked about which it follows


@dataclass
class Tally:
    conversations: set[int] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    retrievals: list[Retrieval] = field(default_factory=list)

    def add(self, other: Tally) -> None:
        self.conversations |= other.conversations
        self.counts.update(other.counts)
        self.retrievals += other.retrievals


class Stats:
    """One pass over the archive and the log, which can then be grouped in any way."""

    def __init__(self, scope: Scope, moments: Sequence[int] = ()) -> None:
        """No cell lies across any of the `moments`."""
        self.scope, self._moments = scope, list(moments)
        self._usage: dict[str, list[usage.Span]] = defaultdict(list)  # by model
        self.cells: dict[Cell, Tally] = defaultdict(Tally)
        self._conversations = {conversation.id: conversation for conversation in scope.conversations()}
        self._corpus: Counter[int | None] = Counter()  # bytes of stored text in each project
        self._exists = cache(os.path.exists)
        self._read_archive()
        self._read_log()

    def total(self) -> Json:
        whole = Tally()
        for tally in self.cells.values():
            whole.add(tally)
        corpus = estimate(sum(self._corpus.values()))
        return self.figures(whole) | {"estimated_corpus_tokens": corpus} | self._bill()

    def _bill(self) -> Json:
        """Each model's tokens, the most input first, and dollars where the config has every price that they need."""
        rates, sums, models = self.scope.store.settings["prices"], [], []
        for model, spans in self._usage.items():
            uncached, writes, reads, output, hourly = map(sum, zip(*(span.tokens for span in spans), strict=True))
            if uncached or writes or reads or output:
                sums.append(Reply(0, 0, 0, model, False, uncached, writes, reads, output, hourly))
                figures = totals(sums[-1:]) | {"replies": sum(span.replies for span in spans)}
                models.append({"model": model} | figures | {"dollars": prices.dollars(sums[-1:], rates)})
        return {"dollars": prices.dollars(sums, rates), "models": sorted(models, key=lambda model: -model["input"])}

    def by(self, grouping: str) -> list[Json]:
        """Periods in order; projects and agents with the most input first."""
        if grouping in PERIODS:
            periods = self.grouped(lambda cell: [PERIODS[grouping](cell.day)])
            return [{grouping: period} | periods[period] for period in sorted(periods)]
        if grouping == "agent":
            rows = [{"agent": agent} | figures for agent, figures in self.grouped(lambda cell: [cell.agent]).items()]
        else:
            projects = self.grouped(lambda cell: [cell.project or ids.EVERYWHERE])
            rows = [labels(self.scope, project) | figures for project, figures in projects.items()]
        return sorted(rows, key=lambda row: (row["input_tokens"], row["prompts"]), reverse=True)

    def grouped(self, groups_of: Callable[[Cell], Iterable[Group]]) -> dict[Group, Json]:
        """The figures of each group. A cell may belong to several."""
        groups: dict[Group, Tally] = defaultdict(Tally)
        for cell, tally in self.cells.items():
            for group in groups_of(cell):
                groups[group].add(tally)
        return {group: self.figures(tally) for group, tally in groups.items()}

    def figures(self, tally: Tally) -> Json:
        counts = tally.counts
        conversations = [self._conversations[number] for number in tally.conversations]
        files = [conversation.file for conversation in conversations if not conversation.parent]
        channels = {name: [r for r in tally.retrievals if r.channel == name] for name in ("hook", "mcp")}
        blocks = [estimate(retrieval.size) for retrieval in channels["hook"] if retrieval.size]
        prompts = [retrieval for retrieval in channels["hook"] if retrieval.via == "prompt"]
        silent = sum(not retrieval.size for retrieval in prompts)
        corpus_ratios = (self._corpus[r.project] / r.size for r in tally.retrievals if r.size and r.project)
        return {
            "conversations": len(files),
            "subagents": len(conversations) - len(files),
            "only_in_deja": sum(not self._exists(file) for file in files),
            "prompts": counts["prompts"],
            "replies": counts["replies"],
            "input_tokens": counts["input"],
            "output_tokens": counts["output"],
            "prompt_to_output": ratio(counts["input"], counts["output"], 1),
            "estimated_tokens_per_retrieval": {
                name: spread(estimate(r.size) for r in served if r.size) for name, served in channels.items()
            },
            "corpus_to_retrieval": spread(corpus_ratios)["median"],
            "latency_ms": {name: spread(r.micros / 1000 for r in served) for name, served in channels.items()},
            "silence": {"prompts": len(prompts), "silent": silent, "share": ratio(silent, len(prompts))},
            "injected": {
                "blocks": len(blocks),
                "estimated_tokens": sum(blocks),
                "estimated_tokens_sent": counts["injected"],
                "share_of_input": ratio(counts["injected"], counts["input"], 6),
            },
        }

    def _read_archive(self) -> None:
        for span in usage.activity(self.scope, self._moments):
            if not (conversation := self._conversations.get(span.conversation)):  # it was stored since this began
                continue
            self._corpus[span.project] += span.size
            agent = conversation.agent
            if span.time >= self.scope.since and agent != kinds.NOTES and self.scope.agent in ("", agent):
                tally = self._tally(span.project, agent, span.time)
                tally.conversations.add(conversation.id)
                sent, output = sum(span.tokens[:3]), span.tokens[3]
                tally.counts.update(prompts=span.prompts, replies=span.replies, input=sent, output=output)
                if span.replies:
                    self._usage[span.model].append(span)

    def _tally(self, project: int | None, agent: str, time: int) -> Tally:
        after = tuple(moment for moment in self._moments if time >= moment)
        return self.cells[Cell(project, agent, date.fromtimestamp(time), after)]

    def _read_log(self) -> None:
        blocks: dict[tuple[str, str], list[tuple[Retrieval, Tally]]] = defaultdict(list)
        for retrieval in events.retrievals(self.scope):
            tally = self._tally(retrieval.project, retrieval.agent, retrieval.time)
            tally.retrievals.append(retrieval)
            if retrieval.size and retrieval.channel == "hook":
                blocks[retrieval.agent, retrieval.session].append((retrieval, tally))
        times_sent: Counter[int] = Counter()
        for conversation in self._conversations.values() if blocks else ():
            carried = [block for block, _ in blocks.get((conversation.agent, conversation.session), ())]
            for session, until in origins(self.scope, conversation.id):
                carried += [block for block, _ in blocks.get((conversation.agent, session), ()) if block.time <= until]
            if carried := [block for block in carried if block.via != events.SUBAGENT]:
                timeline = Timeline(usage.replies_and_compactions(self.scope, conversation))
                for block in carried:
                    times_sent[block.id] += timeline.times_sent(timeline.first_sent_block(block))
        for served in blocks.values():
            for block, tally in served:  # once at least, even where the agent records no usage
                tally.counts["injected"] += estimate(block.size) * max(1, times_sent[block.id])
