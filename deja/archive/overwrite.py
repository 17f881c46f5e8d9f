"""Whether an export may take the place of a file, which could be the only copy of what it holds."""

from __future__ import annotations

import os
from collections.abc import Iterator

from deja.archive import export_format, notes
from deja.errors import DejaError
from deja.records import kinds
from deja.records.record import Json
from deja.store import meta, tombstones
from deja.store.reader import Store
from deja.store.write import records
from deja.system.files import size_of


def objection(store: Store, path: str) -> str:
    """Why the file has to stay, if it has to."""
    if size_of(path) <= 0:
        return ""
    with open(path, "rb") as file:
        try:
            return _objection(store, export_format.read(file, os.path.basename(path)))
        except DejaError:
            return "exists, and is not a whole export that this deja can read"


def _objection(store: Store, found: Iterator[Json]) -> str:
    """An export that names no store is taken for this one's if this one has all of it, or has forgotten it."""
    another = "is an export of another store, which `deja import` would merge into this one"
    writer = next(found)["store"]
    if writer not in (None, store.meta.get(meta.IDENTITY)):
        return another
    forgotten = set(tombstones.stored(store.db))
    known = forgotten.union(records.all_keys(store.db))
    lacking, barred, files = 0, False, []
    for entry in found:
        if entry["type"] == "forgotten" and not forgotten.issuperset(map(tombstones.parsed, entry["keys"])):
            return another
        if entry["type"] == "conversation":
            barred = tombstones.bar(forgotten, entry["agent"], entry["session"], entry["parent"])
        elif entry["type"] == "record" and entry["kind"] not in (kinds.USAGE, kinds.CONTEXT):  # go with no tombstone
            lacking += not barred and tombstones.parsed(entry["key"]) not in known
        elif entry["type"] == "note":
            files.append((entry["path"], entry["text"]))
    lacking += notes.lacking(store.home, files, forgotten, edits_are_ours=writer is not None)
    return f"holds records or notes that this store lacks ({lacking:,}), which `deja import` would add" * bool(lacking)
