"""Import an export: check all of it, then merge its conversations into the archive in one transaction."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import BinaryIO

from deja.archive import export_format
from deja.archive.arrival import Imported, Merger
from deja.archive.fact_merge import FactMerge
from deja.archive.facts import Facts
from deja.archive.foreign_projects import Foreign
from deja.archive.foreign_tombstones import Toll
from deja.ingest import upgrade, upkeep
from deja.ingest.run import Progress, catch_up, holding, opened
from deja.ingest.writer import Writer
from deja.records.record import Json
from deja.store import lock, meta, tombstones
from deja.store.home import Home
from deja.store.write import revisions
from deja.store.write.connection import explained

Conversations = Iterator[tuple[Json, list[Json]]]


@dataclass
class _Survey:
    """What the checking pass keeps for the one that writes."""

    store: str | None = None  # that wrote it; the first release named none
    facts: Facts = field(default_factory=Facts)
    projects: dict[str, Foreign] = field(default_factory=dict)


def import_from(
    home: Home,
    file: BinaryIO,
    name: str,
    agree: Callable[[Toll], bool] = lambda _: False,
    dry_run: bool = False,
    progress: Progress = lambda *_: None,
) -> Imported:
    """Deletions that name anything here are taken only if `agree` says so. Otherwise no tombstone is even kept."""
    with explained(home), ExitStack() as stack:
        if not file.seekable():
            home.create()
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile(dir=home.data))
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        start, size = file.tell(), file.seek(0, os.SEEK_END)
        file.seek(start)
        survey = _survey(export_format.read(file, name))
        file.seek(start)
        with lock.locked(home) as held:
            toll = _toll(home, held, survey.facts)
        agreed = bool(toll) and not dry_run and agree(toll)  # without the lock, since a person may take long

        def found() -> Conversations:
            for conversation in export_format.conversations(export_format.read(file, name)):
                yield conversation
                progress(file.tell(), size)

        with holding(home) as held:
            done = Imported(toll=toll or _toll(home, held, survey.facts), agreed=agreed)
            with opened(home) as writer:
                _merge(writer, survey, found(), done, dry_run)
    return done


def _toll(home: Home, held: int, facts: Facts) -> Toll:
    if not facts.keys.issubset(tombstones.load(home)):
        catch_up(home, held)  # a tombstone would also bar what is still unread
    elif not (facts.removed or facts.notes):
        return Toll()
    with opened(home) as writer:
        return FactMerge(writer, facts).toll()


def _merge(writer: Writer, survey: _Survey, found: Conversations, done: Imported, dry_run: bool) -> None:
    facts = FactMerge(writer, survey.facts)
    if deleting := not dry_run and (done.agreed or not done.toll):
        facts.delete(done)
    merger = Merger(writer, survey.projects, done, knows_undoing=bool(survey.store))
    with writer.transaction(commit=not dry_run):
        for conversation, records in found:
            merger.add(conversation, records)
        if done.records and not survey.store:
            upgrade.correct_arrivals(writer)
            revisions.expire(writer.db)
        if done.records:
            meta.put(writer.db, meta.OWED, 1)
    facts.merge(done, deleting, dry_run, restoring=survey.store in (None, meta.get(writer.db, meta.IDENTITY)))
    if not dry_run:
        upkeep.scrub(writer)
        done.no_backup = upkeep.back_up(writer) if done.records else ""


def _survey(found: Iterator[Json]) -> _Survey:
    survey = _Survey()

    def noted() -> Iterator[Json]:
        for entry in found:
            survey.facts.take(entry)
            if entry["type"] == "header":
                survey.store = entry["store"]
            elif entry["type"] == "project":
                survey.projects[entry["id"]] = Foreign(entry)
            yield entry

    for _, records in export_format.conversations(noted()):
        Foreign.sample(survey.projects, records)
    return survey
