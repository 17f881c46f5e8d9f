"""Find earlier occurrences of the errors in a text, in any project that may be borrowed from."""

from __future__ import annotations

from deja.recall import parameters as P
from deja.recall import units
from deja.recall.scope import Scope
from deja.store import ids
from deja.store.reader import Store
from deja.text import signatures

LINES = 6  # of a paste's errors: the first and the last few
PAIRS = 40
PASSAGES_PER_PAIR = 24
CHECKED = 10


class Occurrence:
    """An earlier error that is the same as one that was asked about."""

    def __init__(self, passage: int, unit: int, record: int, flags: int, line: str, likeness: float, time: int) -> None:
        self.passage, self.unit = passage, unit
        self.project, self.conversation, self.turn = ids.locate_passage(passage)
        self.record = record  # a failed command, or a message of the user's
        self.pasted = bool(flags & units.FAULT)
        self.went_away = bool(flags & units.FIX)  # the failed command worked later
        self.line = line
        self.likeness = likeness
        self.time = time


def occurrences(store: Store, text: str, scope: Scope, lines: list[str] | None = None) -> list[Occurrence]:
    """The most alike first; then this project's, those that went away, and the newest."""
    stated = signatures.error_lines(text) if lines is None else lines
    asked = [list(words) for words in dict.fromkeys(tuple(signatures.signature(line)) for line in stated[:200])]
    asked = [words for words in asked if signatures.telling(words)]
    if len(asked) > LINES:
        asked = asked[: LINES // 2] + asked[-LINES // 2 :]
    found = [
        occurrence
        for passage in _sharing_pairs(store, asked, scope)[:CHECKED]
        if (occurrence := _best_in(store, passage, asked))
    ]
    return sorted(found, key=lambda o: (-round(o.likeness, 1), o.project != scope.project, not o.went_away, -o.time))


def _sharing_pairs(store: Store, asked: list[list[str]], scope: Scope) -> list[int]:
    votes: dict[int, float] = {}
    sql = "SELECT passage FROM marks WHERE mark = ? AND passage BETWEEN ? AND ? LIMIT ?"
    for pair in list(dict.fromkeys(pair for words in asked for pair in signatures.pairs(words)))[:PAIRS]:
        mark = units.error_mark(pair)
        rows = store.rows(sql, mark, 0, ids.project_range(ids.LAST_PROJECT)[1], PASSAGES_PER_PAIR)
        if len(rows) == PASSAGES_PER_PAIR and scope.project:  # other projects must not crowd this one out
            rows += store.rows(sql, mark, *ids.project_range(scope.project), PASSAGES_PER_PAIR)
        for (passage,) in set(rows):
            votes[passage] = votes.get(passage, 0) + (1.0 if passage >> 49 != scope.project else 1.1)
    allowed = [
        passage
        for passage, count in votes.items()
        if count >= 2 and scope.may_borrow_from(passage >> 49) and not scope.hides(*ids.locate_passage(passage)[1:])
    ]
    return sorted(allowed, key=lambda passage: (-votes[passage], -passage))


def _best_in(store: Store, passage: int, asked: list[list[str]]) -> Occurrence | None:
    _, conversation, turn = ids.locate_passage(passage)
    best = None
    for time, packed in store.rows("SELECT time, units FROM passages WHERE id = ?", passage):
        numbers = memoryview(packed).cast("H")
        for unit in range(len(numbers) // 4):
            position, start, end, flags = numbers[4 * unit : 4 * unit + 4]
            if flags & units.ROLE == units.ERROR or flags & units.FAULT:
                record = ids.record_id(conversation, turn, position)
                column = "text" if flags & units.FAULT else "detail"
                line = store.value(
                    f"SELECT substr({column}, ?, ?) FROM records WHERE id = ?", start + 1, end - start, record
                )
                stored = signatures.signature(line or "")
                likeness = max(signatures.likeness(words, stored) for words in asked)
                if likeness >= P.ERROR_LIKENESS and (best is None or likeness >= best.likeness):
                    best = Occurrence(passage, unit, record, flags, line, likeness, time)
    return best
