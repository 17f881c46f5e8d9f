"""Merge another store's copy of a conversation, so that both end up the same whichever is merged into which."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import orjson

from deja.records import kinds
from deja.records.record import Transcript
from deja.store import ids
from deja.store.folders import unsuffixed
from deja.store.sql import Db
from deja.store.write import conversations, records
from deja.store.write.conversations import Header
from deja.store.write.merge import Merge
from deja.store.write.records import Row
from deja.store.write.undo import AFTER

Content = tuple[str, str, str, str | None]
_content = attrgetter("text", "target", "detail", "data")
_MASK = "[redacted]"
_ALIKE = 60  # characters in which two releases' records of one call agree


class Copy(Merge):
    """Where the copies disagree on a record that both have, the later one is right: that which ends later, or else has
    the higher revision. Both come from the conversation's own machine, so the clocks of others play no part.
    """

    def __init__(self, db: Db, header: Header, rows: list[Row], revisions: tuple[int, int] | None) -> None:
        """`revisions` are theirs and ours, if this is a sync."""
        super().__init__(db, header, rows)
        self._syncing = revisions is not None
        self._stored = list(records.of(db, header.id))
        self.rows = self._without_twins()
        self._given = {row.key: row.turn for row in self.rows}
        numbers = revisions or (0, 0)
        theirs, ours = (self.ended, numbers[0]), (max((row.time for row in self._stored), default=0), numbers[1])
        self._newer, self._older = theirs > ours, theirs < ours
        self._level = self._syncing and theirs == ours  # then any choice will do that both machines make alike

    def merge(self, transcript: Transcript, knows_undoing: bool) -> None:
        for row in self.rows:
            if stored := self.own.get(row.key):
                self._reconcile(stored, replace(row), knows_undoing)
        self.restore()
        if self.added and self._stored and (first := min(self.added, key=attrgetter("id"))).id < self._stored[0].id:
            self.header.place, self.header.started = first.place, first.time
        header = self.header
        if not self._prevails(transcript.branch, header.branch):
            transcript.branch = ""
        by_name = transcript.named - bool(header.named) if header.title else 0
        self.describe(transcript, by_name > 0 if by_name else self._prevails(transcript.title, header.title))
        if self._syncing:
            self._align()

    def _prevails(self, theirs: str, ours: str) -> bool:
        return not ours or self._newer or (self._level and (theirs.count(_MASK), theirs) > (ours.count(_MASK), ours))

    def _reconcile(self, stored: Row, row: Row, knows_undoing: bool) -> None:
        """Each copy gives the other what only it has, since either may be an earlier release's."""
        if (ours := _content(stored)) != (theirs := _content(row)):
            row.text, row.target, row.detail, row.data = _fuller(theirs, ours, self._newer and knows_undoing)
            stored.text, stored.target, stored.detail, stored.data = _fuller(ours, theirs, self._older)
            if _content(stored) != ours:
                records.save(self.db, stored)
                self.changed.append((stored.conversation, stored.turn))
        if self._newer and not self.header.file and row.place != stored.place and row.cwd == unsuffixed(stored.cwd):
            stored.place = row.place  # its machine has since found which repository the turn worked on
            records.save(self.db, stored)
            self.changed.append((stored.conversation, stored.turn))
        answered = stored.outcome is None and row.outcome is not None
        if self._newer or answered or (self._level and _rank(row) > _rank(stored)):
            self.revise(stored, row)

    def _without_twins(self) -> list[Row]:
        """Leave out the calls that are stored under other keys.

        Some gateways give every call the same id. The first release took that for its key, and so kept one record,
        with the time of the first such call and the words of the last.
        """
        given = {row.key for row in self.rows}
        spare = [row for row in self._stored if row.key not in given and row.kind != kinds.USAGE]
        if not (spare and self.own):
            return self.rows
        turns = {row.turn: self.own[row.key].turn for row in self.rows if row.key in self.own}
        moments, words = {(row.turn, row.time) for row in spare}, set(map(_words, spare))
        return [
            row
            for row in self.rows
            if row.key in self.own or (turns.get(row.turn), row.time) not in moments or _words(row) not in words
        ]

    def _align(self) -> None:
        """If the copies number a turn differently, put all from there on in an order that both will arrive at."""
        here = {row.key: row.turn for row in (*self.own.values(), *self.added)}
        disputed = [min(turn, here[key]) for key, turn in self._given.items() if turn != here[key]]
        if not disputed:
            return
        first, header = max(1, min(disputed)), self.header
        rows = list(records.of(self.db, header.id))
        turns = [list(steps) for turn, steps in groupby(rows, attrgetter("turn")) if turn >= first]
        for number, steps in enumerate(sorted(turns, key=lambda steps: (steps[0].time, steps[0].key)), first):
            for row in steps:
                row.id = ids.record_id(header.id, number, row.position)
        records.clear(self.db, header.id)
        records.insert(self.db, rows)
        header.compacted = max((row.turn for row in rows if row.kind == kinds.COMPACTION), default=0)
        conversations.save(self.db, header)
        self.changed.append((header.id, first))


def _words(row: Row) -> tuple[str, ...]:
    return row.kind, row.tool, row.text[:_ALIKE], row.target[:_ALIKE]


def _rank(row: Row) -> tuple[object, ...]:
    """Any order would make the copies agree. In this one, the newer rules of redaction win."""
    masks = sum(text.count(_MASK) for text in (row.text, row.target, row.detail))
    data = orjson.dumps(orjson.loads(row.data or "null"), option=orjson.OPT_SORT_KEYS)
    answer = (row.outcome is not None, row.outcome or 0, row.size)
    return masks, *answer, row.kind, row.tool, row.text, row.target, row.detail, data


def _fuller(base: Content, other: Content, later: bool) -> Content:
    """Take from the other copy the rest of what was cut, and what `data` lacks.

    A turn that was undone can stand again, so if the base is the `later` copy it takes no such marks.
    """
    text, target, detail = (
        whole if "…" in cut and len(whole) > len(cut) and whole.startswith(cut.partition("…")[0]) else cut
        for cut, whole in zip(base[:3], other[:3], strict=True)
    )
    data, more = (orjson.loads(each[3] or "null") for each in (base, other))
    if later and isinstance(more, dict) and more.get(kinds.VOID) == kinds.UNDONE:
        more = {name: value for name, value in more.items() if name not in (kinds.VOID, AFTER)}
    if isinstance(more, dict) and isinstance(data or {}, dict) and more.keys() - (data or {}).keys():
        return text, target, detail, orjson.dumps(more | (data or {})).decode()
    return text, target, detail, other[3] if isinstance(more, list) and data == more[:4] else base[3]
