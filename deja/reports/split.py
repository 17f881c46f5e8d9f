"""Divide each reply's context among what filled it.

Providers count only the whole, so the parts are estimates. They are fitted to each reply's growth, and always add up
to the provider's number.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from deja.records import kinds
from deja.reports.measures import estimate
from deja.reports.timeline import Timeline
from deja.store.events import Retrieval
from deja.store.usage import Measure

# Code and logs take more tokens than bytes / 4, up to about this many times more. Growth beyond that is something
# that the archive does not size, such as the text of an edit, an image or a skill.
DENSEST = 2


class Split(NamedTuple):
    overhead: int
    conversation: int
    tool_results: int
    memory: int


def split(timeline: Timeline, records: Iterable[Measure], blocks: Iterable[Retrieval]) -> list[Split]:
    """One for each reply."""
    arrivals = _arrivals(timeline, records, blocks)
    smallest = min((reply.context for reply in timeline.replies), default=0)
    splits: list[Split] = []
    overhead = 0
    for n, reply in enumerate(timeline.replies):
        new = arrivals[n]
        if not n:
            overhead = min(smallest, max(0, reply.context - sum(new.values())))
        room = reply.context - overhead
        if not n or reply.after_compaction:
            results, memory = 0 if n else new["results"], new["memory"]
        else:
            before, last = timeline.replies[n - 1], splits[-1]
            memory = last.memory + new["memory"]
            growth = reply.context - before.context - new["memory"]
            said = new["typed"] + max(new["written"], before.output)
            if growth >= 0:
                results = last.tool_results + _results_share(growth, said, new["results"])
            else:  # the client dropped something without a compaction, and does not say what
                results = last.tool_results * max(0, room - memory) // max(1, last.tool_results + last.conversation)
        memory = min(memory, room)
        results = min(results, room - memory)
        splits.append(Split(overhead, room - memory - results, results, memory))
    return splits


def _results_share(growth: int, said: int, results: int) -> int:
    if growth < said + results:
        return growth * results // (said + results)
    return min(growth - said, results * DENSEST)


def _arrivals(timeline: Timeline, records: Iterable[Measure], blocks: Iterable[Retrieval]) -> dict[int, Counter[str]]:
    """Estimated tokens that each reply was the first to be sent."""
    arrivals: dict[int, Counter[str]] = defaultdict(Counter)
    for record in records:
        if record.kind in kinds.OPENS_TURN or record.kind == kinds.SUMMARY:
            arrivals[timeline.first_sent(record)]["typed"] += estimate(record.written)
        elif record.kind in (kinds.AGENT, *kinds.CALLS):
            new = arrivals[timeline.first_sent(record)]
            new["written"] += estimate(record.written)
            new["memory" if record.kind == kinds.MEMORY else "results"] += estimate(max(0, record.size))
    for block in blocks:
        arrivals[timeline.first_sent_block(block)]["memory"] += estimate(block.size)
    return arrivals
