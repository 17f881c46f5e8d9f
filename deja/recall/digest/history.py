"""The stretch of history that a digest is drawn from. Its size is bounded, however large the store is."""

from __future__ import annotations

from deja.index import units
from deja.records import kinds
from deja.store import ids
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.safe import quoted

CONVERSATIONS = 30
STEPS, ALL_STEPS = 250, 1500  # prompts, commands and edits: the latest of one conversation, and of all
PASSAGES, ALL_PASSAGES = 100, 800

# Those that have worked in a project, wherever they began.
_RECENT = f"""c.id IN (
    SELECT id FROM (
        SELECT id FROM conversations WHERE agent != '{kinds.NOTES}' AND parent = '' ORDER BY ended DESC LIMIT -1
    ) o
    WHERE EXISTS (SELECT 1 FROM passages p WHERE p.id BETWEEN ?1 + (o.id << 28) AND ?1 + (o.id + 1 << 28) - 1) LIMIT ?2
) ORDER BY ended DESC"""
_STEPS = f"""r.id BETWEEN ? AND ? AND places.project = ? AND NOT copied
    AND (kind IN ('{kinds.USER}', '{kinds.EDIT}') OR kind = '{kinds.RUN}' AND instr(text, 'commit'))
    ORDER BY r.id DESC LIMIT {STEPS}"""


class Stretch:
    """Some turns of a conversation in one project."""

    def __init__(self, conversation: Conversation, project: int, first: int = 0, last: int = ids.LAST_TURN) -> None:
        self.conversation, self.project, self.first, self.last = conversation, project, first, last
        self.steps: list[Stored] = []  # prompts, edits and commits, in order

    def source(self, turn: int) -> str:
        return f"{self.conversation.short}:{turn}"


class Said:
    """A bundle that the user typed, or with which the agent closed a turn."""

    def __init__(self, record: int, time: int, span: tuple[int, int], flags: int, terms: str) -> None:
        self.record, self.time, self.flags, self.terms = record, time, flags, terms
        self.turn = ids.locate_record(record)[1]
        self.start, self.end = span
        self.typed = flags & units.ROLE == units.USER

    def text(self, scope: Scope) -> str:
        sql = "SELECT substr(text, ?, ?) FROM records WHERE id = ?"
        return plain(scope.store.value(sql, self.start + 1, self.end - self.start, self.record) or "")


def plain(text: str) -> str:
    """One line without Markdown's emphasis and leading marks."""
    return quoted(text.replace("**", "")).lstrip("#").lstrip().removeprefix("- ")


def recent(scope: Scope, project: int) -> list[Stretch]:
    """A project's latest conversations, the newest first."""
    found = scope.conversations(_RECENT, ids.project_range(project)[0], CONVERSATIONS)
    return loaded(scope, [Stretch(conversation, project) for conversation in found])


def loaded(scope: Scope, stretches: list[Stretch]) -> list[Stretch]:
    """As many as the bound allows, with their steps."""
    left = ALL_STEPS
    for count, stretch in enumerate(stretches):
        if left <= 0:
            return stretches[:count]
        span = ids.record_range(stretch.conversation.id, stretch.first, stretch.last)
        stretch.steps = scope.records(_STEPS, *span, stretch.project)[::-1]
        left -= len(stretch.steps)
    return stretches


def speech(scope: Scope, stretch: Stretch, wanted: int = -1) -> tuple[list[Said], int]:
    """What lasts of a stretch's latest speech and has one of some flags, in order; and how many passages that took."""
    low = ids.passage_id(stretch.project, stretch.conversation.id, stretch.first)
    high = ids.passage_id(stretch.project, stretch.conversation.id, min(stretch.last, ids.LAST_TURN), ids.LAST_PART)
    sql = f"""SELECT id, time, units, terms FROM passages WHERE id BETWEEN ? AND ? AND (closing OR NOT id & 255)
              ORDER BY id DESC LIMIT {PASSAGES}"""
    rows, found = scope.store.rows(sql, low, high), []
    for passage, time, packed, terms in reversed(rows):
        numbers, lines = units.unpacked(packed), terms.split("\n")
        for unit, flags in enumerate(numbers[3::4]):
            role = flags & units.ROLE
            spoken = role == units.USER or (role == units.AGENT and flags & units.CLOSING)
            if spoken and (wanted < 0 or flags & wanted) and not flags & (units.EMPTY | units.DISPROVED):
                position, start, end = numbers[4 * unit : 4 * unit + 3]
                record = ids.record_id(stretch.conversation.id, ids.locate_passage(passage)[2], position)
                found.append(Said(record, time, (start, end), flags, lines[unit]))
    return found, len(rows)
