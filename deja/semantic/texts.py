"""What of a passage the models read: its speech, in pieces short enough to be about one thing."""

from __future__ import annotations

from deja.index import reader, units
from deja.index.passage import Passage, Unit
from deja.store import ids
from deja.store.scope import Scope
from deja.text.markdown import plain

PIECE = 600  # characters
PROMPT = 6000  # characters of a prompt. What follows was pasted.


def pieces(scope: Scope, passage: Passage) -> list[str]:
    if passage.is_title:
        return list(filter(None, [scope.conversation(ids.conversation_of(passage.id)).title]))
    runs: list[list[Unit]] = []
    length = 0
    for unit in filter(_is_speech, passage.units()):
        if not runs or length + unit.length > PIECE:
            runs.append([])
            length = 0
        runs[-1].append(unit)
        length += unit.length
    return [plain("\n".join(reader.text(scope, unit) for unit in run))[: 2 * PIECE] for run in runs]


def _is_speech(unit: Unit) -> bool:
    """A user's question says what a turn is about. An agent's "Let me look" does not."""
    if unit.role == units.USER:
        return unit.start < PROMPT
    return unit.role in (units.AGENT, units.NOTE) and units.is_quotable(unit.flags)
