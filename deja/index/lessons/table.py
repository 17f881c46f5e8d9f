"""The `lessons` table. It holds places in the archive and no text, so forgetting and exclusion cover it. Fast zone."""

from __future__ import annotations

from deja.store.scope import Scope
from deja.system.native import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from sqlite3 import Connection
    from typing import Any

# A command that keeps failing here; one that fails for a reason of the machine's; one that keeps being refused; and
# something that the user keeps saying.
SLIP, MACHINE, REFUSAL, INSTRUCTION = "slip", "machine", "refusal", "instruction"
# What a span is to its lesson.
COMMAND, ERROR, REMEDY, REASON, WORDS = "command", "error", "remedy", "reason", "words"

Span = tuple[int, int, int]  # a record, and some characters of its text; for an ERROR, of its detail


class Lesson:
    def __init__(self, kind: str, key: int, spans: dict[str, Span]) -> None:
        self.kind, self.key, self.spans = kind, key, spans
        self.project = 0
        self.sources: list[int] = []  # a record from each conversation in which it came up, the latest first
        self.calls = 0  # tool calls that went to waste, or prompts that had to be typed again
        self.worth = 0.0  # that cost, less for age
        self.folder = ""  # below the checkout, if a command only fails there


def of(scope: Scope, project: int) -> list[Lesson]:
    return list(map(_lesson, scope.store.rows("SELECT * FROM lessons WHERE project = ?", project)))


def of_the_machine(scope: Scope) -> list[Lesson]:
    """From every project, with those that a project has met only once."""
    return list(map(_lesson, scope.store.rows(f"SELECT * FROM lessons WHERE kind = '{MACHINE}'")))


def unlearnt(db: Connection) -> list[int]:
    """The projects whose history has changed since their lessons were drawn."""
    return [project for (project,) in db.execute("SELECT project FROM activity WHERE NOT learnt")]


def outdate(db: Connection, project: int) -> None:
    if project:
        db.execute("INSERT INTO activity VALUES (?, 0, 0) ON CONFLICT (project) DO UPDATE SET learnt = 0", (project,))


def save(db: Connection, project: int, newest: int, lessons: list[Lesson]) -> None:
    """`newest` is when the project was last worked on, or 0 if nothing is left of it."""
    import json

    for table in ("lessons", "activity"):
        db.execute(f"DELETE FROM {table} WHERE project = ?", (project,))
    if newest:
        db.execute("INSERT INTO activity VALUES (?, ?, 1)", (project, newest))
    for lesson in lessons:
        rest = json.dumps([lesson.spans, lesson.sources, lesson.calls, lesson.worth, lesson.folder])
        db.execute("INSERT OR IGNORE INTO lessons VALUES (?, ?, ?, ?)", (project, lesson.key, lesson.kind, rest))


def _lesson(row: Sequence[Any]) -> Lesson:
    spans, *rest = parse_json(row[3])
    lesson = Lesson(row[2], row[1], spans)
    lesson.project, (lesson.sources, lesson.calls, lesson.worth, lesson.folder) = row[0], rest
    return lesson
