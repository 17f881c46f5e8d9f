"""Keep out of the archive what was said under DEJA_DISABLE, and nothing that came before.

The records' keys become tombstones, which bar a fork's copies too, and outlast the transcript and the store.
"""

from __future__ import annotations

from deja.ingest.prepare import Prepared
from deja.records import kinds
from deja.store import disabled, tombstones, watch
from deja.store.disabled import Mark
from deja.store.events import NANO
from deja.store.home import Home
from deja.store.keys import labels_key
from deja.store.outline import fits
from deja.store.sql import Db
from deja.store.write import conversations, events, records
from deja.store.write.records import Row

LEAD = 60  # seconds by which a stored record may be older than the mark and still belong to it

_OPENERS = (kinds.USER, kinds.BRIEF)


class Screen:
    def __init__(self, home: Home, db: Db) -> None:
        self.home, self.db = home, db
        self._stamps: list[str] = []
        self._marks: dict[str, Mark] = {}

    def marks(self) -> dict[str, Mark]:
        """Asked anew after each read, since a conversation may have begun during this pass."""
        stamps = list(map(watch.stamp, disabled.folders(self.home)))
        if stamps != self._stamps:
            self._stamps, self._marks = stamps, disabled.marks(self.home)
        return self._marks

    def admit(self, prepared: Prepared, rows: list[Row]) -> list[Row] | None:
        """The rows that may be stored, or None if the conversation is to be left alone."""
        if not self.marks():
            return rows
        db, agent, transcript = self.db, prepared.agent, prepared.transcript
        mark = self._mark_of(agent, transcript.session, transcript.parent)
        if mark is None:
            prompts = [row.key for row in rows if row.kind == kinds.USER]
            if tombstones.among(db, prompts) and not conversations.find(db, agent, transcript.session):
                self._bury([labels_key(agent, transcript.session)])  # a fork inherits its origin's title
            return rows
        kept, barred = self._divide(rows, mark, prepared.modified)
        self._bury(self._own_keys(agent, transcript.session, barred, mark))
        if any(row.kind == kinds.MEMORY and row.outcome is None for row in barred):
            disabled.set_busy(mark, True)  # it may have been resumed without the variable
        transcript.title, transcript.branch, transcript.named = "", "", False  # they may be made from what is barred
        return kept or None

    def withdraw(self) -> None:
        """Have what was stored before its mark was made purged: a first turn, or a subagent's subagent."""
        disabled.bring_home(self.home)
        if not (marks := self.marks()):
            return
        for header in conversations.active_since(self.db, min(mark.time for mark in marks.values()) - LEAD):
            if not (mark := self._mark_of(header.agent, header.session, header.parent)):
                continue
            rows = [row for row in records.of(self.db, header.id) if row.time >= mark.time - LEAD]
            if mark.start == disabled.NEW or header.parent:
                start = mark.time - LEAD if mark.start == disabled.NEW else mark.time + 1
            elif moved := self._to_first_turn(mark, rows):
                start = moved.time
            else:
                continue
            self._bury([row.key for row in rows if row.time >= start])

    def _mark_of(self, agent: str, session: str, parent: str) -> Mark | None:
        """A subagent gets a mark of its own from its parent's, so that its subagents are barred in turn."""
        marks, name = self.marks(), disabled.name(agent, session)
        if name not in marks and parent and (inherited := marks.get(disabled.name(agent, parent))):
            start = disabled.NEW if inherited.start == disabled.NEW else disabled.FORK
            marks[name] = disabled.add(self.home, name, inherited.time, start)
        return marks.get(name)

    def _divide(self, rows: list[Row], mark: Mark, modified: int) -> tuple[list[Row], list[Row]]:
        if mark.start == disabled.NEW:
            return [], rows
        stored = {row.key for row in records.by_key(self.db, [row.key for row in rows])}
        mark = self._to_first_turn(mark, [row for row in rows if row.key not in stored]) or mark
        time = next((row.time for row in rows if row.time), modified)
        parts: tuple[list[Row], list[Row]] = [], []
        for row in rows:
            time = row.time or time
            parts[time >= mark.time].append(row)
        return parts

    def _to_first_turn(self, mark: Mark, rows: list[Row]) -> Mark | None:
        """Move a mark to the opening of its turn, if the agent wrote that down before the hook ran."""
        if not (mark.start == disabled.TURN or mark.start.isdecimal()):
            return None
        prompts = [row for row in rows if row.kind in _OPENERS and 0 < row.time <= mark.time]
        if not prompts or not (mark.start == disabled.TURN or fits(int(mark.start), prompts[-1].text)):
            return None
        opened = prompts[-1].time
        # The same words may have been sent just before, without the variable.
        heard = events.between(self.db, (opened - LEAD) * NANO, (min(opened + 2, mark.time) + 1) * NANO)
        if any(each.via == "prompt" and disabled.name(each.agent, each.session) == mark.name for each in heard):
            return None
        self._marks[mark.name] = moved = disabled.move(mark, mark.path.rpartition("/")[0], opened, disabled.NOW)
        return moved

    def _own_keys(self, agent: str, session: str, barred: list[Row], mark: Mark) -> list[int]:
        """A tombstone deletes, so a stored record gets one only as the copy that a later fork made."""
        times = {row.key: row.time for row in barred if row.kind not in kinds.NEVER_STORED}
        own, forks = conversations.find(self.db, agent, session), set()
        for row in records.by_key(self.db, times):
            is_own = own and row.conversation == own.id
            if is_own or mark.start == disabled.FORK or row.time != times.get(row.key) or row.time < mark.time - LEAD:
                times.pop(row.key, None)
            else:
                forks.add(row.conversation)
        headers = filter(None, (conversations.get(self.db, fork) for fork in forks))
        return [*times, *(labels_key(header.agent, header.session) for header in headers)]

    def _bury(self, keys: list[int]) -> None:
        """`purge.apply_tombstones` deletes whatever has one of the keys already."""
        new = sorted(set(keys) - tombstones.among(self.db, keys))
        tombstones.add(self.home, new)
        tombstones.store(self.db, new)
