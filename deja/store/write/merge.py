"""Merge records into a conversation. They are added and updated here, and never deleted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from deja.records import kinds
from deja.records.record import Transcript
from deja.store import ids
from deja.store.sql import Db, value
from deja.store.write import conversations, records, reread, undo
from deja.store.write.conversations import Header
from deja.store.write.records import Row


class Merge:
    """Some rows on their way into one conversation: by `append` from a transcript, or by `restore` from a store."""

    def __init__(self, db: Db, header: Header, rows: list[Row]) -> None:
        self.db, self.header, self.rows = db, header, rows
        self.added: list[Row] = []
        self.changed: list[tuple[int, int]] = []  # conversations and turns that have to be indexed again
        self.shared = False  # whether another conversation turned out to hold some of the rows
        self.ended = max(map(attrgetter("time"), rows), default=0)
        self._look_up()

    def _look_up(self) -> None:
        self.own: dict[int, Row] = {}  # the stored records that have the rows' keys: in this conversation,
        self._others: dict[int, list[Row]] = defaultdict(list)  # and in all others
        for found in records.by_key(self.db, [row.key for row in self.rows]):
            if found.conversation == self.header.id:
                self.own[found.key] = found
            else:
                self._others[found.key].append(found)

    def make_room(self, part: reread.Part) -> None:
        if reread.make_room(self.db, self.header, self.rows, self.own, part):
            self._look_up()

    def leading_to(self, row: Row) -> Iterator[Row]:
        """The stored records from where a row goes, backwards."""
        return records.backwards(self.db, self.header.id, self.own.get(row.key, row).id)

    def update(self, row: Row) -> None:
        """Put a row in the place of the stored one that has its key."""
        if row != self.own[row.key]:
            records.save(self.db, row)
            self.own[row.key] = row
            self.changed.append((row.conversation, row.turn))

    def append(self) -> None:
        """Update the known rows, and put each new one after the row before it. Results are left to the caller."""
        conversation, own = self.header.id, self.own
        turn, position = self._last_slot(ids.LAST_TURN)
        last_turn, end, ends = turn, ids.record_id(conversation, turn, position), {turn: position}
        undos, here = [], 0
        for row in self.rows:
            if row.kind == kinds.UNDO:
                # One that opens a read comes before the rest of it, which may be stored already.
                later = (own[each.key].id - 1 for each in self.rows if each.key in own and each.kind != kinds.RESULT)
                undos.append((here or next(later, end), row))
            elif row.kind == kinds.RESULT:
                continue
            elif stored := own.get(row.key):
                self.revise(stored, row)
                if row.kind != kinds.USAGE:  # what follows a known record belongs to its turn
                    here, turn = max(here, stored.id), stored.turn
            else:
                if not row.id:  # `make_room` has found it none
                    if turn not in ends:
                        ends[turn] = self._last_slot(turn)[1]
                    following, position = next_slot(row.kind, turn, ends[turn])
                    if following != turn:
                        turn = last_turn = last_turn + 1
                    ends[turn] = position
                    row.id = ids.record_id(conversation, turn, position)
                self.added.append(row)
                here = row.id if row.id > here else here
        self._insert()
        undone = undo.apply(self.db, conversation, undos) if undos else []
        swapped = undo.prefer_standing(self.db, conversation) if undone or self.shared else []
        self.shared |= bool(swapped)
        self.changed += (ids.locate_record(record)[:2] for record in undone + swapped)

    def restore(self) -> None:
        """Keep each new row at the turn and position of its id, unless this store has given that turn to other work."""
        conversation, own = self.header.id, self.own
        taken = set(records.ids_of(self.db, conversation))
        ends = dict(ids.locate_record(stored)[1:] for stored in sorted(taken))
        for wanted, rows in [(turn, list(steps)) for turn, steps in groupby(self.rows, attrgetter("turn"))]:
            known = (own[row.key].turn for row in rows if row.key in own)
            turn = next(known, max(ends) + 1 if wanted in ends and wanted else wanted)
            for row in rows:
                if stored := own.get(row.key):
                    if stored.outcome is None and row.outcome is not None:
                        self.revise(stored, row)
                    continue
                position = ends[turn] + 1 if ids.record_id(conversation, turn, row.position) in taken else row.position
                ends[turn] = max(position, ends.get(turn, 0))
                row.id, row.copied = ids.record_id(conversation, turn, position), 0
                self.added.append(row)
                taken.add(row.id)
        self._insert()

    def describe(self, transcript: Transcript, retitle: bool, file: str = "") -> None:
        """Bring the header up to date. An empty label leaves the stored one."""
        header = self.header
        if retitle and transcript.title not in ("", header.title):
            header.title = transcript.title
            self.changed.append((header.id, 0))
        header.branch, header.parent = transcript.branch or header.branch, transcript.parent or header.parent
        header.file, header.named = file or header.file, max(header.named, transcript.named)
        if self.added:
            header.ended = max(header.ended, *map(attrgetter("time"), self.added))
            header.turns = max(header.turns, max(self.added, key=attrgetter("id")).turn)
            header.compacted = max([header.compacted, *(r.turn for r in self.added if r.kind == kinds.COMPACTION)])
        conversations.save(self.db, header)

    def first_new_turn(self) -> int:
        return min(self.added, key=attrgetter("id")).turn

    def _last_slot(self, turn: int) -> tuple[int, int]:
        last = next(records.backwards(self.db, self.header.id, ids.record_range(self.header.id, 0, turn)[1]), None)
        return (last.turn, last.position) if last else (0, -1)

    def revise(self, stored: Row, row: Row) -> None:
        """Update a stored record from a row, which takes its id."""
        row.id, row.place, row.copied = stored.id, stored.place, stored.copied
        if row.kind != kinds.USAGE:  # a reply's usage comes again with each of its lines, and the last one counts
            row.time = stored.time
        unanswered = row.kind in kinds.CALLS and row.outcome is None and not row.refused
        if unanswered and stored.outcome is not None and row.text == stored.text:  # its result is yet to be read again
            row.kind, row.tool, row.target, row.detail = stored.kind, stored.tool, stored.target, stored.detail
            row.outcome, row.size, row.data = stored.outcome, stored.size, stored.data if stored.refused else row.data
        self.update(row)

    def _insert(self) -> None:
        if not self.added:
            return
        records.insert(self.db, self.added)
        self.changed.append((self.header.id, self.first_new_turn()))
        shared = defaultdict(list)
        for row in self.added if self._others else ():
            alike = (other for other in self._others.get(row.key, ()) if not other.copied and other.text == row.text)
            if original := next(alike, None):
                shared[original.conversation].append((row, original))
        for other, pairs in shared.items():
            self._mark_copies(other, pairs)

    def _mark_copies(self, other: int, pairs: list[tuple[Row, Row]]) -> None:
        """Of two conversations that share records, the one that ended first is taken for the origin."""
        self.shared = True
        other_ended = value(self.db, "SELECT ended FROM conversations WHERE id = ?", other)
        guess = (self.header.id, other) if other_ended <= self.ended else (other, self.header.id)
        sql = "SELECT conversation, origin FROM forks WHERE conversation IN (?1, ?2) AND origin IN (?1, ?2)"
        fork, origin = self.db.execute(sql, guess).fetchone() or guess  # big files arrive in parts
        if fork == other:
            pairs = [(theirs, ours) for ours, theirs in pairs]
            self.changed.append((other, 0))
        self.db.executemany("UPDATE records SET copied = 1 WHERE id = ?", [(copy.id,) for copy, _ in pairs])
        self.db.execute(
            """INSERT INTO forks VALUES (?, ?, ?)
            ON CONFLICT (conversation, origin) DO UPDATE SET last_turn = max(last_turn, excluded.last_turn)""",
            (fork, origin, max(kept.turn for _, kept in pairs)),
        )


def next_slot(kind: str, turn: int, position: int) -> tuple[int, int]:
    """Where a record goes that follows the one at a turn and position."""
    if (kind in kinds.OPENS_TURN or position == ids.LAST_POSITION) and turn < ids.LAST_TURN:
        return turn + 1, 0
    return turn, position + 1
