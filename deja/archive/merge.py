"""Import an export: check all of it, then merge it into the archive in one transaction."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import BinaryIO

import orjson

from deja.archive import entries, notes
from deja.archive.identity import Foreign
from deja.ingest import purge, upkeep
from deja.ingest.archive import Archive, Stored
from deja.ingest.distil import MAX_LABEL, clean
from deja.ingest.prepare import Prepared
from deja.ingest.run import hand_over, opened
from deja.redact import redact
from deja.sources.records import Json, Transcript
from deja.store import lock, tombstones
from deja.store.home import Home
from deja.store.writer import explained, transaction

MAX_TEXT = 60_000  # above all that ingest keeps, and within what a passage can point into
FLUSH_RECORDS = 20_000


@dataclass
class Imported:
    conversations: int = 0  # that are new or have grown
    records: int = 0  # added
    notes: int = 0  # added
    forgotten: int = 0  # records in the file that were left out, because they were forgotten here
    excluded: int = 0  # likewise, because the config excludes their project
    removed: int = 0  # records that were here, and were forgotten on the other machine


@dataclass
class _Survey:
    """What the checking pass keeps for the one that writes."""

    keys: set[int] = field(default_factory=set)
    projects: dict[str, Foreign] = field(default_factory=dict)
    notes: list[tuple[str, str]] = field(default_factory=list)


def import_from(home: Home, file: BinaryIO, name: str) -> Imported:
    with explained(home), ExitStack() as stack:
        if not file.seekable():
            home.create()
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile(dir=home.data))
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        start = file.tell()
        survey = _survey(entries.read(file, name))
        file.seek(start)
        with lock.locked(home), opened(home) as archive:
            if news := survey.keys.difference(tombstones.load(home)):
                purge.begin(home, news)
            merger = _Merger(archive, survey.projects)
            merger.done.removed = purge.apply_tombstones(archive, home)
            with transaction(archive.db):
                for conversation, records in _conversations(entries.read(file, name)):
                    merger.add(conversation, records)
                archive.flush()
            merger.done.notes = notes.merge(archive, home, survey.notes)
            upkeep.scrub(archive, home)
    hand_over(home)
    return merger.done


def _survey(found: Iterator[Json]) -> _Survey:
    survey = _Survey()
    sampled: set[str] = set()
    for entry in found:
        if entry["type"] == "forgotten":
            survey.keys.update(map(tombstones.parsed, entry["keys"]))
        elif entry["type"] == "project":
            survey.projects[entry["id"]] = Foreign(entry)
        elif entry["type"] == "note":
            survey.notes.append((entry["path"], entry["text"]))
        elif entry["type"] == "conversation":
            sampled = set()
        elif entry["project"] not in sampled:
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
    def __init__(self, archive: Archive, foreign: dict[str, Foreign]) -> None:
        self.archive, self.foreign = archive, foreign
        self.done = Imported()
        self._projects: dict[str, int] = {}  # settled on first use, so that a forgotten one is never named here
        self._places: dict[tuple[str, str], int | None] = {}
        self._unflushed = 0

    def add(self, entry: Json, records: list[Json]) -> None:
        archive, agent = self.archive, entry["agent"]
        title, branch = (clean(entry[label], MAX_LABEL) for label in ("title", "branch"))
        transcript = Transcript(entry["session"], entry["parent"], title=title, named=entry["named"], branch=branch)
        keys = [tombstones.parsed(record["key"]) for record in records]
        forgotten = archive.forgotten(agent, transcript, keys)
        rows = []
        for key, record in zip(keys, records, strict=True):
            if forgotten is None or key in forgotten:
                self.done.forgotten += 1
            elif place := self._place(record["project"], record["cwd"]):
                rows.append(_row(key, place, record))
            else:
                self.done.excluded += 1
        if not rows:
            return
        sql = "SELECT ended FROM conversations WHERE session = ? AND agent = ?"
        ended = archive.db.execute(sql, (transcript.session, agent)).fetchone()
        newer = not ended or max(row[3] for row in rows) > ended[0]
        added = archive.restore(Prepared(agent, transcript, []), rows, newer)
        self.done.conversations += bool(added)
        self.done.records += added
        self._unflushed += added
        if self._unflushed > FLUSH_RECORDS:
            archive.flush()
            self._unflushed = 0

    def _place(self, uid: str, cwd: str) -> int | None:
        projects = self.archive.projects
        if (uid, cwd) not in self._places:
            sql = "SELECT 1 FROM projects WHERE id = ?"  # settling another may have merged this one away
            if not self.archive.db.execute(sql, (self._projects.get(uid),)).fetchone():
                self._projects[uid] = self.foreign[uid].settle(projects)
            project, path = self._projects[uid], cwd
            while path.endswith("/."):
                path = path[:-2]
            self._places[uid, cwd] = None if projects.excludes(path, project) else projects.place_in(project, path)
        return self._places[uid, cwd]


def _row(key: int, place: int, record: Json) -> Stored:
    data = None if record["data"] is None else orjson.dumps(record["data"]).decode()
    return (
        *((record["turn"], record["position"]), key, record["kind"], record["time"], place),
        *(clean(record[name], MAX_TEXT) for name in ("tool", "text", "target", "detail")),
        *(record["outcome"], record["size"], data if data and redact(data) == data else None),
    )
