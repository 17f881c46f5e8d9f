"""deja's own log: what the hook and the MCP server handed to a model, and when they stayed silent."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from deja.lookup.reading import timestamp
from deja.reports.measures import Json, estimate
from deja.reports.selection import Selection
from deja.store import ids, repos
from deja.store.reader import Conversation, Store

_NANO = 1_000_000_000
_LATEST = (1 << 63) - 1
_SELECT = "SELECT id, via, agent, session, cwd, project, length(CAST(reply AS BLOB)), micros FROM events"


@dataclass(slots=True)
class Retrieval:
    """A row of `events`, without its texts."""

    id: int  # when it happened, in nanoseconds
    via: str
    agent: str
    session: str
    cwd: str
    project: int | None
    size: int  # bytes that the model got; 0 is a silence
    micros: int

    @property
    def time(self) -> int:
        return self.id // _NANO

    @property
    def tokens(self) -> int:
        return estimate(self.size)

    @property
    def channel(self) -> str:
        return "mcp" if self.via.startswith("mcp:") else "hook"


def selected(store: Store, selection: Selection) -> Iterator[Retrieval]:
    """Newest first. Saving a note retrieves nothing."""

    @cache
    def is_excluded(cwd: str) -> bool:
        return repos.covered(store.db, store.settings["projects.exclude"], repos.real_path(cwd))

    @cache
    def project_at(cwd: str) -> int | None:
        return repos.find_project(store.db, cwd)

    since = min(max(selection.since, 0) * _NANO, _LATEST)
    for row in store.rows(f"{_SELECT} WHERE id >= ? AND via != 'mcp:remember' ORDER BY id DESC", since):
        retrieval = Retrieval(*row)
        if retrieval.project is None:  # a project's first prompt is logged before any of its history is stored
            retrieval.project = project_at(retrieval.cwd)
        if selection.has(retrieval.project, retrieval.agent) and not is_excluded(retrieval.cwd):
            yield retrieval


def blocks_in(store: Store, conversation: Conversation) -> list[Retrieval]:
    """The blocks that the hook put into a conversation, with those that a fork took over from its origin."""
    sql = f"{_SELECT} WHERE agent = ? AND session = ? AND id < ? AND reply != '' AND via NOT LIKE 'mcp:%'"
    sources = [(conversation.session, _LATEST)]
    sources += [(session, (until + 1) * _NANO) for session, until in origins(store, conversation.id)]
    return [Retrieval(*row) for source in sources for row in store.rows(sql, conversation.agent, *source)]


def origins(store: Store, conversation: int) -> list[tuple[str, int]]:
    """The sessions that a conversation was forked from, each with the time of the last turn that it copied."""
    sql = "SELECT session, origin, last_turn FROM forks JOIN conversations c ON c.id = origin WHERE conversation = ?"
    last = "SELECT coalesce(max(time), 0) FROM records WHERE id BETWEEN ? AND ?"
    return [
        (session, store.value(last, *ids.record_range(origin, turn, turn)))
        for session, origin, turn in store.rows(sql, conversation)
    ]


def entries(store: Store, retrievals: Iterable[Retrieval]) -> list[Json]:
    """Retrievals with their prompts and blocks, as `deja log` prints them."""
    found = []
    for retrieval in retrievals:
        prompt, block = store.rows("SELECT prompt, reply FROM events WHERE id = ?", retrieval.id)[0]
        sql = "SELECT short FROM conversations WHERE session = ? AND agent = ?"
        project = store.project(retrieval.project or ids.EVERYWHERE)
        found.append(
            {
                "time": timestamp(retrieval.time),
                "via": retrieval.via,
                "id": store.value(sql, retrieval.session, retrieval.agent),
                "session": retrieval.session or None,
                "agent": retrieval.agent,
                "project": project.name or None,
                "project_id": project.uid or None,
                "prompt": prompt,
                "block": block,
                "bytes": retrieval.size,
                "estimated_tokens": retrieval.tokens,
                "ms": round(retrieval.micros / 1000, 1),
            }
        )
    return found
