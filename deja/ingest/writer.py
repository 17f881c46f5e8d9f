"""Write to the store: let records in, place them, merge them, and keep the search index in step."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import starmap

import orjson

from deja.config import Settings
from deja.index.derive.passages import title_passage
from deja.index.writer import SearchIndex
from deja.ingest import answers
from deja.ingest.disabled import Screen
from deja.ingest.distil import settle
from deja.ingest.placing import Placer
from deja.ingest.prepare import Prepared
from deja.records import kinds
from deja.records.record import Record, Transcript
from deja.store import tombstones
from deja.store.home import Home
from deja.store.keys import conversation_key, labels_key
from deja.store.sql import Db
from deja.store.write import conversations, files, places, records, reread
from deja.store.write.connection import transaction
from deja.store.write.conversations import Header
from deja.store.write.merge import Merge
from deja.store.write.projects import Projects
from deja.store.write.records import Row


class Writer:
    """An open store, in the hands of the ingester's lock holder."""

    def __init__(self, home: Home, db: Db, settings: Settings) -> None:
        self.home, self.db, self.settings = home, db, settings
        self.screen = Screen(home, db)
        self.reset()

    def reset(self) -> None:
        """Drop all that is remembered about the store."""
        self.projects = Projects(self.db, self.settings["projects.exclude"], self.settings["projects.isolate"])
        self.placer = Placer(self.projects)
        self.index = SearchIndex(self.db, self.projects.hidden_places)

    def flush(self) -> None:
        for project in self.projects.changed:
            self.index.move(project)
        self.index.flush()
        self.projects.changed.clear()

    @contextmanager
    def transaction(self, commit: bool = True) -> Iterator[None]:
        """Records and their passages commit together. Without `commit`, it is a rehearsal."""
        with transaction(self.db, commit):
            yield
            if commit:
                self.flush()
        if not commit:
            self.reset()

    def add(self, prepared: Prepared) -> int:
        """Store what is new or changed in a transcript. Returns how many records the config kept out."""
        db, agent, transcript = self.db, prepared.agent, prepared.transcript
        rows = self.screen.admit(prepared, list(starmap(Row, prepared.rows)))
        if rows is None or (forgotten := self.forgotten(agent, transcript, rows)) is None:
            return 0
        known = conversations.find(db, agent, transcript.session)
        if known and prepared.part.former:
            formerly, changed = reread.rename(db, known, rows, prepared.part)
            forgotten |= formerly
            if changed:
                self.index.touch(known.id)
        rows, withheld = self._placed(prepared, rows, known, forgotten)
        if withheld or self._has_withheld(prepared.file):  # labels and summaries are drawn from all of it
            transcript.title = transcript.branch = ""
            rows = [row for row in rows if row.kind != kinds.SUMMARY]
        if not (known or any(row.kind not in kinds.NEVER_STORED for row in rows)):
            return withheld
        header = known or conversations.create(db, agent, transcript.session, rows[0].place, rows[0].time)
        merge = Merge(db, header, rows)
        merge.make_room(prepared.part)
        answers.mask_first(rows, merge.leading_to)
        for result in [row for row in rows if row.kind == kinds.RESULT and row.key in merge.own]:
            merge.update(_settled(merge.own[result.key], result))
        merge.append()
        merge.describe(transcript, transcript.named or not header.named, prepared.file)
        if known or merge.shared or len(rows) < len(prepared.rows) or prepared.passages is None:
            self.index.touch_turns(merge.changed)
        else:
            at = {0: merge.added[0].place} | {row.turn: row.place for row in merge.added if not row.position}
            projects = {place: places.project_of(db, place) for place in set(at.values())}
            passages = prepared.passages + title_passage(header.title, merge.added[0].time)
            self.index.offer(header.id, passages, {turn: projects[place] for turn, place in at.items()})
        for turn in self.placer.follow_visits(header, merge.first_new_turn()) if merge.added else ():
            self.index.touch(header.id, turn)
        return withheld

    def restore(self, agent: str, transcript: Transcript, rows: list[Row]) -> None:
        """Merge in what is left of a conversation in a damaged store. Its rows have a place and an id."""
        known = conversations.find(self.db, agent, transcript.session)
        header = known or conversations.create(self.db, agent, transcript.session, rows[0].place, rows[0].time)
        merge = Merge(self.db, header, rows)
        merge.restore()
        if known:
            transcript.branch = ""
        merge.describe(transcript, not header.title or transcript.named > bool(header.named))
        self.index.touch_turns(merge.changed)

    def forgotten(self, agent: str, transcript: Transcript, rows: list[Row]) -> set[int] | None:
        """Which of a conversation's keys are tombstones, or None if all of it is. Forgotten labels are cleared."""
        whole = [conversation_key(agent, session) for session in (transcript.session, transcript.parent)]
        labels = labels_key(agent, transcript.session)
        found = tombstones.among(self.db, [*whole, labels, *[row.key for row in rows]])
        if labels in found:
            transcript.title = transcript.branch = ""
        return found if found.isdisjoint(whole) else None

    def _has_withheld(self, path: str) -> bool:
        return bool(self.projects.exclude and (file := files.get(self.db, path)) and file.withheld and file.stamp)

    def _placed(
        self, prepared: Prepared, rows: list[Row], known: Header | None, forgotten: set[int]
    ) -> tuple[list[Row], int]:
        """The rows that are neither excluded nor forgotten, each with a time and a place; and how many are excluded."""
        time, cwd = next((row.time for row in rows if row.time), prepared.modified), prepared.transcript.cwd
        if known and (last := next(records.backwards(self.db, known.id), None)):
            time, cwd = last.time, cwd or last.cwd
        kept, withheld, placed, place = [], 0, None, None
        for row in rows:
            time, cwd = row.time or time, row.cwd or cwd
            if row.key in forgotten:
                continue
            if cwd != placed:
                placed, place = cwd, self.placer.place(cwd, prepared.transcript)
            if place is None:
                withheld += 1
            else:
                row.time, row.place = time, place
                kept.append(row)
        return kept, withheld


def _settled(stored: Row, result: Row) -> Row:
    """A call that an earlier read stored, with the result that has come since."""
    call, answer = (
        Record(
            row.kind, "", 0, "", row.text, "", "", row.detail, row.outcome, row.size, orjson.loads(row.data or "null")
        )
        for row in (stored, result)
    )
    settle(call, answer)
    data = orjson.dumps(call.data).decode() if call.data else stored.data
    return replace(stored, detail=call.detail, outcome=call.outcome, size=call.size, data=data)
