"""Where one conversation's tokens went."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from deja.errors import NotFoundError
from deja.evidence.titles import title
from deja.evidence.transcript import about, timestamp
from deja.hook import windows
from deja.records import kinds
from deja.reports import prices
from deja.reports.avoidable import avoidable, unused_servers
from deja.reports.measures import Json
from deja.reports.retrievals import blocks_in
from deja.reports.split import Split, split
from deja.reports.timeline import Reply, Timeline, cache_breaks, totals
from deja.store import conversations, usage
from deja.store.reader import Conversation, Stored
from deja.store.references import narrowed
from deja.store.scope import Scope
from deja.text.safe import clipped

RESERVE = 32_000
CLAUDE_WINDOWS = (200_000, 1_000_000)


def latest(scope: Scope, project: str | None) -> Conversation:
    """A project's last conversation with token counts; by default the current folder's, which may have no history."""
    if (project or scope.project) and (found := next(usage.metered(narrowed(scope, project or ".")), None)):
        return found
    other = next(usage.metered(scope), None)
    hint = f"; the latest elsewhere is `deja budget {other.short}`" if other else ""
    raise NotFoundError(f"{project or 'this project'} has no conversation with token counts{hint}")


class Budget:
    def __init__(self, scope: Scope, conversation: Conversation) -> None:
        self.scope, self.conversation = scope, conversation
        self.measures = usage.measures(scope, conversation)
        self.timeline = Timeline(self.measures)
        self.splits = split(self.timeline, self.measures, blocks_in(scope, conversation))
        self.peak = max((reply.context for reply in self.timeline.replies), default=0)

    def window(self) -> tuple[int | None, str]:
        """The context window and how it is known. A Claude conversation that no hook saw does not state it."""
        home, agent, session = self.scope.store.home, self.conversation.agent, self.conversation.session
        reported = (record.window for record in reversed(self.measures) if record.window)
        if stated := next(reported, 0) or windows.stated(home, agent, session):
            return stated, "reported"
        fitting = [window for window in CLAUDE_WINDOWS if window >= self.peak]
        if fitting and any("claude" in reply.model for reply in self.timeline.replies):
            return fitting[0], "assumed"
        return None, "unknown"

    def sent(self) -> dict[str, int]:
        """Each part of the context, summed over the conversation's own replies."""
        own = [parts for parts, reply in zip(self.splits, self.timeline.replies, strict=True) if not reply.copied]
        sums = {name: sum(getattr(parts, name) for parts in own) for name in Split._fields}
        sums["conversation"] += sum(call.context for call in self.timeline.side_calls if not call.copied)
        return sums

    def report(self, window: int | None = None, reserve: int = RESERVE) -> Json:
        """All of it, for a conversation that has replies."""
        timeline, rates = self.timeline, self.scope.store.settings["prices"]
        visible, subagents = self.scope.turns(self.conversation.id), list(self._subagents())
        everything = timeline.billed + [reply for _, replies, _ in subagents for reply in replies]
        tools = [record.tool for record in self.measures] + [tool for *_, called in subagents for tool in called]

        def billed(replies: list[Reply]) -> Json:
            return totals(replies) | {"dollars": prices.dollars(replies, rates)}

        return about(self.scope, self.conversation) | {
            "started": timestamp(self.conversation.started),
            "ended": timestamp(self.conversation.ended),
            "models": list(dict.fromkeys(reply.model for reply in timeline.replies + timeline.side_calls)),
            "context": self._context(window, reserve),
            "turns": list(self._turns(visible)),
            "usage": billed(timeline.billed),
            "estimated_split": self._split(),
            "cache_breaks": list(cache_breaks(timeline.replies)),
            "subagents": [name | {"usage": billed(replies)} for name, replies, _ in subagents],
            "usage_with_subagents": billed(everything),
            "unpriced_models": prices.unpriced(everything, rates),
            "avoidable": avoidable(timeline, visible),
            "unused_mcp_servers": unused_servers(visible, tools),
        }

    def _context(self, given: int | None, reserve: int) -> Json:
        window, source = (given, "given") if given else self.window()
        last = self.timeline.replies[-1]
        tokens = None if self.timeline.just_compacted else last.context + last.output
        return {
            "tokens": tokens,
            "peak": self.peak,
            "window": window,
            "window_source": source,
            "reserve": reserve,
            "headroom": window - reserve - tokens if window and tokens is not None else None,
        }

    def _turns(self, records: list[Stored]) -> Iterator[Json]:
        """A row for each turn, and another where a compaction falls inside one."""
        prompts = {record.turn: record.text for record in records if record.kind in kinds.OPENS_TURN}
        numbered = enumerate(self.timeline.replies)
        side_calls: dict[int, list[Reply]] = {}
        for call in self.timeline.side_calls:
            side_calls.setdefault(call.turn, []).append(call)
        for (turn, _), group in groupby(numbered, lambda pair: (pair[1].turn, self.timeline.stretch(pair[0]))):
            replies = [reply for _, reply in group]
            yield {
                "turn": turn,
                "time": timestamp(replies[0].time),
                "prompt": _brief(prompts.get(turn, "")),
                "after_compaction": replies[0].after_compaction,
                "copied": all(reply.copied for reply in replies),
                "context": replies[-1].context,
                "usage": totals([reply for reply in replies + side_calls.pop(turn, []) if not reply.copied]),
            }

    def _split(self) -> Json:
        return {
            "last_reply": self.splits[-1]._asdict() | {"output": self.timeline.replies[-1].output},
            "all_replies": self.sent() | {"output": sum(reply.output for reply in self.timeline.billed)},
        }

    def _subagents(self) -> Iterator[tuple[Json, list[Reply], set[str]]]:
        """Each one at any depth: its name, its own replies, and the tools that it called."""
        if inline := [reply for reply in self.timeline.inline if not reply.copied]:
            yield {"id": None, "title": "subagents recorded in this transcript"}, inline, set()
        family, seen = [self.conversation], {self.conversation.id}
        for parent in family:
            for child in sorted(conversations.subagents(self.scope, parent), key=lambda child: child.started):
                if child.id in seen or child.hidden:
                    continue
                seen.add(child.id)
                family.append(child)
                records = self.scope.turns(child.id)
                name = {"id": child.short, "title": title(self.scope, child)}
                yield name, Timeline(records).billed, {record.tool for record in records}


def _brief(text: str) -> str:
    return clipped(" ".join(text.split()), 200)
