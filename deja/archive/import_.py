"""Import an export: check all of it, then merge it into the archive in one transaction."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import BinaryIO

import orjson

from deja.archive import export_format, notes
from deja.archive.foreign_projects import Foreign
from deja.archive.foreign_tombstones import Toll, assess
from deja.ingest import answers, purge, upgrade, upkeep
from deja.ingest.distil import MARGIN, MAX_LABEL, MAX_SPEECH, clean
from deja.ingest.notes import sync
from deja.ingest.run import catch_up, holding, opened
from deja.ingest.writer import Writer
from deja.records import kinds
from deja.records.record import Json, Transcript
from deja.redact import redact
from deja.store import ids, lock, meta, tombstones
from deja.store.folders import portable, unsuffixed
from deja.store.home import Home
from deja.store.write.connection import explained
from deja.store.write.records import Row

MAX_TEXT = MAX_SPEECH + MARGIN  # ingest keeps nothing longer, and redacting it again may add a little
FLUSH_RECORDS = 20_000

_AS_GIVEN = ("kind", "time", "cwd", "tool", "text", "target", "detail", "outcome", "size")  # in the order of `Row`


@dataclass
class Imported:
    conversations: int = 0  # that are new or have grown
    records: int = 0  # added
    notes: int = 0  # added
    forgotten: int = 0  # records in the file that were left out, because they were forgotten here
    excluded: int = 0  # likewise, because the config excludes their project
    removed: int = 0  # records that were here, and were forgotten on the other machine
    toll: Toll = field(default_factory=Toll)  # what the file's tombstones name here, whether or not it was deleted
    agreed: bool = False
    no_backup: str = ""  # why none could be taken


@dataclass
class _Survey:
    """What the checking pass keeps for the one that writes."""

    keys: set[int] = field(default_factory=set)
    projects: dict[str, Foreign] = field(default_factory=dict)
    numbers: dict[str, notes.Numbers] = field(default_factory=dict)
    notes: list[tuple[str, str]] = field(default_factory=list)
    is_of_first_release: bool = False

    def rewritten(self) -> set[int]:
        """The keys of its notes. One that has a tombstone too was forgotten and then written again, so it stands."""
        return {file.key(note) for file, document in notes.carried(self.notes) for note in document.notes}


def import_from(
    home: Home, file: BinaryIO, name: str, agree: Callable[[Toll], bool] = lambda _: False, dry_run: bool = False
) -> Imported:
    """Tombstones that name anything here are taken only if `agree` says so. Otherwise none of them is even kept."""
    with explained(home), ExitStack() as stack:
        if not file.seekable():
            home.create()
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile(dir=home.data))
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        start = file.tell()
        survey = _survey(export_format.read(file, name))
        file.seek(start)
        with lock.locked(home) as held:
            toll = _toll(home, held, survey)
        agreed = bool(toll) and not dry_run and agree(toll)  # without the lock, since a person may take long
        with holding(home) as held:
            done = Imported(toll=toll or _toll(home, held, survey), agreed=agreed)
            with opened(home) as writer:
                _merge(writer, survey, export_format.read(file, name), done, dry_run)
    return done


def _toll(home: Home, held: int, survey: _Survey) -> Toll:
    if survey.keys.issubset(tombstones.load(home)):
        return Toll()
    catch_up(home, held)  # a tombstone would also bar what is still unread
    with opened(home) as writer:
        return assess(writer, survey.keys.difference(tombstones.load(home), survey.rewritten()))


def _merge(writer: Writer, survey: _Survey, found: Iterator[Json], done: Imported, dry_run: bool) -> None:
    home, forgotten = writer.home, set(tombstones.load(writer.home))
    if (news := survey.keys - forgotten - survey.rewritten()) and not dry_run and (done.agreed or not done.toll):
        purge.begin(home, news)
        done.removed = purge.apply_tombstones(writer)
    merger = _Merger(writer, survey.projects, done)
    with writer.transaction(commit=not dry_run):
        for conversation, records in _conversations(found):
            merger.add(conversation, records)
        if done.records and survey.is_of_first_release:
            upgrade.correct_arrivals(writer)
        if done.records:
            meta.put(writer.db, meta.OWED, 1)
    arriving = [path for path, numbers in survey.numbers.items() if numbers and notes.is_new(writer, path)]
    done.notes = notes.merge(home, survey.notes, forgotten, dry_run)
    if not dry_run:
        sync(writer)
        with writer.transaction():
            for path in arriving:
                notes.renumber(writer, path, survey.numbers[path])
        upkeep.scrub(writer)
        done.no_backup = upkeep.back_up(writer) if done.records else ""


def _survey(found: Iterator[Json]) -> _Survey:
    survey = _Survey()
    sampled: set[str] = set()
    for entry in found:
        if entry["type"] == "header":
            survey.is_of_first_release = not entry.get("store")
        elif entry["type"] == "forgotten":
            survey.keys.update(map(tombstones.parsed, entry["keys"]))
        elif entry["type"] == "project":
            survey.projects[entry["id"]] = Foreign(entry)
        elif entry["type"] == "note":
            survey.notes.append((entry["path"], entry["text"]))
            survey.numbers[entry["path"]] = entry["turns"]
        elif entry["type"] == "conversation":
            sampled = set()
        elif entry["type"] == "record" and entry["project"] not in sampled:
            sampled.add(entry["project"])
            survey.projects[entry["project"]].keys.append(tombstones.parsed(entry["key"]))
    return survey


def _conversations(found: Iterator[Json]) -> Iterator[tuple[Json, list[Json]]]:
    conversation: Json = {}
    records: list[Json] = []
    for entry in found:
        if entry["type"] == "record":
            records.append(entry)
        elif entry["type"] == "conversation":
            if records:
                yield conversation, records
            conversation, records = entry, []
    if records:
        yield conversation, records


class _Merger:
    def __init__(self, writer: Writer, foreign: dict[str, Foreign], done: Imported) -> None:
        self.writer, self.foreign, self.done = writer, foreign, done
        self._projects: dict[str, int] = {}  # settled on first use, so that a forgotten one is never named here
        self._places: dict[tuple[str, str], int | None] = {}
        self._unflushed = 0

    def add(self, entry: Json, records: list[Json]) -> None:
        title, branch = (clean(entry[label], MAX_LABEL) for label in ("title", "branch"))
        transcript = Transcript(entry["session"], entry["parent"], title=title, named=entry["named"], branch=branch)
        rows = _rows(records)
        forgotten = self.writer.forgotten(entry["agent"], transcript, rows)
        for row, record in zip(rows, records, strict=True):
            if forgotten is None or row.key in forgotten:
                self.done.forgotten += 1
            else:
                row.place = self._place(record["project"], row.cwd) or 0
                self.done.excluded += not row.place
        if not (rows := [row for row in rows if row.place]):
            return
        added = self.writer.restore(entry["agent"], transcript, rows, in_use=True)
        self.done.conversations += bool(added)
        self.done.records += added
        self._unflushed += added
        if self._unflushed > FLUSH_RECORDS:
            self.writer.flush()
            self._unflushed = 0

    def _place(self, uid: str, cwd: str) -> int | None:
        projects = self.writer.projects
        if (uid, cwd) not in self._places:
            if not projects.exists(self._projects.get(uid)):  # settling another may have merged this one away
                self._projects[uid] = self.foreign[uid].settle(self.writer.placer)
            self._places[uid, cwd] = projects.admit(self._projects[uid], portable(unsuffixed(cwd)))
        return self._places[uid, cwd]


def _rows(records: list[Json]) -> list[Row]:
    """A conversation's records, redacted as if they had been read here."""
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
            data = {name: value for name, value in data.items() if _is_harmless({name: value})}
        row.data = orjson.dumps(data).decode() if data else None
        rows.append(row)
    return rows


def _is_harmless(value: object) -> bool:
    text = orjson.dumps(value).decode()
    return redact(text) == text
