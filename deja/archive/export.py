"""Write the whole archive as JSON lines."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import orjson

from deja.archive import entries
from deja.archive.note_counts import Counts
from deja.archive.overwrite import objection
from deja.errors import DejaError
from deja.notes import folder
from deja.records import kinds
from deja.records.record import Json
from deja.store import meta
from deja.store.home import Home
from deja.store.reader import Store
from deja.store.write import conversations, places, records
from deja.system.files import remove


def export_to(store: Store, path: str, force: bool = False) -> Counter[str]:
    """Write a private file, which appears whole or not at all. Returns how many entries of each type it has."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:  # a pipe or a device
            return write(store, stream)
    target = os.path.realpath(path)
    if any(target == os.path.realpath(own) for own in vars(store.home).values()):
        raise DejaError(f"{path} is one of deja's own files; export to another")
    try:
        if not force and (reason := objection(store, target)):
            raise DejaError(f"{path} {reason}; export to another file, or pass --force to replace it")
        descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".deja-export-")
        try:
            with open(descriptor, "wb") as file:
                counts = write(store, file)
                os.fsync(descriptor)
            os.replace(draft, target)
        finally:
            remove(draft)
    except OSError as error:
        raise DejaError(f"cannot write {path}: {error.strerror}") from error
    return counts


def write(store: Store, file: BinaryIO) -> Counter[str]:
    counts: Counter[str] = Counter()
    with store.snapshot():  # one state of the store, whatever the ingester does meanwhile
        for entry in _entries(store):
            file.write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
            counts[entry["type"]] += 1
    file.write(orjson.dumps({"type": "end", "lines": counts.total()}, option=orjson.OPT_APPEND_NEWLINE))
    file.flush()
    return counts


def _entries(store: Store) -> Iterator[Json]:
    counts = _counts(store.home)
    facts = entries.facts(store, counts, counts.sheets)
    yield from facts.opening(entries.header(store.meta.get(meta.IDENTITY)))
    projects = {project.id: project for project in store.projects()}
    owners = {place.id: projects[place.project] for place in places.every(store.db) if place.project in projects}
    for project in sorted(set(owners.values()), key=lambda project: project.id):
        yield entries.project(store.db, project)
    for each in conversations.every(store.db):
        if each.agent != kinds.NOTES:
            yield entries.conversation(each)
            rows = (row for row in records.of(store.db, each.id) if row.place in owners)
            yield from (entries.record(row, owners[row.place].uid) for row in rows)
    yield from facts.notes


def _counts(home: Home) -> Counts:
    """They are kept, so that a later export can say which notes have gone. A full disk is no reason to fail."""
    with suppress(OSError), folder.locked(home):
        counts = Counts(home)
        counts.save()
        return counts
    return Counts(home)
