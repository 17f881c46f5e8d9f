"""What a conversation carried in its context and could have done without."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from deja.records import kinds
from deja.reports.measures import Json, estimate
from deja.reports.timeline import Timeline
from deja.shell import reads
from deja.store.reader import Stored

MIN_TOKENS = 500  # a smaller result is not worth a change of habit
MIN_WHOLE_FILE = 2000  # a smaller file is cheaper to read whole than to search first

_ALL = ""  # the part of a file that a whole read covers
_FILE_NAME = re.compile(r"[\w.@+-]+")


def avoidable(timeline: Timeline, records: list[Stored]) -> list[Json]:
    """The costliest first. Each call is listed once, under the first reason that fits."""
    items = []
    for record, reason, subject in _judged(records):
        tokens, times = estimate(record.size), timeline.times_sent(timeline.first_sent(record))
        if times and tokens >= (MIN_WHOLE_FILE if reason == "whole_file" else MIN_TOKENS):
            items.append(
                {
                    "reason": reason,
                    "turn": record.turn,
                    "subject": subject.removeprefix(f"{record.cwd}/"),
                    "estimated_tokens": tokens,
                    "times_sent": times,
                    "estimated_tokens_sent": tokens * times,
                }
            )
    return sorted(items, key=lambda item: item["estimated_tokens_sent"], reverse=True)


def unused_servers(records: Iterable[Stored], tools: Iterable[str]) -> list[str]:
    """The MCP servers that the transcript shows as attached, and that none of `tools` belongs to."""
    attached = {name for record in records if record.kind == kinds.CONTEXT for name in record.data.get("servers", ())}
    called = set(tools)
    return sorted(name for name in attached if not any(tool.startswith(f"mcp__{name}__") for tool in called))


def _judged(records: list[Stored]) -> Iterator[tuple[Stored, str, str]]:
    """Calls with the reason against them, and the file, command or pattern that they were about."""
    last_named = _last_named(records)
    asked_for = {name for record in records if record.kind in kinds.OPENS_TURN for name in _names(record)}
    held: dict[str, set[str]] = {}  # path: the parts of it that are in the context and still current
    for record in records:
        if record.kind == kinds.COMPACTION:
            held.clear()
        elif record.kind == kinds.EDIT:
            held.pop(record.target, None)
        elif not record.outcome and (read := _read(record)):
            path, part = read
            name, parts = os.path.basename(path), held.setdefault(path, set())
            if _ALL in parts or part in parts:
                yield record, "read_again", path
            elif name not in asked_for and last_named.get(name, 0) < record.id:
                yield record, "never_used", path
            elif part == _ALL:
                yield record, "whole_file", path
            if record.outcome is not None:
                parts.add(part)
        elif record.kind in (kinds.RUN, kinds.TOOL):
            if record.outcome or record.detail:
                yield record, "failed_output", record.text or f"{record.tool} {record.target}".strip()
            elif record.tool == "Grep" and not record.data:
                yield record, "unfiltered_search", f"Grep {record.target}"
            elif estimate(record.size) >= MIN_TOKENS and reads.is_unfiltered_search(record.text):
                yield record, "unfiltered_search", record.text
            # A command that names a file may have changed it.
            held = {path: parts for path, parts in held.items() if os.path.basename(path) not in record.text}


def _read(record: Stored) -> tuple[str, str] | None:
    """The file that a call reads, and a name for the part of it."""
    if record.kind == kinds.READ:
        return record.target, str(record.id) if record.data else _ALL  # the archive does not keep the range
    if record.kind == kinds.RUN and (read := reads.file_read(record.text)):
        return os.path.normpath(os.path.join(record.cwd, read[0])), _ALL if read[1] else record.text
    return None


def _last_named(records: list[Stored]) -> dict[str, int]:
    """For each word that could be a file's name, the last record in which the agent said or used it."""
    return {
        name: record.id
        for record in records
        if record.kind in (kinds.AGENT, *kinds.CALLS) and not _read(record)
        for name in _names(record)
    }


def _names(record: Stored) -> list[str]:
    return [
        *(word.lstrip("@").rstrip(".") for word in _FILE_NAME.findall(record.text)),
        os.path.basename(record.target),
    ]
