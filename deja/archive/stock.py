"""What this machine can give in a sync, and what it needs no more. Nothing that is excluded gets past here."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Set
from dataclasses import dataclass
from hashlib import blake2b

import orjson

from deja.archive import entries, regrouping, waiting
from deja.archive.facts import Facts
from deja.archive.note_counts import Counts, Sheet, marks_before
from deja.archive.parcel import FULL, Conversation, Parcel, sifted
from deja.archive.ties import Ties
from deja.ingest import notes
from deja.ingest.run import Progress, catch_up, holding, opened
from deja.ingest.writer import Writer
from deja.notes import folder
from deja.notes.owners import Owner, Owners
from deja.records import kinds
from deja.records.record import Json
from deja.store import tombstones, versions
from deja.store.folders import is_absolute
from deja.store.home import Home
from deja.store.keys import record_key
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.store.write import conversations, places, records, revisions

BRIEFLY = 2.0  # seconds for a pass that only reads

_LOCAL = ("project", "cwd", "position")  # fields of a record in which two machines' copies may differ
_OWNER_FIELD = re.compile(r"(?:project|remote):", re.IGNORECASE)


@dataclass
class Stock:
    home: Home
    facts: Facts
    conversations: dict[int, int]  # by digest
    offer: set[int]  # the digests of both
    known: set[int]  # those that it has no use for
    barred: set[int]  # keys and marks of what has been forgotten on any machine

    def parcels(self, wanted: Set[int]) -> Iterator[Parcel]:
        """What has some digests: the facts first, then the conversations as they are by now, newest first."""
        if facts := Parcel(self.facts.only(wanted)).sifted(self.barred):
            yield facts
        left = sorted(self.conversations[digest] for digest in wanted & self.conversations.keys())
        while left:
            parcel, size = Parcel(), 0
            with Store(self.home) as store, store.snapshot():
                source = _Source(store)
                while left and size < FULL:
                    if found := source.conversation(number := left.pop()):
                        digest, length = _digest(found)
                        revision = revisions.get(store.db, number).number
                        labels = {"revision": revision, "digest": tombstones.spelled(_revised(digest, revision))}
                        parcel.conversations.append((found[0] | labels, found[1]))
                        size += length
                parcel.projects = source.projects()
            if parcel:
                yield parcel


def take_stock(home: Home, reading: bool = True, progress: Progress = lambda *_: None) -> Stock:
    """With `reading`, new transcripts are read first. Lessons and the daily backup are left to the worker."""
    with holding(home) as held:
        if reading and not catch_up(home, held, deadline=time.monotonic() + BRIEFLY).finished:
            catch_up(home, held)
        with opened(home, unhurried=False) as writer:
            counts, shared = _notes(writer)
            unheeded = waiting.unheeded(home)
            _refresh(writer, counts, unheeded.keys, progress)
            with Store(home) as store:
                facts = entries.facts(store, counts, shared)
            found = {_revised(each.digest or 0, each.number): id for id, each in revisions.current(writer.db).items()}
            known = revisions.taken(writer.db)
            with writer.transaction():  # so that no earlier state of its own is ever fetched
                revisions.take(writer.db, (Facts(notes=facts.notes).digests() | found.keys()) - known)
    offer = facts.digests() | found.keys()
    barred = facts.keys | unheeded.keys
    lives = {note: counts[note] for note in counts.standing()} | facts.removed | unheeded.removed
    barred.update(mark for note in lives.keys() & barred for mark in marks_before(note, lives[note]))
    return Stock(home, facts, found, offer, known | offer | unheeded.digests(), barred)


def _refresh(writer: Writer, counts: Counts, unheeded: set[int], progress: Progress) -> None:
    """Bring the ties and the digests up to date."""
    db, ties = writer.db, Ties(writer.home)
    with writer.transaction():
        regrouping.declare(writer, ties)
        regrouping.apply(writer, ties)
    terms = (writer.settings["projects.exclude"], sorted(writer.projects.hidden_places()), versions.REDACTION)
    with writer.transaction():
        revisions.prepare(db, str(record_key("terms", repr((*terms, counts.losses, len(unheeded))))))
    if not (stale := revisions.stale(db)):
        return
    with Store(writer.home) as store:
        source, fresh = _Source(store), {}
        for done, number in enumerate(stale, 1):
            found, before = source.conversation(number), revisions.get(db, number)
            digest, header = _digest(found)[0] if found else 0, conversations.get(db, number)
            grown = bool(header and header.file) and before.digest not in (None, digest)
            fresh[number] = revisions.Revision(before.number + grown, digest, 0)
            progress(done, len(stale))
    with writer.transaction():
        for number, revision in fresh.items():
            revisions.put(db, number, revision)


def _notes(writer: Writer) -> tuple[Counts, list[Sheet]]:
    """All files, and those that may leave. One that is a project's only by its name is first made to say so, since on
    a machine that calls the project otherwise it would apply everywhere.
    """
    home, owners, stated, withheld = writer.home, Owners(writer.db), False, set()
    with Store(home) as store, folder.locked(home):
        scope = Scope.by_hand(store)
        for file in folder.own_files(home):
            document = file.load()
            owner, project = owners.of(file, document.fields), document.fields.get("project", "")
            path, known = (owner.path, owner.project(writer.db)) if owner else (project or file.subject, None)
            if project != "all" and scope.is_excluded(path, known):
                withheld.add(file)
            elif owner and not (project.startswith("~/") or is_absolute(project)):
                head = document.lines[: next((note.start for note in document.notes), None)]
                document.lines[: len(head)] = [line for line in head if not _OWNER_FIELD.match(line)]
                document = type(document)(document.encode(), file.subject)
                document.add_fields(Owner.at(owner.path).front_matter().splitlines()[1:-1])
                if "project" in document.fields:
                    folder.write(file.path, document.encode())
                    stated = True
                else:  # its front matter is TOML
                    withheld.add(file)
        counts = Counts(home)
        counts.save()
    if stated:
        notes.sync(writer)
    return counts, [sheet for sheet in counts.sheets if sheet.ids and sheet.file not in withheld]


class _Source:
    """Conversations as they may leave."""

    def __init__(self, store: Store) -> None:
        self.db, scope = store.db, Scope.by_hand(store)
        projects = {project.id: project for project in store.projects()}
        self._open = {
            place.id: projects[place.project]
            for place in places.every(self.db)
            if place.project in projects and scope.allows(place.project, place.id)
        }
        self._unheeded = waiting.unheeded(store.home).keys
        self._used: set[int] = set()

    def conversation(self, number: int) -> Conversation | None:
        header = conversations.get(self.db, number)
        if not header or header.agent == kinds.NOTES:
            return None
        rows, entry = list(records.of(self.db, number)), entries.conversation(header)
        if any(row.place not in self._open for row in rows):  # labels and summaries are drawn from all of it
            rows = [row for row in rows if row.place in self._open and row.kind != kinds.SUMMARY]
            entry |= {"title": "", "branch": ""}
        entry["named"] &= bool(entry["title"])
        self._used.update(row.place for row in rows)
        return sifted((entry, [entries.record(row, self._open[row.place].uid) for row in rows]), self._unheeded)

    def projects(self) -> dict[str, Json]:
        """Those of the conversations so far."""
        used = {self._open[place].uid: self._open[place] for place in self._used}
        return {uid: entries.project(self.db, project) for uid, project in used.items()}


def _digest(conversation: Conversation) -> tuple[int, int]:
    """And its length."""
    entry, found = conversation
    ordered = sorted(found, key=lambda record: (record["turn"], record["key"]))
    bare = [{name: value for name, value in record.items() if name not in _LOCAL} for record in ordered]
    data = orjson.dumps([entry, bare], option=orjson.OPT_SORT_KEYS)
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "big", signed=True) or 1, len(data)


def _revised(digest: int, revision: int) -> int:
    """A title can change and change back, which has to count as news."""
    return record_key("revision", f"{digest} {revision}")
