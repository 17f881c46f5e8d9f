"""Delete all that some keys name, and what is left with nothing to describe."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from deja.records import kinds
from deja.store import aliases, ids, tombstones
from deja.store.folders import ancestors
from deja.store.keys import event_key, labels_key, sealed_path
from deja.store.sql import Db, column
from deja.store.write import conversations, places, records
from deja.store.write.conversations import Header

_SHORT_IDS = re.compile(r"(?=([0-9a-f]{8}))")


@dataclass
class Deleted:
    records: int
    # The conversations, which may be no more, each with the projects that it had work in.
    changed: dict[int, set[int]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # of the projects that are no more


def delete(db: Db, keys: set[int]) -> Deleted:
    used = _used_places(db)
    doomed = records.ids_by_key(db, keys)
    done, holders = Deleted(len(doomed)), {ids.locate_record(record)[0] for record in doomed}
    reduced, barred = [], []
    for header in conversations.every(db):
        if relabelled := (header.title or header.branch) and labels_key(header.agent, header.session) in keys:
            header.title = header.branch = ""
            conversations.save(db, header)
        if whole := tombstones.bar(keys, header.agent, header.session, header.parent):
            barred.append(header.id)
        if whole or header.id in holders:
            reduced.append(header)
        if relabelled or whole or header.id in holders:
            done.changed[header.id] = conversations.projects(db, header)
    db.executemany("DELETE FROM records WHERE id = ?", [(record,) for record in doomed])
    done.records += sum(records.clear(db, conversation) for conversation in barred)
    gone = [header for header in reduced if not _describe_rest(db, header)]
    conversations.drop(db, *(header.id for header in gone))
    _delete_events(db, keys, reduced)
    done.folders = _drop_places(db, used - _used_places(db), gone)
    return done


def _describe_rest(db: Db, header: Header) -> bool:
    """Describe a conversation by the records that it has left. Returns whether any are worth keeping."""
    first = next((row for row in records.of(db, header.id) if row.kind not in (kinds.USAGE, kinds.CONTEXT)), None)
    if first:
        header.place, header.started = first.place, first.time
        conversations.save(db, header)
    return bool(first)


def _delete_events(db: Db, keys: set[int], reduced: list[Header]) -> None:
    """A retrieval's event holds the prompt that was typed and the evidence that was quoted."""
    sessions, shorts = {header.session for header in reduced}, {header.short for header in reduced}
    doomed = [
        (event,)
        for event, agent, session, reply in db.execute("SELECT id, agent, session, reply FROM events")
        if event_key(event) in keys
        or session in sessions
        or tombstones.bar(keys, agent, session)
        or (shorts and not shorts.isdisjoint(_SHORT_IDS.findall(reply)))
    ]
    db.executemany("DELETE FROM events WHERE id = ?", doomed)


def _used_places(db: Db) -> set[int]:
    return places.with_records(db).union(column(db, "SELECT place FROM conversations"))


def _drop_places(db: Db, unused: set[int], gone: list[Header]) -> list[str]:
    """Delete places that have lost their last record, and the projects that are left with none. Returns their paths."""
    if not unused:
        return []
    emptied = {places.project_of(db, place) for place in unused} - {ids.EVERYWHERE}
    db.executemany("DELETE FROM places WHERE id = ?", [(place,) for place in unused])
    emptied -= {places.project_of(db, place) for place in _used_places(db)}
    paths = [path for project in emptied for path in aliases.names(db, project, *aliases.PATH_KINDS)]
    folders = set(paths)
    events = db.execute("SELECT id, cwd, project FROM events").fetchall() if emptied else []
    lost = [(id,) for id, cwd, at in events if at in emptied or (at is None and not folders.isdisjoint(ancestors(cwd)))]
    db.executemany("DELETE FROM events WHERE id = ?", lost)
    for table, owner in (("aliases", "project"), ("places", "project"), ("projects", "id")) if emptied else ():
        db.execute(f"DELETE FROM {table} WHERE {owner} IN ({','.join(map(str, emptied))})")
    # Agents name a transcript's folder after the project, so of the files there only a digest of the path is kept.
    if below := {os.path.dirname(each.file) for each in gone if each.file and each.project in emptied}:
        unread = column(db, "SELECT path FROM files WHERE path NOT IN (SELECT file FROM conversations)")
        sql = "UPDATE OR REPLACE files SET path = ?, cursor = '{}', error = '' WHERE path = ?"
        named = [path for path in unread if not below.isdisjoint(_folders_above(path))]
        db.executemany(sql, [(sealed_path(path), path) for path in named])
    return paths


def _folders_above(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path
