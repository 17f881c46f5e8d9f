"""Keep out of the archive what was said under DEJA_DISABLE, and nothing that came before.

The records' keys become tombstones, which bar a fork's copies too, and outlast the transcript and the store.
"""

from __future__ import annotations

import sqlite3
from dataclasses import replace

from deja.config import Settings
from deja.ingest.archive import Archive
from deja.ingest.prepare import Prepared, Row
from deja.records import kinds
from deja.store import disabled, ids, tombstones, watch
from deja.store.disabled import Mark
from deja.store.home import Home
from deja.store.keys import labels_key
from deja.store.outline import fits

LEAD = 60  # seconds by which a stored record may be older than the mark and still belong to it

_OPENERS = (kinds.USER, kinds.BRIEF)


class ScreenedArchive(Archive):
    def __init__(self, db: sqlite3.Connection, settings: Settings, home: Home) -> None:
        super().__init__(db, settings)
        self.home = home
        self._stamps: list[str] = []
        self._marks: dict[str, Mark] = {}

    def marks(self) -> dict[str, Mark]:
        """Asked anew after each read, since a conversation may have begun during this pass."""
        stamps = list(map(watch.stamp, disabled.folders(self.home)))
        if stamps != self._stamps:
            self._stamps, self._marks = stamps, disabled.marks(self.home)
        return self._marks

    def add(self, prepared: Prepared) -> int:
        if not self.marks():
            return super().add(prepared)
        agent, transcript = prepared.agent, prepared.transcript
        mark = self._mark_of(agent, transcript.session, transcript.parent)
        if mark is None:
            prompts = [row[0] for row in prepared.rows if row[1] == kinds.USER]
            if any(self._lookup("SELECT key FROM tombstones", prompts)) and not self._id(agent, transcript.session):
                self._bury([labels_key(agent, transcript.session)])  # a fork inherits its origin's title
            return super().add(prepared)
        kept, barred = self._divide(prepared, mark)
        self._bury(self._own_keys(agent, transcript.session, barred, mark))
        if any(row[1] == kinds.MEMORY and row[8] is None for row in barred):
            disabled.set_busy(mark, True)  # it may have been resumed without the variable
        # A title may have been made from what is barred.
        unlabelled = replace(transcript, title="", branch="", named=False)
        return super().add(replace(prepared, transcript=unlabelled, rows=kept, passages=None)) if kept else 0

    def withdraw(self) -> None:
        """Have what was stored before its mark was made purged: a first turn, or a subagent's subagent."""
        disabled.bring_home(self.home)
        if not (marks := self.marks()):
            return
        since = min(mark.time for mark in marks.values()) - LEAD
        recent = self.db.execute("SELECT id, agent, session, parent FROM conversations WHERE ended >= ?", (since,))
        for conversation, agent, session, parent in recent.fetchall():
            if not (mark := self._mark_of(agent, session, parent)):
                continue
            sql = "SELECT key, kind, time, text FROM records WHERE id BETWEEN ? AND ? AND time >= ? ORDER BY id"
            rows = self.db.execute(sql, (*ids.record_range(conversation), mark.time - LEAD)).fetchall()
            if mark.start == disabled.NEW or parent:
                start = mark.time - LEAD if mark.start == disabled.NEW else mark.time + 1
            elif (opened := self._first_turn(mark, [row[1:] for row in rows])) is not None:
                start = self._move(mark, opened).time
            else:
                continue
            if keys := [row[0] for row in rows if row[2] >= start]:
                self._bury(keys)

    def _mark_of(self, agent: str, session: str, parent: str) -> Mark | None:
        """A subagent gets a mark of its own from its parent's, so that its subagents are barred in turn."""
        marks, name = self.marks(), disabled.name(agent, session)
        if name not in marks and parent and (inherited := marks.get(disabled.name(agent, parent))):
            start = disabled.NEW if inherited.start == disabled.NEW else disabled.FORK
            marks[name] = disabled.add(self.home, name, inherited.time, start)
        return marks.get(name)

    def _divide(self, prepared: Prepared, mark: Mark) -> tuple[list[Row], list[Row]]:
        if mark.start == disabled.NEW:
            return [], prepared.rows
        stored = {key for (key,) in self._lookup("SELECT key FROM records", [row[0] for row in prepared.rows])}
        fresh = [(row[1], row[2], row[5]) for row in prepared.rows if row[0] not in stored]
        if (opened := self._first_turn(mark, fresh)) is not None:
            mark = self._move(mark, opened)
        time = next((row[2] for row in prepared.rows if row[2]), prepared.modified)
        parts: tuple[list[Row], list[Row]] = [], []
        for row in prepared.rows:
            time = row[2] or time
            parts[time >= mark.time].append(row)
        return parts

    def _first_turn(self, mark: Mark, records: list[tuple[str, int, str]]) -> int | None:
        """When the turn that the hook marked was opened, if the agent wrote it down before the hook ran."""
        if not (mark.start == disabled.TURN or mark.start.isdecimal()):
            return None
        prompts = [(time, text) for kind, time, text in records if kind in _OPENERS and 0 < time <= mark.time]
        if not prompts or not (mark.start == disabled.TURN or fits(int(mark.start), prompts[-1][1])):
            return None
        # The same words may have been sent just before, without the variable.
        opened, sql = prompts[-1][0], "SELECT agent, session FROM events WHERE id BETWEEN ? AND ? AND via = 'prompt'"
        heard = self.db.execute(sql, ((opened - LEAD) * 10**9, (min(opened + 2, mark.time) + 1) * 10**9)).fetchall()
        return None if any(disabled.name(*caller) == mark.name for caller in heard) else opened

    def _move(self, mark: Mark, time: int) -> Mark:
        self._marks[mark.name] = moved = disabled.move(mark, mark.path.rpartition("/")[0], time, disabled.NOW)
        return moved

    def _own_keys(self, agent: str, session: str, barred: list[Row], mark: Mark) -> list[int]:
        """A tombstone deletes, so a stored record gets one only as the copy that a later fork made."""
        times = {row[0]: row[2] for row in barred if row[1] not in kinds.NEVER_STORED}
        own, forks = self._id(agent, session), []
        for record, key, time in self._lookup("SELECT id, key, time FROM records", list(times)):
            holder = ids.locate_record(record)[0]
            if holder == own or mark.start == disabled.FORK or time != times.get(key) or time < mark.time - LEAD:
                times.pop(key, None)
            else:
                forks.append(holder)
        sql = "SELECT agent, session FROM conversations WHERE id = ?"
        return [*times, *(labels_key(*self.db.execute(sql, (fork,)).fetchone()) for fork in set(forks))]

    def _id(self, agent: str, session: str) -> int | None:
        sql = "SELECT id FROM conversations WHERE session = ? AND agent = ?"
        return next((found for (found,) in self.db.execute(sql, (session, agent)).fetchall()), None)

    def _bury(self, keys: list[int]) -> None:
        """`purge.apply_tombstones` deletes whatever has one of the keys already."""
        new = sorted(set(keys).difference(key for (key,) in self._lookup("SELECT key FROM tombstones", keys)))
        tombstones.add(self.home, new)
        self.db.executemany("INSERT INTO tombstones VALUES (?)", [(key,) for key in new])
