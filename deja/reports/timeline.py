"""A conversation as the provider billed it: a row of replies, each of which was sent all that came before."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from deja.records import kinds
from deja.reports.measures import Json, ratio
from deja.store.events import MID_TURN, Retrieval
from deja.store.reader import Stored
from deja.store.usage import Measure

INLINE_SUBAGENT = "subagent"  # the target of a subagent's usage, where a client wrote it into the parent's transcript


@dataclass(slots=True)
class Reply:
    id: int
    turn: int
    time: int
    model: str
    copied: bool  # billed to the conversation that this one was forked from
    uncached: int
    cache_writes: int
    cache_reads: int
    output: int
    hour_writes: int = 0  # those of the cache writes that are kept for an hour
    after_compaction: bool = False

    @classmethod
    def of(cls, usage: Stored | Measure) -> Reply:
        reply = cls(usage.id, usage.turn, usage.time, usage.tool, usage.copied, *usage.data)
        reply.hour_writes = min(reply.hour_writes, reply.cache_writes)
        return reply

    @property
    def context(self) -> int:
        """All that the model was sent for this reply."""
        return self.uncached + self.cache_writes + self.cache_reads


class Timeline:
    """The replies of a conversation's own thread, and which of them were sent what."""

    def __init__(self, records: Iterable[Stored | Measure]) -> None:
        self.replies: list[Reply] = []
        self.inline: list[Reply] = []
        self.side_calls: list[Reply] = []  # billed with a reply, but not sent the context that it leaves
        self.just_compacted = False  # no reply has followed the last compaction
        for record in records:
            if record.kind == kinds.COMPACTION:
                self.just_compacted = True
            elif record.kind == kinds.USAGE and record.target == INLINE_SUBAGENT:
                self.inline.append(Reply.of(record))
            elif record.kind == kinds.USAGE and record.target:
                self.side_calls.append(Reply.of(record))
            elif record.kind == kinds.USAGE and any(record.data):
                self.replies.append(Reply.of(record))
                self.replies[-1].after_compaction, self.just_compacted = self.just_compacted, False
        self._ids = [reply.id for reply in self.replies]
        self._times = [reply.time for reply in self.replies]
        self._cuts = [n for n, reply in enumerate(self.replies) if reply.after_compaction] + [len(self.replies)]
        self._first_own = next((n for n, reply in enumerate(self.replies) if not reply.copied), len(self.replies))

    @property
    def billed(self) -> list[Reply]:
        """Every model call that this conversation paid for, its subagents' apart."""
        return [call for call in self.replies + self.side_calls if not call.copied]

    def first_sent(self, record: Stored | Measure) -> int:
        """The index of the first reply that was sent a record, or its result. It is past the end if none was."""
        following = bisect_right(self._ids, record.id)
        if record.kind not in (*kinds.CALLS, kinds.AGENT) or record.tool == "!":
            return following
        # The model wrote this in one reply, to be sent with the next. A reply's usage may be stored anywhere among
        # its blocks, but has the time of the last.
        before = self.replies[following - 1] if following else None
        after = self.replies[following] if following < len(self.replies) else None
        in_earlier = before and before.turn == record.turn and record.time <= before.time
        if after and after.turn == record.turn and (not in_earlier or record.time == after.time):
            return following + 1
        return following

    def first_sent_block(self, block: Retrieval) -> int:
        """The same for a block. One that answers a tool call can share its second with the reply that made it."""
        return (bisect_right if block.via in MID_TURN else bisect_left)(self._times, block.time)

    def stretch(self, index: int) -> int:
        """How many compactions came before a reply."""
        return bisect_right(self._cuts, index, hi=len(self._cuts) - 1)

    def times_sent(self, first: int) -> int:
        """How many of this conversation's own replies were sent something, from its first until a compaction."""
        return max(0, self._cuts[self.stretch(first)] - max(first, self._first_own))


def totals(replies: list[Reply]) -> Json:
    """The provider's numbers, summed."""
    sent, reads = sum(reply.context for reply in replies), sum(reply.cache_reads for reply in replies)
    return {
        "replies": len(replies),
        "input": sent,
        "uncached": sum(reply.uncached for reply in replies),
        "cache_writes": sum(reply.cache_writes for reply in replies),
        "cache_reads": reads,
        "cache_hit_rate": ratio(reads, sent),
        "output": sum(reply.output for reply in replies),
    }


CACHE_SECONDS = 300  # the shortest time for which providers keep a prompt cached
HOUR = 3600
# A smaller miss is the usual lag of a cache behind the end of the prompt.
MIN_MISS, MIN_MISS_SHARE = 2048, 0.2


def cache_breaks(replies: list[Reply]) -> Iterator[Json]:
    """The replies for which much of what had been sent before was not read from the cache, with the likely cause."""
    if not any(reply.cache_reads or reply.cache_writes for reply in replies):
        return
    lifetime = CACHE_SECONDS
    for number, (before, reply) in enumerate(pairwise(replies), 2):
        if before.cache_writes:
            lifetime = HOUR if before.hour_writes == before.cache_writes else CACHE_SECONDS
        reusable, idle = min(before.context, reply.context), max(0, reply.time - before.time)
        missed = reusable - reply.cache_reads
        if reply.copied or missed < max(MIN_MISS, reusable * MIN_MISS_SHARE):
            continue
        causes = {"compaction": reply.after_compaction, "model": reply.model != before.model}
        causes["idle"] = idle > lifetime
        cause = next((name for name, holds in causes.items() if holds), "unknown")
        yield {"turn": reply.turn, "reply": number, "missed": missed, "cause": cause, "idle_seconds": idle}
