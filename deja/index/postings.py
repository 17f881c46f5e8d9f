"""Whole lists of the passages that hold a term, for a search that may spend more than a prompt."""

from __future__ import annotations

from bisect import bisect_left

import orjson

from deja.store import ids
from deja.store.scope import Scope


class Postings:
    """The passages of some projects that hold all of some terms, in order of id."""

    def __init__(self, scope: Scope, terms: list[str], projects: list[int], among: bytes = b"") -> None:
        """`among` narrows it to the conversations that were given to `chosen`."""
        sql = f"""SELECT '[' || coalesce(group_concat(rowid), '') || ']' FROM postings
                  WHERE postings MATCH ?1 AND rowid BETWEEN ?2 AND ?3
                  AND (?4 = x'' OR substr(?4, 1 + (rowid >> 28 & {ids.LAST_CONVERSATION}), 1) = x'01')"""
        query = " AND ".join(f'"{term}"' for term in terms)
        self.passages: list[int] = []
        for span in _spans(projects):
            self.passages += orjson.loads(scope.store.value(sql, query, *span, among))
        self.passages.sort()

    def count(self, span: tuple[int, int]) -> int:
        """How many lie between two ids, both included."""
        return bisect_left(self.passages, span[1] + 1) - bisect_left(self.passages, span[0])

    def conversations(self) -> set[int]:
        return {passage >> 28 & ids.LAST_CONVERSATION for passage in self.passages}


def chosen(conversations: list[int]) -> bytes:
    """A byte for each conversation. SQLite would build an index of a list for every query."""
    flags = bytearray(max(conversations, default=0) + 1)
    for conversation in conversations:
        flags[conversation] = 1
    return bytes(flags)


def completions(scope: Scope, start: str, projects: list[int], limit: int) -> dict[str, int]:
    """The commonest longer terms that begin with some letters, and how many passages hold each."""
    sql = f"""SELECT term, sum(passages) FROM frequencies WHERE term > ?1 AND term < ?1 || char(1114111)
              AND project IN ({",".join(map(str, projects))}) GROUP BY term ORDER BY 2 DESC LIMIT ?2"""
    return dict(scope.store.rows(sql, start, limit))


def with_conversations(weights: dict[int, float], of_conversation: dict[int, float]) -> dict[int, float]:
    """The weight of each passage, plus that of its conversation. Passages of other conversations are left out."""
    last = ids.LAST_CONVERSATION
    return {
        passage: weight + more
        for passage, weight in weights.items()
        if (more := of_conversation.get(passage >> 28 & last)) is not None
    }


def _spans(projects: list[int]) -> list[tuple[int, int]]:
    """The ids of some projects' passages, in as few ranges as will do."""
    spans: list[tuple[int, int]] = []
    for low, high in map(ids.project_range, sorted(projects)):
        spans.append((spans.pop()[0] if spans and spans[-1][1] + 1 == low else low, high))
    return spans
