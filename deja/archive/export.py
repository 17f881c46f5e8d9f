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
from deja.archive import entries, notes
from deja.archive.identity import marks_of
from deja.archive.overwrite import objection
from deja.errors import DejaError
from deja.ingest.run import IDENTITY
from deja.records import kinds
from deja.records.record import Json
from deja.store import aliases, ids, tombstones
from deja.store.reader import Store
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
    store.db.execute("BEGIN")  # one state of the store, whatever the ingester does meanwhile
    try:
        for entry in _entries(store):
            file.write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
            counts[entry["type"]] += 1
    finally:
        store.db.rollback()
    file.write(orjson.dumps({"type": "end", "lines": counts.total()}, option=orjson.OPT_APPEND_NEWLINE))
    file.flush()
    return counts


def _entries(store: Store) -> Iterator[Json]:
    header = {"type": "header", "format": entries.FORMAT, "version": entries.VERSION}
    yield header | {"deja": __version__, "exported": int(time.time()), "store": store.meta.get(IDENTITY)}
    keys = [tombstones.spelled(key) for (key,) in store.rows("SELECT key FROM tombstones")]
    for start in range(0, len(keys), KEYS_A_LINE):
        yield {"type": "forgotten", "keys": keys[start : start + KEYS_A_LINE]}
    for project in store.projects("id IN (SELECT project FROM places)"):
        yield {
            "type": "project",
            "id": project.uid,
            "name": project.name,
            **{f"{kind}s": aliases.names(store.db, project.id, kind) for kind in ("remote", "checkout", "folder")},
            "marks": sorted(mark.partition(":")[2] for mark in marks_of(store.db, project.id)),
        }
    names = ("id", "agent", "session", "parent", "title", "branch")
    sql = "SELECT id, named, short, agent, session, parent, title, branch FROM conversations WHERE agent != ?"
    for conversation, named, *values in store.rows(f"{sql} ORDER BY id", kinds.NOTES):
        yield {"type": "conversation", **dict(zip(names, values, strict=True)), "named": bool(named)}
        yield from _records(store, conversation)
    for path, text in notes.files(store.home):
        yield {"type": "note", "path": path, "text": text, "turns": notes.numbers(store.db, path)}


def _records(store: Store, conversation: int) -> Iterator[Json]:
    sql = """
        SELECT r.id, key, kind, time, uid, path, tool, text, target, detail, outcome, size, data
        FROM records r CROSS JOIN places ON places.id = place CROSS JOIN projects ON projects.id = project
        WHERE r.id BETWEEN ? AND ? ORDER BY r.id"""
    for number, key, kind, moment, project, *texts, outcome, size, data in store.db.execute(
        sql, ids.record_range(conversation)
    ):
        _, turn, position = ids.locate_record(number)
        entry = {"type": "record", "key": tombstones.spelled(key), "turn": turn, "position": position}
        entry |= {"kind": kind, "time": moment, "project": project}
        names = ("cwd", "tool", "text", "target", "detail")
        entry |= {name: text for name, text in zip(names, texts, strict=True) if text}
        optional = {"outcome": outcome, "size": size or None, "data": orjson.loads(data) if data else None}
        if kind == kinds.USAGE and len(tokens := optional["data"] or []) > 4:
            optional |= {"data": tokens[:4], entries.HOUR_WRITES: tokens[4]}
        yield entry | {name: value for name, value in optional.items() if value is not None}
