"""Find conversations, as far as a scope lets them show. Fast zone."""

from __future__ import annotations

from deja.records import kinds
from deja.store import ids
from deja.store.reader import Conversation, Store
from deja.store.scope import Scope


def by_session(scope: Scope, agent: str, session: str) -> Conversation | None:
    """The conversation that an agent knows by its own id."""
    found = scope.conversations("session = ? AND agent = ?", session, agent)
    return found[0] if found else None


def subagents(scope: Scope, conversation: Conversation) -> list[Conversation]:
    """Those that a conversation started itself, in the order in which they were stored."""
    where = "parent = ? AND parent != '' AND agent = ? ORDER BY c.id"  # the index leaves out those without a parent
    return scope.conversations(where, conversation.session, conversation.agent)


def origins(scope: Scope, conversation: int) -> list[tuple[str, int]]:
    """The sessions that a conversation was forked from, each with the time of the last turn that it copied."""
    sql = "SELECT session, origin, last_turn FROM forks JOIN conversations c ON c.id = origin WHERE conversation = ?"
    last = "SELECT coalesce(max(time), 0) FROM records WHERE id BETWEEN ? AND ?"
    return [
        (session, scope.store.value(last, *ids.record_range(origin, turn, turn)))
        for session, origin, turn in scope.store.rows(sql, conversation)
    ]


def calling_deja(store: Store, since: float) -> tuple[str, str]:
    """The agent and session that have a call to deja under way, if any. A scope is made from them, so it takes none."""
    latest = "SELECT id, turns, agent, session FROM conversations WHERE ended > ? ORDER BY ended DESC LIMIT 20"
    sql = "SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND kind = ? AND outcome IS NULL AND time > ?"
    for conversation, turn, agent, session in store.rows(latest, since):
        if store.value(sql, *ids.record_range(conversation, turn), kinds.MEMORY, since):
            return agent, session
    return "", ""


def by_agent(store: Store) -> dict[str, tuple[int, int]]:
    """How many each agent has, and when the last one ended."""
    return {row[0]: row[1:] for row in store.rows("SELECT agent, count(*), max(ended) FROM conversations GROUP BY 1")}
