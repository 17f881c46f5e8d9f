"""Merge prepared records into the archive. Records are added and updated here, and never deleted."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from deja.config import Settings
from deja.index.derive.passages import title_passage
from deja.index.writer import SearchIndex
from deja.ingest import answers, reread, undo, visits
from deja.ingest.distil import settle
from deja.ingest.placing import Placer
from deja.ingest.prepare import Prepared, Row, next_slot
from deja.ingest.projects import Projects
from deja.records import kinds
from deja.records.record import Record, Transcript
from deja.store import ids
from deja.store.keys import conversation_key, labels_key, short_id
from deja.store.reader import slots

_COLUMNS = "id, key, kind, time, place, tool, text, target, detail, outcome, size, data, copied"
_IDS = "SELECT id FROM records WHERE id BETWEEN ? AND ?"
Stored = tuple[Any, ...]  # a row of those columns


class Archive:
    """The write side of the store. Call `flush` before each commit, and `reset` after a rollback."""

    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        self.db = db
        self.settings = settings
        self.reset()

    def reset(self) -> None:
        """Drop all that is remembered about the store."""
        self.projects = Projects(self.db, self.settings)
        self.placer = Placer(self.projects)
        self.index = SearchIndex(self.db, self.projects.hidden_places)

    def flush(self) -> None:
        for project in self.projects.changed:
            self.index.move(project)
        self.index.flush()
        self.projects.changed.clear()

    def add(self, prepared: Prepared) -> int:
        """Store what is new or changed. Returns how many records the config kept out."""
        transcript = prepared.transcript
        forgotten = self.forgotten(prepared.agent, transcript, _keys(prepared.rows))
        if forgotten is None:
            return 0
        sql = "SELECT id, title, named FROM conversations WHERE session = ? AND agent = ?"
        known = self.db.execute(sql, (transcript.session, prepared.agent)).fetchone()
        if known and prepared.former:
            forgotten |= reread.rename(self.db, known[0], prepared, self.index.touch)
        rows, withheld = self._placed(prepared, known[0] if known else None, forgotten)
        if withheld or self._has_withheld(prepared.file):  # labels and summaries are drawn from all of it
            transcript.title = transcript.branch = ""
            rows = [row for row in rows if row[1] != kinds.SUMMARY]
        if not (known or any(row[1] not in kinds.NEVER_STORED for row in rows)):
            return withheld
        conversation = known[0] if known else self._create(prepared, rows[0])
        added, plain = self._merge(conversation, rows, prepared)
        title = transcript.title if not known or (transcript.named or not known[2]) else ""
        self._describe(conversation, prepared, title, added)
        if not known and plain and prepared.passages is not None and len(added) == len(prepared.rows):
            places = {ids.locate_record(row[0])[1]: row[4] for row in added if not row[0] & ids.LAST_POSITION}
            projects = {place: self.projects.project_of(place) for place in set(places.values())}
            by_turn = {turn: projects[place] for turn, place in ({0: added[0][4]} | places).items()}
            self.index.offer(conversation, prepared.passages + title_passage(title, added[0][3]), by_turn)
        elif title and title != (known and known[1]):
            self.index.touch(conversation)
        elif added:
            self.index.touch(conversation, ids.locate_record(min(added)[0])[1])
        for turn in visits.attribute(self.placer, conversation, ids.locate_record(min(added)[0])[1]) if added else ():
            self.index.touch(conversation, turn)
        return withheld

    def forgotten(self, agent: str, transcript: Transcript, keys: list[int]) -> set[int] | None:
        """Which of a conversation's keys are tombstones, or None if all of it is. Forgotten labels are cleared."""
        if not self.db.execute("SELECT 1 FROM tombstones LIMIT 1").fetchone():
            return set()
        whole = [conversation_key(agent, session) for session in (transcript.session, transcript.parent)]
        labels = labels_key(agent, transcript.session)
        found = {key for (key,) in self._lookup("SELECT key FROM tombstones", [*whole, labels, *keys])}
        if labels in found:
            transcript.title = transcript.branch = ""
        return found if found.isdisjoint(whole) else None

    def restore(self, prepared: Prepared, rows: list[Stored], newer: bool) -> int:
        """Merge a conversation from another store, whose rows hold their turn and position in place of an id.

        Each record keeps its turn, unless this store has given that turn to other work. If the other store's copy
        is `newer`, it also updates the records that both have. Returns how many were added.
        """
        transcript = prepared.transcript
        sql = "SELECT id, title, named FROM conversations WHERE session = ? AND agent = ?"
        known = self.db.execute(sql, (transcript.session, prepared.agent)).fetchone()
        conversation = known[0] if known else self._create(prepared, rows[0][1:])
        own, others = self._holders(conversation, [row[1] for row in rows])
        added: list[Stored] = []
        taken = {stored for (stored,) in self.db.execute(_IDS, ids.record_range(conversation))}
        ends = dict(ids.locate_record(stored)[1:] for stored in sorted(taken))
        for wanted, steps in groupby(rows, lambda row: int(row[0][0])):
            turn_rows = list(steps)
            shared = (ids.locate_record(own[row[1]][0])[1] for row in turn_rows if row[1] in own)
            turn = next(shared, max(ends) + 1 if wanted in ends and wanted else wanted)
            for (_, position), *row in turn_rows:
                if stored := own.get(row[0]):
                    if newer or (stored[9] is None and row[8] is not None):
                        self._update(stored, tuple(row))
                    continue
                if ids.record_id(conversation, turn, position) in taken:
                    position = ends[turn] + 1
                ends[turn] = max(position, ends.get(turn, 0))
                added.append((ids.record_id(conversation, turn, position), *row, 0))
                taken.add(added[-1][0])
        self._insert(conversation, added, others, max(row[3] for row in rows))
        better = not known or not known[1] or (transcript.named, newer) > (bool(known[2]), False)
        if known and not newer:
            transcript.branch = ""
        self._describe(conversation, prepared, transcript.title if better else "", added)
        if added or better:
            self.index.touch(conversation)
        return len(added)

    def _has_withheld(self, file: str) -> bool:
        sql = "SELECT 1 FROM files WHERE path = ? AND withheld AND stamp != ''"
        return bool(self.projects.exclude and self.db.execute(sql, (file,)).fetchone())

    def _placed(self, prepared: Prepared, conversation: int | None, forgotten: set[int]) -> tuple[list[Stored], int]:
        """Rows with a time and a place in place of their directory, less the excluded and the forgotten."""
        time, cwd = next((row[2] for row in prepared.rows if row[2]), prepared.modified), prepared.transcript.cwd
        if conversation is not None:
            sql = "SELECT time, path FROM records r JOIN places p ON p.id = place WHERE r.id BETWEEN ? AND ?"
            last = self.db.execute(f"{sql} ORDER BY r.id DESC LIMIT 1", ids.record_range(conversation)).fetchone()
            time, cwd = (last[0], cwd or last[1]) if last else (time, cwd)
        rows: list[Stored] = []
        withheld, placed, place = 0, None, None
        for key, kind, stated, folder, tool, text, target, detail, outcome, size, data in prepared.rows:
            time, cwd = stated or time, folder or cwd
            if key in forgotten:
                continue
            if cwd != placed:
                placed, place = cwd, self.placer.place(cwd, prepared.transcript)
            if place is None:
                withheld += 1
            else:
                rows.append((key, kind, time, place, tool, text, target, detail, outcome, size, data))
        return rows, withheld

    def _create(self, prepared: Prepared, first: Stored) -> int:
        agent, session = prepared.agent, prepared.transcript.session
        sql = "INSERT INTO conversations (short, agent, session, place, started, ended) VALUES (?, ?, ?, ?, ?, ?)"
        return self.db.execute(sql, (short_id(agent, session), agent, session, first[3], first[2], 0)).lastrowid or 0

    def _merge(self, conversation: int, rows: list[Stored], prepared: Prepared) -> tuple[list[Stored], bool]:
        """Insert or update each row. Returns those inserted, and whether none of them was known anywhere."""
        own, others = self._holders(conversation, _keys(rows))
        if gaps := reread.make_room(self.db, conversation, rows, own, prepared):
            own, _ = self._holders(conversation, _keys(rows))
        answers.mask_first(self.db, conversation, rows, lambda key: own[key][0] if key in own else gaps.get(key))
        added: list[Stored] = []
        last_turn, _ = end = self._last_slot(conversation, ids.LAST_TURN)
        ends = {last_turn: end[1]}
        turn = last_turn
        undos, here = [], 0
        for row in rows:
            if row[1] == kinds.UNDO:
                # One that opens a read comes before the rest of it, which may be stored already.
                later = (own[each[0]][0] - 1 for each in rows if each[0] in own and each[1] != kinds.RESULT)
                place = here or next(later, ids.record_id(conversation, *end))
                undos.append((place, row[9], orjson.loads(row[10])))
            elif stored := own.get(row[0]):
                self._update(stored, row)
                here = here if row[1] in (kinds.RESULT, kinds.USAGE) else max(here, stored[0])
                # What follows a known record belongs to its turn.
                turn = turn if row[1] in (kinds.RESULT, kinds.USAGE) else ids.locate_record(stored[0])[1]
            elif row[0] in gaps and row[1] != kinds.RESULT:
                added.append((gaps[row[0]], *row, 0))
                here = max(here, added[-1][0])
            elif row[1] != kinds.RESULT:
                if turn not in ends:
                    ends[turn] = self._last_slot(conversation, turn)[1]
                following, position = next_slot(row[1], turn, ends[turn])
                if following != turn:
                    turn = last_turn = last_turn + 1
                ends[turn] = position
                added.append((ids.record_id(conversation, turn, position), *row, 0))
                here = max(here, added[-1][0])
        plain = self._insert(conversation, added, others, max(map(itemgetter(2), rows), default=0))
        changed = undo.apply(self.db, conversation, undos) if undos else []
        if changed or not plain:
            changed += undo.prefer_standing(self.db, conversation)
        for record in changed:
            self.index.touch(*ids.locate_record(record)[:2])
        return added, plain

    def _holders(self, conversation: int, keys: list[int]) -> tuple[dict[int, Stored], dict[int, list[Stored]]]:
        """The stored records that have some keys: a conversation's own, and those of all others."""
        own: dict[int, Stored] = {}
        others: dict[int, list[Stored]] = defaultdict(list)
        for found in self._lookup(f"SELECT {_COLUMNS} FROM records", keys):
            if ids.locate_record(found[0])[0] == conversation:
                own[found[1]] = found
            else:
                others[found[1]].append(found)
        return own, others

    def _insert(self, conversation: int, added: list[Stored], others: dict[int, list[Stored]], ended: int) -> bool:
        """Returns whether no other conversation holds any of the records."""
        self.db.executemany(f"INSERT INTO records VALUES ({slots(range(13))})", added)
        originals = []
        for row in added if others else ():
            alike = (other for other in others.get(row[1], ()) if not other[12] and other[6] == row[6])
            if original := next(alike, None):
                originals.append((row[0], original))
        self._mark_copies(conversation, originals, ended)
        return not originals

    def _last_slot(self, conversation: int, turn: int) -> tuple[int, int]:
        sql = "SELECT max(id) FROM records WHERE id BETWEEN ? AND ?"
        last = self.db.execute(sql, ids.record_range(conversation, 0, turn)).fetchone()[0]
        return (0, -1) if last is None else ids.locate_record(last)[1:]

    def _update(self, stored: Stored, row: Stored) -> None:
        refused = kinds.REFUSED in (row[10] or "")
        if row[1] == kinds.RESULT:
            call = Record(stored[2], "", text=stored[6], detail=stored[8], data=orjson.loads(stored[11] or "null"))
            data = orjson.loads(row[10] or "null")
            settle(call, Record(row[1], "", detail=row[7], outcome=row[8], size=row[9], data=data))
            new = (*stored[2:8], call.detail, call.outcome, call.size, call.data and orjson.dumps(call.data).decode())
        elif row[1] in kinds.CALLS and row[8] is None and stored[9] is not None and row[5] == stored[6] and not refused:
            # A call read again, whose result is yet to be.
            new = (*stored[2:11], stored[11] if kinds.REFUSED in (stored[11] or "") else row[10])
        else:  # a reply's usage comes again with each of its lines, and the last one counts
            new = (row[1], row[2] if row[1] == kinds.USAGE else stored[3], stored[4], *row[4:])
        if new != stored[2:12]:
            columns = "kind, time, place, tool, text, target, detail, outcome, size, data"
            self.db.execute(f"UPDATE records SET ({columns}) = ({slots(new)}) WHERE id = ?", (*new, stored[0]))
            self.index.touch(*ids.locate_record(stored[0])[:2])

    def _mark_copies(self, conversation: int, originals: list[tuple[int, Stored]], ended: int) -> None:
        """Of two conversations that share records, the one that ended first is taken for the origin."""
        by_other = defaultdict(list)
        for record, original in originals:
            by_other[ids.locate_record(original[0])[0]].append((record, original[0]))
        for other, pairs in by_other.items():
            other_ended = self.db.execute("SELECT ended FROM conversations WHERE id = ?", (other,)).fetchone()[0]
            guess = (conversation, other) if other_ended <= ended else (other, conversation)
            sql = "SELECT conversation, origin FROM forks WHERE conversation IN (?1, ?2) AND origin IN (?1, ?2)"
            fork, origin = self.db.execute(sql, guess).fetchone() or guess  # big files arrive in parts
            if fork == other:
                pairs = [pair[::-1] for pair in pairs]
                self.index.touch(other)
            self.db.executemany("UPDATE records SET copied = 1 WHERE id = ?", [pair[:1] for pair in pairs])
            self.db.execute(
                """INSERT INTO forks VALUES (?, ?, ?)
                ON CONFLICT (conversation, origin) DO UPDATE SET last_turn = max(last_turn, excluded.last_turn)""",
                (fork, origin, max(ids.locate_record(kept)[1] for _, kept in pairs)),
            )

    def _describe(self, conversation: int, prepared: Prepared, title: str, added: list[Stored]) -> None:
        transcript = prepared.transcript
        compactions = [ids.locate_record(row[0])[1] for row in added if row[2] == kinds.COMPACTION]
        self.db.execute(
            """UPDATE conversations SET
                title = coalesce(nullif(?, ''), title), branch = coalesce(nullif(?, ''), branch),
                parent = coalesce(nullif(?, ''), parent), file = coalesce(nullif(?, ''), file), named = max(named, ?),
                ended = max(ended, ?), turns = max(turns, ?), compacted = max(compacted, ?)
            WHERE id = ?""",
            (
                *(title, transcript.branch, transcript.parent, prepared.file, transcript.named),
                max(map(itemgetter(3), added), default=0),
                ids.locate_record(max(added)[0])[1] if added else 0,
                max(compactions, default=0),
                conversation,
            ),
        )

    def _lookup(self, select: str, keys: list[int]) -> Iterator[Stored]:
        for start in range(0, len(keys), 500):
            chunk = keys[start : start + 500]
            yield from self.db.execute(f"{select} WHERE key IN ({slots(chunk)})", chunk).fetchall()


def _keys(rows: Sequence[Row | Stored]) -> list[int]:
    return [row[0] for row in rows]
