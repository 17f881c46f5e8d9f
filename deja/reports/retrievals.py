"""deja's own log: what the hook and the MCP server handed to a model, and when they stayed silent."""

from __future__ import annotations

from collections.abc import Iterable

from deja.evidence.transcript import timestamp
from deja.reports.measures import Json, estimate
from deja.store import events, ids
from deja.store.events import Retrieval
from deja.store.reader import Conversation
from deja.store.scope import Scope


def blocks_in(scope: Scope, conversation: Conversation) -> list[Retrieval]:
    """The blocks that the hook put into a conversation, with those that a fork took over from its origin."""
    sources = [(conversation.session, events.LATEST)]
    sources += [(session, (until + 1) * events.NANO) for session, until in origins(scope, conversation.id)]
    return [block for source in sources for block in events.blocks_in(scope, conversation.agent, *source)]


def origins(scope: Scope, conversation: int) -> list[tuple[str, int]]:
    """The sessions that a conversation was forked from, each with the time of the last turn that it copied."""
    sql = "SELECT session, origin, last_turn FROM forks JOIN conversations c ON c.id = origin WHERE conversation = ?"
    last = "SELECT coalesce(max(time), 0) FROM records WHERE id BETWEEN ? AND ?"
    return [
        (session, scope.store.value(last, *ids.record_range(origin, turn, turn)))
        for session, origin, turn in scope.store.rows(sql, conversation)
    ]


def entries(scope: Scope, retrievals: Iterable[Retrieval]) -> list[Json]:
    """Retrievals with their prompts and blocks, as `deja log` prints them."""
    found = []
    for retrieval in retrievals:
        prompt, block = events.texts(scope, retrieval)
        sql = "SELECT short FROM conversations WHERE session = ? AND agent = ?"
        project = scope.store.project(retrieval.project or ids.EVERYWHERE)
        found.append(
            {
                "time": timestamp(retrieval.time),
                "via": retrieval.via,
                "id": scope.store.value(sql, retrieval.session, retrieval.agent),
                "session": retrieval.session or None,
                "agent": retrieval.agent,
                "project": project.name or None,
                "project_id": project.uid or None,
                "prompt": prompt,
                "block": block,
                "bytes": retrieval.size,
                "estimated_tokens": estimate(retrieval.size),
                "ms": round(retrieval.micros / 1000, 1),
            }
        )
    return found
