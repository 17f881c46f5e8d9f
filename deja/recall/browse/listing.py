"""Recent conversations, for `deja list`, the browser and agents. The work done for each is bounded."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from deja.errors import NotFoundError
from deja.evidence import titles, transcript
from deja.evidence.entry import PLAIN, Citation, Entry, Line
from deja.index import latest
from deja.recall.browse import outcomes
from deja.store import conversations, references
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted

STEPS = 80  # the last of a conversation, from which its outcome is told
NO_HISTORY = "there are no conversations yet; `deja doctor` shows where deja looks for them"


class Listed:
    """A conversation at a glance. Its parts are read when they are asked for."""

    def __init__(self, scope: Scope, conversation: Conversation, project: int) -> None:
        self.scope, self.conversation, self.project = scope, conversation, project

    @cached_property
    def title(self) -> str:
        return titles.title(self.scope, self.conversation)

    @cached_property
    def outcome(self) -> str:
        """One of the words in `outcomes`."""
        return outcomes.outcome(self._ending)

    @property
    def reply(self) -> str:
        """How the agent's last message begins, unless the user has rejected it."""
        last = next(filter(transcript.is_reply, reversed(self._ending)), None)
        return titles.beginning(last.text) if last and last.turn not in self.conversation.rejected else ""

    @cached_property
    def _ending(self) -> list[Stored]:
        return conversations.ending(self.scope, self.conversation.id, STEPS, titles.READ)

    def entry(self) -> Entry:
        """One line, for an agent."""
        conversation, scope = self.conversation, self.scope
        label = "" if self.project == scope.project else f"project {scope.store.project(self.project).name}"
        facts = [clipped(quoted(conversation.branch), 60), f"last turn {conversation.turns}", self.outcome]
        line = Line(PLAIN, self.title, 200, remark=f" ({', '.join(filter(None, facts))})")
        return Entry(Citation(conversation.short, conversation.ended, conversation.agent, label), [line])

    def as_json(self) -> dict[str, Any]:
        conversation = self.conversation
        return transcript.about(self.scope, conversation, self.project) | {
            "branch": conversation.branch,
            "started": transcript.timestamp(conversation.started),
            "ended": transcript.timestamp(conversation.ended),
            "turns": conversation.turns,
            "outcome": self.outcome,
            "reply": self.reply,
        }


def recent(scope: Scope, limit: int, prefix: str = "") -> list[Listed]:
    """The last active first, within the scope's projects, agent and date. `prefix` is that of their short ids."""
    found = latest.conversations(scope, limit, prefix)
    return [Listed(scope, scope.conversation(conversation), project) for conversation, project in found]


def find(scope: Scope, reference: str) -> tuple[Conversation, range | None]:
    """As `references.find_turns`, where `last` is this project's latest conversation or, if it has none, any's."""
    name, colon, turns = reference.strip().partition(":")
    if name != references.LAST:
        return references.find_turns(scope, reference)

    here = recent(scope.own(), 1) if scope.project and scope.allows(scope.project) else []
    found = here or recent(scope, 1)
    if not found:
        raise NotFoundError(NO_HISTORY)
    return references.find_turns(scope, found[0].conversation.short + colon + turns)
