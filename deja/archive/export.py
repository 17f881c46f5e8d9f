"""Write the whole archive as JSON lines."""

from __future__ import annotations

import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import orjson

from deja import __version__
from deja.archive import export_format, notes
from deja.archive.foreign_projects import marks_of
from deja.archive.overwrite import objection
from deja.errors import DejaError
from deja.records import kinds
from deja.records.record import Json
from deja.store import aliases, meta, tombstones
from deja.store.notes import turns_by_key
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.store.write import conversations, places, records
from deja.system.files import remove

KEYS_A_LINE = 1000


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
    header = {"type": "header", "format": export_format.FORMAT, "version": export_format.VERSION}
    yield header | {"deja": __version__, "exported": int(time.time()), "store": store.meta.get(meta.IDENTITY)}
    keys = list(map(tombstones.spelled, tombstones.stored(store.db)))
    for start in range(0, len(keys), KEYS_A_LINE):
        yield {"type": "forgotten", "keys": keys[start : start + KEYS_A_LINE]}
    projects = {project.id: project for project in store.projects()}
    owners = {place.id: projects[place.project] for place in places.every(store.db) if place.project in projects}
    for project in sorted(set(owners.values()), key=lambda project: project.id):
        yield {
            "type": "project",
            "id": project.uid,
            "name": project.name,
            **{f"{kind}s": aliases.names(store.db, project.id, kind) for kind in ("remote", "checkout", "folder")},
            "marks": sorted(mark.partition(":")[2] for mark in marks_of(store.db, project.id)),
        }
    for each in conversations.every(store.db):
        if each.agent != kinds.NOTES:
            labels = {name: getattr(each, name) for name in ("agent", "session", "parent", "title", "branch")}
            yield {"type": "conversation", "id": each.short, **labels, "named": bool(each.named)}
            yield from (
                _record(row, owners[row.place].uid) for row in records.of(store.db, each.id) if row.place in owners
            )
    whole = Scope.whole(store)
    for path, text in notes.exported(store.home):
        numbers = [(tombstones.spelled(key), *number) for key, number in turns_by_key(whole, path).items()]
        yield {"type": "note", "path": path, "text": text, "turns": sorted(numbers, key=lambda number: number[1])}


def _record(row: records.Row, project: str) -> Json:
    entry = {"type": "record", "key": tombstones.spelled(row.key), "turn": row.turn, "position": row.position}
    entry |= {"kind": row.kind, "time": row.time, "project": project}
    entry |= {name: text for name in ("cwd", "tool", "text", "target", "detail") if (text := getattr(row, name))}
    data = orjson.loads(row.data or "null")
    optional = {"outcome": row.outcome, "size": row.size or None, "data": data}
    if row.kind == kinds.USAGE and len(data or []) > 4:
        optional |= {"data": data[:4], export_format.HOUR_WRITES: data[4]}
    return entry | {name: value for name, value in optional.items() if value is not None}
