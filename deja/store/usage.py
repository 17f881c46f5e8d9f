"""Token counts and sizes. Hidden work still fills a context, so it is counted here, and never quoted. Fast zone."""

from __future__ import annotations

from deja.records import kinds
from deja.store import ids
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.system.native import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

_CONTEXT = "json_extract(data, '$[0]') + json_extract(data, '$[1]') + json_extract(data, '$[2]')"
_TOKENS = [f"json_extract(data, '$[{n}]')" for n in range(4)]
_TOKENS.append(f"min({_TOKENS[1]}, json_extract(data, '$[4]'))")
# Every time zone's midnight falls on a quarter of an hour, so these sums can be regrouped into local days.
_ACTIVITY = f"""
    SELECT id >> 36, place, max(time), {{band}}, CASE kind WHEN 'usage' THEN tool ELSE '' END,
           sum(length(CAST(text || target || detail AS BLOB))), sum(kind = 'user'), sum(kind = 'usage'),
           {", ".join(f"total(CASE kind WHEN 'usage' THEN {tokens} END)" for tokens in _TOKENS)}
    FROM records WHERE NOT copied GROUP BY 1, 2, time / 900, 4, 5"""


class Measure:
    """A record without its words."""

    SELECT = """
        SELECT id, kind, time, tool, length(CAST(text AS BLOB)), size, copied,
               CASE kind WHEN 'usage' THEN target ELSE '' END, CASE WHEN kind IN ('usage', 'context') THEN data END
        FROM records"""

    def __init__(self, row: Sequence[Any]) -> None:
        self.id: int = row[0]
        self.turn = ids.locate_record(self.id)[1]
        self.kind: str = row[1]
        self.time: int = row[2]
        self.tool: str = row[3]
        self.written: int = row[4]  # the bytes of its text
        self.size: int = row[5]
        self.copied = bool(row[6])
        self.target: str = row[7]  # only of a usage record, as is `data`
        data = parse_json(row[8] or "{}")
        self.data: Any = data if self.kind == kinds.USAGE else None
        self.window: int = data.get("window", 0) if self.kind == kinds.CONTEXT else 0


class Span:
    """The work of one conversation in one directory, within a quarter of an hour and with one model or none."""

    def __init__(self, row: Sequence[Any], project: int) -> None:
        self.project = project
        self.conversation: int = row[0]
        self.time: int = row[2]  # of its last record
        self.model: str = row[4]
        self.size: int = row[5]  # bytes of text
        self.prompts: int = row[6]
        self.replies: int = row[7]
        self.tokens = list(map(int, row[8:]))  # as in the data of a usage record


def measures(scope: Scope, conversation: Conversation) -> list[Measure]:
    """One for each record, in order, even if it is hidden or void."""
    sql = f"{Measure.SELECT} WHERE id BETWEEN ? AND ? ORDER BY id"
    return list(map(Measure, scope.store.rows(sql, *ids.record_range(conversation.id))))


def replies_and_compactions(scope: Scope, conversation: Conversation) -> list[Stored]:
    """Only those that may show."""
    where = "r.id BETWEEN ? AND ? AND kind IN (?, ?) ORDER BY r.id"
    return scope.records(where, *ids.record_range(conversation.id), kinds.USAGE, kinds.COMPACTION)


def contexts(scope: Scope, conversation: Conversation, start: int | None = None) -> list[tuple[int, int | None]]:
    """Each reply's record and the tokens that it was sent, or None for a compaction: from a record on, or the last."""
    first, last = ids.record_range(conversation.id)
    sql = f"""SELECT id, CASE kind WHEN 'usage' THEN {_CONTEXT} END FROM records
              WHERE id BETWEEN ? AND ? AND kind IN ('usage', 'compaction') AND target = '' ORDER BY id"""
    return scope.store.rows(sql, start, last) if start else scope.store.rows(f"{sql} DESC LIMIT 1", first, last)


def metered(scope: Scope) -> Iterator[Conversation]:
    """Conversations in which the provider counted tokens, the latest first. Subagents belong to their parents."""
    sql = "SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND kind = ? AND target = '' AND NOT copied LIMIT 1"
    for found in scope.conversations("parent = '' AND ended >= ? ORDER BY ended DESC, c.id DESC", scope.since):
        selected = scope.allows(found.project) and scope.agent in ("", found.agent) and not found.hidden
        if selected and scope.store.value(sql, *ids.record_range(found.id), kinds.USAGE):
            yield found


def activity(scope: Scope, moments: list[int]) -> Iterator[Span]:
    """All of it, even before `scope.since`. No span lies across that, or across any of some other moments."""
    projects = dict(scope.store.rows("SELECT id, project FROM places"))
    band = " + ".join(f"(time >= {moment:d})" for moment in (scope.since, *moments))
    for row in scope.store.rows(_ACTIVITY.format(band=band)):
        if row[1] in projects and scope.allows(projects[row[1]], row[1]):
            yield Span(row, projects[row[1]])
