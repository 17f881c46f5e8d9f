"""The stretch of history that a digest is drawn from. Its size is bounded, however large the store is."""

from __future__ import annotations

from deja.evidence.entry import Citation, cite
from deja.index import reader, units
from deja.index.passage import Unit
from deja.store import history, ids
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.markdown import plain

CONVERSATIONS = 30
STEPS, ALL_STEPS = 250, 1500  # prompts, commands and edits: the latest of one conversation, and of all
PASSAGES, ALL_PASSAGES = 100, 800


class Stretch:
    """Some turns of a conversation in one project."""

    def __init__(self, conversation: Conversation, project: int, first: int = 0, last: int = ids.LAST_TURN) -> None:
        self.conversation, self.project, self.first, self.last = conversation, project, first, last
        self.span = ids.record_range(conversation.id, first, last)
        self.steps: list[Stored] = []  # prompts, edits and commits, in order

    def cite(self, place: Stored | Unit) -> Citation:
        return cite(self.conversation, place.turn, place.time)


def said(scope: Scope, unit: Unit) -> str:
    return plain(reader.text(scope, unit))


def recent(scope: Scope, project: int) -> list[Stretch]:
    """A project's latest conversations, the newest first."""
    found = reader.latest_conversations(scope, project, CONVERSATIONS)
    return loaded(scope, [Stretch(conversation, project) for conversation in found])


def loaded(scope: Scope, stretches: list[Stretch]) -> list[Stretch]:
    """As many as the bound allows, with their steps."""
    left = ALL_STEPS
    for count, stretch in enumerate(stretches):
        if left <= 0:
            return stretches[:count]
        stretch.steps = history.milestones(scope, stretch.span, stretch.project, STEPS)
        left -= len(stretch.steps)
    return stretches


def speech(scope: Scope, stretch: Stretch) -> tuple[list[Unit], int]:
    """What lasts of what the user typed, and with what the agent closed a turn; and how many passages that took."""
    span = ids.passage_range(stretch.project, stretch.conversation.id, stretch.first, stretch.last)
    passages = reader.gist(scope, span, PASSAGES, latest=True)
    return [
        passage.unit(i)
        for passage in passages
        for i, flags in enumerate(passage.flags)
        if units.is_quotable(flags) and (flags & units.ROLE == units.USER or flags & units.CLOSING)
    ], len(passages)
