"""Merge conversations from another machine, as if they had been read here. Import and sync both do it this way."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache

import orjson

from deja.archive.foreign_projects import Foreign, marks_born_here
from deja.archive.foreign_tombstones import Toll
from deja.ingest import answers
from deja.ingest.distil import MARGIN, MAX_LABEL, MAX_SPEECH, clean
from deja.ingest.writer import Writer
from deja.records import edits, kinds
from deja.records.record import Json, Transcript
from deja.redact import redact
from deja.store import ids, tombstones
from deja.store.folders import portable, unsuffixed
from deja.store.write import conversations, revisions
from deja.store.write.copies import Copy
from deja.store.write.records import Row
from deja.text.safe import printable

MAX_TEXT = MAX_SPEECH + MARGIN  # ingest keeps nothing longer, and redacting it again may add a little
FLUSH_RECORDS = 20_000

_AS_GIVEN = ("kind", "time", "cwd", "tool", "text", "target", "detail", "outcome", "size")  # in the order of `Row`


@dataclass
class Imported:
    conversations: int = 0  # that are new or have grown
    records: int = 0  # added
    notes: int = 0  # added
    others: int = 0  # rulings and ties that were news
    forgotten: int = 0  # records that were left out, because they were forgotten here
    excluded: int = 0  # likewise, because the config excludes their project
    removed: int = 0  # records that were here, and were forgotten on the other machine
    notes_removed: int = 0  # likewise, or merely removed there
    toll: Toll = field(default_factory=Toll)  # what the other machine's deletions name here, whether or not it went
    agreed: bool = False
    no_backup: str = ""  # why none could be taken


class Merger:
    """For one transaction."""

    def __init__(self, writer: Writer, foreign: dict[str, Foreign], done: Imported, knows_undoing: bool = True) -> None:
        self.writer, self.foreign, self.done, self.knows_undoing = writer, foreign, done, knows_undoing
        self._projects: dict[str, int] = {}  # settled on first use, so that a forgotten one is never named here
        self._places: dict[tuple[str, str], int | None] = {}
        self._born_here = cache(lambda: marks_born_here(writer.projects))
        self._unflushed = 0

    def add(self, entry: Json, records: list[Json], syncing: bool = False) -> None:
        title, branch = (clean(entry[label], MAX_LABEL) for label in ("title", "branch"))
        transcript = Transcript(entry["session"], entry["parent"], title=title, named=entry["named"], branch=branch)
        rows = _rows(records)
        forgotten = self.writer.forgotten(entry["agent"], transcript, rows)
        excluded = 0
        for row, record in zip(rows, records, strict=True):
            if forgotten is None or row.key in forgotten:
                self.done.forgotten += 1
            else:
                row.place = self._place(record["project"], row.cwd) or 0
                excluded += not row.place
        self.done.excluded += excluded
        if excluded:  # labels and summaries are drawn from all of it
            transcript.title = transcript.branch = ""
        rows = [row for row in rows if row.place and not (excluded and row.kind == kinds.SUMMARY)]
        if rows:
            self._merge(entry["agent"], transcript, rows, entry["revision"] if syncing else None)

    def _merge(self, agent: str, transcript: Transcript, rows: list[Row], theirs: int | None) -> None:
        writer, db = self.writer, self.writer.db
        known = conversations.find(db, agent, transcript.session)
        if not known and all(row.kind in (kinds.USAGE, kinds.CONTEXT) for row in rows):
            return  # all that was said is forgotten, and these go with no tombstone
        header = known or conversations.create(db, agent, transcript.session, rows[0].place, rows[0].time)
        had = conversations.projects(db, header) | writer.projects.changed if known else set()
        ours = 0
        if theirs is not None:
            before = revisions.get(db, header.id)
            ours = before.number + bool(header.file and before.stale and before.digest is not None)
        copy = Copy(db, header, rows, None if theirs is None else (theirs, ours))
        copy.merge(transcript, self.knows_undoing)
        if theirs is not None:
            revisions.put(db, header.id, revisions.Revision(max(theirs, ours)))
        writer.index.touch_turns(copy.changed)
        writer.index.confine(header.id, had)
        self.done.conversations += bool(copy.added)
        self.done.records += len(copy.added)
        self._unflushed += len(copy.added)
        if self._unflushed > FLUSH_RECORDS:
            writer.flush()
            self._unflushed = 0

    def _place(self, uid: str, cwd: str) -> int | None:
        projects = self.writer.projects
        if (uid, cwd) not in self._places:
            if not projects.exists(self._projects.get(uid)):  # settling another may have merged this one away
                self._projects[uid] = self.foreign[uid].settle(self.writer.placer, self._born_here)
            self._places[uid, cwd] = projects.admit(self._projects[uid], portable(unsuffixed(cwd)))
        return self._places[uid, cwd]


def _rows(records: list[Json]) -> list[Row]:
    """A conversation's records, redacted by this machine's rules."""
    rows, question = [], ""
    for record in records:
        row = Row(tombstones.parsed(record["key"]), *(record[name] for name in _AS_GIVEN))
        row.id = ids.record_id(0, record["turn"], record["position"])
        if row.kind == kinds.USER:
            row.text = answers.mask(question, row.text[: MAX_TEXT + MARGIN])
        question = answers.asked(row) or question
        texts = (row.tool, row.text, row.target, row.detail)
        row.tool, row.text, row.target, row.detail = (clean(text, MAX_TEXT) for text in texts)
        if isinstance(data := record["data"], dict):
            data = {name: value for name, value in data.items() if _is_harmless(row.kind, name, value)}
        row.data = orjson.dumps(data).decode() if data else None
        if row.kind == kinds.EDIT:
            row.data = edits.rewritten(row.data, lambda text: redact(printable(text)))
        rows.append(row)
    return rows


def _is_harmless(kind: str, name: str, value: object) -> bool:
    if name in edits.KEYS:  # fingerprints, and text that is redacted once it is unpacked
        return kind == kinds.EDIT and isinstance(value, str)
    text = orjson.dumps({name: value}).decode()
    return redact(text) == text
