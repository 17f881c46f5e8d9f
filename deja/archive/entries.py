"""What the store holds, as the entries of an export."""

from __future__ import annotations

import time
from collections.abc import Iterable

import orjson

from deja import __version__
from deja.archive import export_format
from deja.archive.facts import Facts, note_entry
from deja.archive.foreign_projects import marks_of
from deja.archive.note_counts import Counts, Sheet
from deja.archive.ties import Ties
from deja.records import kinds
from deja.records.record import Json
from deja.store import aliases, rulings, tombstones
from deja.store.notes import turns_by_key
from deja.store.reader import Project, Store
from deja.store.scope import Scope
from deja.store.sql import Db
from deja.store.write import conversations, records
from deja.store.write.conversations import Header
from deja.store.write.projects import ISOLATED


def header(store: str | None) -> Json:
    entry = {"type": "header", "format": export_format.FORMAT, "version": export_format.VERSION}
    return entry | {"deja": __version__, "exported": int(time.time()), "store": store}


def facts(store: Store, counts: Counts, sheets: Iterable[Sheet]) -> Facts:
    """With the notes of some files. What was forgotten on this machine alone is nobody else's business."""
    home, whole = store.home, Scope.whole(store)
    keys = set(tombstones.stored(store.db)) - tombstones.local(home)
    found = Facts(keys, counts.removed(), rulings.every(home), list(Ties(home).all.values()))
    for sheet in sheets:
        numbers = [(tombstones.spelled(key), *at) for key, at in turns_by_key(whole, sheet.file.session).items()]
        stored = conversations.find(store.db, kinds.NOTES, sheet.file.session)
        isolations = _isolations(store.db, stored.project) if stored else []
        numbers.sort(key=lambda number: number[1])
        found.notes.append(note_entry(sheet, {note: counts[note] for note in sheet.ids}, numbers, isolations))
    return found


def project(db: Db, project: Project) -> Json:
    entry: Json = {"type": "project", "id": project.uid, "name": project.name}
    entry |= {f"{kind}s": aliases.names(db, project.id, kind) for kind in ("remote", "checkout", "folder")}
    entry["marks"] = sorted(mark.partition(":")[2] for mark in marks_of(db, project.id))
    elsewhere = [] if entry["checkouts"] or entry["folders"] else aliases.names(db, project.id, "was")
    optional = {"elsewhere": elsewhere, "isolated": _isolations(db, project.id)}
    return entry | {name: value for name, value in optional.items() if value}


def conversation(each: Header) -> Json:
    labels = {name: getattr(each, name) for name in ("agent", "session", "parent", "title", "branch")}
    return {"type": "conversation", "id": each.short, **labels, "named": bool(each.named)}


def record(row: records.Row, project: str) -> Json:
    entry = {"type": "record", "key": tombstones.spelled(row.key), "turn": row.turn, "position": row.position}
    entry |= {"kind": row.kind, "time": row.time, "project": project}
    entry |= {name: text for name in ("cwd", "tool", "text", "target", "detail") if (text := getattr(row, name))}
    data = orjson.loads(row.data or "null")
    optional = {"outcome": row.outcome, "size": row.size or None, "data": data}
    if row.kind == kinds.USAGE and len(data or []) > 4:
        optional |= {"data": data[:4], export_format.HOUR_WRITES: data[4]}
    return entry | {name: value for name, value in optional.items() if value is not None}


def _isolations(db: Db, project: int) -> list[str]:
    return sorted({name.partition(" ")[0] for name in aliases.names(db, project, ISOLATED)})
