"""Mark turns as wrong or outdated, so that they are never offered unasked again; and take the mark away."""

from __future__ import annotations

from dataclasses import dataclass

from deja.errors import DejaError, NotFoundError
from deja.evidence import transcript
from deja.records import kinds
from deja.store import conversations, events, history, references, rejections
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope

LISTED = 6  # turns that a receipt names


@dataclass
class Turn:
    conversation: Conversation
    opening: Stored  # the first of its records that shows

    @property
    def id(self) -> str:
        return f"{self.conversation.short}:{self.opening.turn}"


def named(scope: Scope, conversation: Conversation, wanted: int | range | None) -> list[Turn]:
    """Some turns of a conversation, or all that it has by now with those of its subagents."""
    family = [conversation, *(conversations.subagents(scope, conversation) if wanted is None else ())]
    found = [Turn(each, steps[0]) for each in family for steps in transcript.turns(scope, each, wanted).values()]
    if not found:
        raise NotFoundError(f"nothing is stored there; `deja show {conversation.short}` prints what is")
    return found


def of_last_block(scope: Scope, session: str = "") -> list[Turn]:
    """Those that the hook last quoted: in a session, or else in this project, or outside one anywhere.

    Pinned notes are left out. They come with every conversation, so they are not what was recalled wrongly.
    """
    block = events.last_block(scope, session)
    if block is None:
        where = " in this conversation" if session else " in this project" if scope.project else ""
        raise NotFoundError(f"deja has recalled nothing{where} yet; give the id of a turn, such as a41f09c2:7")
    found = [turn for reference in events.cited(scope, block) for turn in _still_there(scope, reference)]
    if not (found := [turn for turn in found if not is_pinned(scope, turn)]):
        raise NotFoundError("the last block quoted no turn that can be rejected; `deja log` shows it, with its ids")
    return found


def is_pinned(scope: Scope, turn: Turn) -> bool:
    if turn.conversation.agent != kinds.NOTES:
        return False
    return any(note.turn == turn.opening.turn for note in history.pinned_notes(scope, turn.conversation.id))


def mark(scope: Scope, turns: list[Turn], on: bool) -> str:
    """Returns a sentence that says what was done."""
    changed = [turn for turn in turns if (turn.opening.turn in turn.conversation.rejected) != on]
    if not (on or changed):
        raise DejaError(
            f"{_ids(turns)} {'is' if len(turns) == 1 else 'are'} not rejected; `deja reject --list` shows what is"
        )
    rejections.switch(scope.store, [(turn.conversation.id, turn.opening.turn) for turn in changed], on)
    if not on:
        return f"{_ids(changed)} may be offered again."
    return (
        f"{'Rejected' if changed else 'Already rejected:'} {_ids(changed or turns)}, which will not be offered unasked."
    )


def rejected(scope: Scope) -> list[Turn]:
    """The newest first."""
    found = [
        Turn(scope.conversation(conversation), steps[0])
        for conversation, numbers in scope.rejected.items()
        for number in numbers
        for steps in transcript.turns(scope, scope.conversation(conversation), number).values()
    ]
    return sorted(found, key=lambda turn: (-turn.opening.time, -turn.opening.id))


def _still_there(scope: Scope, reference: str) -> list[Turn]:
    try:
        return named(scope, *references.find_conversation(scope, reference))
    except DejaError:
        return []


def _ids(turns: list[Turn]) -> str:
    more = f" and {len(turns) - LISTED} more" * (len(turns) > LISTED)
    return ", ".join(turn.id for turn in turns[:LISTED]) + more
