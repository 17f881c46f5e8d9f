"""Find conversations, as far as a scope lets them show. Fast zone."""

from __future__ import annotations

from deja.store.reader import Conversation
from deja.store.scope import Scope


def by_session(scope: Scope, agent: str, session: str) -> Conversation | None:
    """The conversation that an agent knows by its own id."""
    found = scope.conversations("session = ? AND agent = ?", session, agent)
    return found[0] if found else None


def subagents(scope: Scope, conversation: Conversation) -> list[Conversation]:
    """Those that a conversation started itself, in the order in which they were stored."""
    where = "parent = ? AND parent != '' AND agent = ? ORDER BY c.id"  # the index leaves out those without a parent
    return scope.conversations(where, conversation.session, conversation.agent)
