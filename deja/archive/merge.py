"""Import an export: check all of it, then merge it into the archive in one transaction."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import BinaryIO

import orjson

from deja.archive import entries, notes
from deja.archive.identity import Foreign
from deja.archive.toll import Toll, assess, undone
from deja.ingest import answers, purge, repair, upkeep
from deja.ingest.archive import Archive, Stored
from deja.ingest.distil import MARGIN, MAX_LABEL, MAX_SPEECH, clean
from deja.ingest.notes import sync
from deja.ingest.prepare import Prepared
from deja.ingest.run import back_up, catch_up, hand_over, opened
from deja.records import kinds
from deja.records.record import Json, Transcript
from deja.redact import redact
from deja.store import backups, ids, lock, tombstones
from deja.store.folders import portable, unsuffixed
from deja.store.home import Home
from deja.store.writer import explained, set_meta, transaction

MAX_TEXT = MAX_SPEECH + MARGIN  # ingest keeps nothing longer, and redacting it again may add a little
FLUSH_RECORDS = 20_000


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
        survey = _survey(entries.read(file, name))
        file.seek(start)
        with lock.locked(home) as held:
            toll = _toll(home, held, survey)
        agreed = bool(toll) and not dry_run and agree(toll)  # without the lock, since a person may take long
        with lock.locked(home) as held:
            done = Imported(toll=toll or _toll(home, held, survey), agreed=agreed)
            with opened(home) as archive:
                _merge(archive, home, survey, entries.read(file, name), done, dry_run)
    hand_over(home)
    return done


def _toll(home: Home, held: int, survey: _Survey) -> Toll:
    if survey.keys.issubset(tombstones.load(home)):
        return Toll()
    catch_up(home, held)  # a tombstone would also bar what is still unread
    with opened(home) as archive:
        return assess(archive, home, survey.keys.difference(tombstones.load(home), survey.rewritten()))


def _merge(archive: Archive, home: Home, survey: _Survey, found: Iterator[Json], done: Imported, dry_run: bool) -> None:
    db, forgotten = archive.db, set(tombstones.load(home))
    if (news := survey.keys - forgotten - survey.rewritten()) and not dry_run and (done.agreed or not done.toll):
        purge.begin(home, news)
        done.removed = purge.apply_tombstones(archive, home)
    merger = _Merger(archive, survey.projects, done)
    with undone(archive) if dry_run else transaction(db):
        for conversation, records in _conversations(found):
            merger.add(conversation, records)
        if done.records and survey.is_of_first_release:
            _correct(archive)
        archive.flush()
        if done.records:
            set_meta(db, backups.OWED, 1)
    arriving = [path for path, numbers in survey.numbers.items() if numbers and notes.is_new(db, home, path)]
    done.notes = notes.merge(home, survey.notes, forgotten, dry_run)
    if not dry_run:
        sync(archive, home)
        with transaction(db):
            for path in arriving:
                notes.renumber(archive, home, path, survey.numbers[path])
            archive.flush()
        upkeep.scrub(archive, home)
        done.no_backup = back_up(archive, home) if done.records else ""


def _correct(archive: Archive) -> None:
    """What an upgrade does to a store, done to the records that have just arrived."""
    db = archive.db
    before = db.total_changes
    repair.mask_answers(db)
    repair.repair(db)
    if db.total_changes > before:
        set_meta(db, purge.SCRUB, 1)
        archive.index.touch_all()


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
    def __init__(self, archive: Archive, foreign: dict[str, Foreign], done: Imported) -> None:
        self.archive, self.foreign, self.done = archive, foreign, done
        self._projects: dict[str, int] = {}  # settled on first use, so that a forgotten one is never named here
        self._places: dict[tuple[str, str], int | None] = {}
        self._unflushed = 0

    def add(self, entry: Json, records: list[Json]) -> None:
        archive, agent = self.archive, entry["agent"]
        title, branch = (clean(entry[label], MAX_LABEL) for label in ("title", "branch"))
        transcript = Transcript(entry["session"], entry["parent"], title=title, named=entry["named"], branch=branch)
        keys = [tombstones.parsed(record["key"]) for record in records]
        forgotten = archive.forgotten(agent, transcript, keys)
        rows, question = [], ""
        for key, record in zip(keys, records, strict=True):
            if record["kind"] == kinds.USER:
                record["text"] = answers.mask(question, record["text"][: MAX_TEXT + MARGIN])
            question = answers.asked(record["kind"], record["tool"], record["text"], record["target"]) or question
            if forgotten is None or key in forgotten:
                self.done.forgotten += 1
            elif place := self._place(record["project"], record["cwd"]):
                rows.append(_row(key, place, record))
            else:
                self.done.excluded += 1
        if not rows:
            return
        sql = "SELECT id, ended FROM conversations WHERE session = ? AND agent = ?"
        known = archive.db.execute(sql, (transcript.session, agent)).fetchone()
        newer = not known or max(row[3] for row in rows) > known[1]
        rows = self._reconciled(known[0], rows) if known else rows
        added = archive.restore(Prepared(agent, transcript, []), rows, newer)
        self.done.conversations += bool(added)
        self.done.records += added
        self._unflushed += added
        if self._unflushed > FLUSH_RECORDS:
            archive.flush()
            self._unflushed = 0

    def _reconciled(self, conversation: int, rows: list[Stored]) -> list[Stored]:
        """Give both copies of a record what only one has, whichever is newer: either may be an earlier release's."""
        db = self.archive.db
        sql = "SELECT key, id, text, target, detail, data FROM records WHERE id BETWEEN ? AND ?"
        own = {row[0]: row for row in db.execute(sql, ids.record_range(conversation))}
        merged = []
        for row in rows:
            if stored := own.get(row[1]):
                ours, theirs = stored[2:], (*row[6:9], row[11])
                if (fuller := _fuller(ours, theirs)) != ours:
                    sql = "UPDATE records SET (text, target, detail, data) = (?, ?, ?, ?) WHERE id = ?"
                    db.execute(sql, (*fuller, stored[1]))
                    self.archive.index.touch(*ids.locate_record(stored[1])[:2])
                *texts, data = _fuller(theirs, ours)
                merged.append((*row[:6], *texts, *row[9:11], data))
            else:
                merged.append(row)
        return merged

    def _place(self, uid: str, cwd: str) -> int | None:
        projects = self.archive.projects
        if (uid, cwd) not in self._places:
            sql = "SELECT 1 FROM projects WHERE id = ?"  # settling another may have merged this one away
            if not self.archive.db.execute(sql, (self._projects.get(uid),)).fetchone():
                self._projects[uid] = self.foreign[uid].settle(self.archive.placer)
            project, path = self._projects[uid], portable(unsuffixed(cwd))
            self._places[uid, cwd] = None if projects.excludes(path, project) else projects.place_in(project, path)
        return self._places[uid, cwd]


def _fuller(base: Stored, other: Stored) -> Stored:
    """Text, target, detail and data, taking from the other copy the rest of what was cut, and what `data` lacks."""
    if base == other:
        return base
    texts = (
        whole if "…" in text and len(whole) > len(text) and whole.startswith(text.partition("…")[0]) else text
        for text, whole in zip(base[:3], other[:3], strict=True)
    )
    data, more = (orjson.loads(each[3] or "null") for each in (base, other))
    if isinstance(more, dict) and isinstance(data or {}, dict) and more.keys() - (data or {}).keys():
        return (*texts, orjson.dumps(more | (data or {})).decode())
    return (*texts, other[3] if isinstance(more, list) and data == more[:4] else base[3])


def _row(key: int, place: int, record: Json) -> Stored:
    data = record["data"]
    if isinstance(data, dict):
        data = {name: value for name, value in data.items() if _is_harmless({name: value})} or None
    return (
        *((record["turn"], record["position"]), key, record["kind"], record["time"], place),
        *(clean(record[name], MAX_TEXT) for name in ("tool", "text", "target", "detail")),
        *(record["outcome"], record["size"], data and orjson.dumps(data).decode()),
    )


def _is_harmless(value: object) -> bool:
    text = orjson.dumps(value).decode()
    return redact(text) == text
