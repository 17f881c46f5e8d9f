"""deja's own log: what the hook and the MCP server handed to a model, and when they stayed silent."""

from __future__ import annotations

from collections.abc import Iterable

from deja.evidence.transcript import timestamp
from deja.reports.measures import Json, estimate
from deja.reports.projects import labels
from deja.store import conversations, events
from deja.store.events import Retrieval
from deja.store.reader import Conversation
from deja.store.references import find_conversation
from deja.store.scope import Scope


def blocks_in(scope: Scope, conversation: Conversation) -> list[Retrieval]:
    """The blocks that the hook put into a conversation, with those that a fork took over from its origin."""
    sources = [(conversation.session, events.LATEST)]
    sources += [(name, (until + 1) * events.NANO) for name, until in conversations.origins(scope, conversation.id)]
    return [block for source in sources for block in events.blocks_in(scope, conversation.agent, *source)]


def logged(scope: Scope, reference: str | None) -> list[Retrieval]:
    """All that the scope shows, or what went into the conversation that has an id. The newest comes first."""
    wanted = find_conversation(scope, reference)[0] if reference else None
    return [r for r in events.retrievals(scope) if not wanted or (r.agent, r.session) == (wanted.agent, wanted.session)]


def entries(scope: Scope, retrievals: Iterable[Retrieval]) -> list[Json]:
    """Retrievals with their prompts and blocks, as `deja log` prints them."""
    found = []
    for retrieval in retrievals:
        prompt, block = events.texts(scope, retrieval)
        conversation = conversations.by_session(scope, retrieval.agent, retrieval.session)
        found.append(
            {
                "time": timestamp(retrieval.time),
                "via": retrieval.via,
                "id": conversation and conversation.short,
                "session": retrieval.session or None,
                "agent": retrieval.agent,
                **labels(scope, retrieval.project),
                "prompt": prompt,
                "block": block if retrieval.size else "",
                "bytes": retrieval.size,
                "estimated_tokens": estimate(retrieval.size),
                "ms": round(retrieval.micros / 1000, 1),
            }
        )
    return found
