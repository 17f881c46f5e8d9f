"""Fill a new store from a damaged one and from a backup, and take out the conversations that did not arrive whole."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from deja.records import kinds
from deja.records.record import Transcript
from deja.store import ids, meta, tombstones
from deja.store.reader import slots
from deja.store.sql import ITS_RECORDS, Db, column, value
from deja.store.write import conversations, places, records
from deja.store.write.salvage import LAST_ID, Table, loose_rows, open_damaged

TABLES = tuple("meta projects aliases places conversations records forks tombstones events roots files".split())
UNKNOWN = "unknown"  # the agent of records that have lost their conversation


@dataclass
class Stray:
    """A conversation that has lost a part. It is merged in last, since its transcript may give it whole."""

    agent: str
    transcript: Transcript
    rows: list[records.Row]


def salvage(db: Db, path: str, model: Db) -> set[int]:
    """Copy what can be read of a file. Returns the conversations that border on damage. `model` is an empty store."""
    gaps = {name: [(0, LAST_ID)] for name in ("conversations", "records")}
    if damaged := open_damaged(path, model, TABLES):
        with closing(damaged):
            tables = _copy_tables(damaged, db)
        gaps = {name: tables[name].gaps for name in gaps}
    for name in gaps:
        for row in loose_rows(path, db, name, gaps[name]):
            if kinds.NOTE not in row[2:3]:  # a free page may hold a note that was removed, and the files have the rest
                db.execute(f"INSERT OR IGNORE INTO {name} VALUES ({slots(row)})", row)
    sql = "SELECT DISTINCT id >> 36 FROM records WHERE id BETWEEN ? AND ?"
    return {conversation for gap in gaps["records"] for conversation in column(db, sql, *gap)}


def fill_in(db: Db, backup: Db) -> tuple[int, list[Stray]]:
    """Add what only a backup has. Returns how many records that is, and the conversations that have to be adopted."""
    # The id of a conversation that was forgotten or lost may have gone to another since.
    ours = {each.id: each.session for each in conversations.every(db)}
    taken = [old.id for old in conversations.every(backup) if ours.get(old.id, old.session) != old.session]
    displaced = _take_out(backup, taken)
    # SQLite cannot tell when the end of a long text has been overwritten.
    for record in column(
        db, "SELECT id FROM records WHERE instr(CAST(text AS BLOB), x'00') OR instr(text, char(65533))"
    ):
        if value(backup, "SELECT 1 FROM records WHERE id = ?", record):
            db.execute("DELETE FROM records WHERE id = ?", (record,))
    before = records.count(db)
    _copy_tables(backup, db)
    return records.count(db) - before + sum(len(stray.rows) for stray in displaced), displaced


def take_strays(db: Db, suspects: set[int]) -> list[Stray]:
    """Take out the conversations that have lost their description, a directory or records, and make the rest fit."""
    sql = f"""SELECT DISTINCT id >> 36 FROM records
              WHERE id >> 36 NOT IN (SELECT id FROM conversations) OR place NOT IN (SELECT id FROM places)
              UNION SELECT id FROM conversations c WHERE place NOT IN (SELECT id FROM places)
              OR NOT EXISTS (SELECT 1 FROM {ITS_RECORDS})"""
    strays = _take_out(db, sorted({*column(db, sql), *(each for each in suspects if _has_holes(db, each))}))
    db.execute(
        "UPDATE records SET copied = 0 WHERE id IN (SELECT min(id) FROM records GROUP BY key HAVING min(copied))"
    )
    return strays


def take_orphaned_places(db: Db) -> list[places.Place]:
    """Those whose project has lost its row or its aliases. They are left with none, or a new one could inherit them."""
    db.execute("DELETE FROM projects WHERE id NOT IN (SELECT project FROM aliases)")
    db.execute("DELETE FROM aliases WHERE project NOT IN (SELECT id FROM projects)")
    remaining = set(column(db, "SELECT id FROM projects"))
    orphans = [place for place in places.every(db) if place.project not in remaining]
    for place in orphans:
        places.assign(db, place.id, ids.EVERYWHERE)
    return orphans


def _copy_tables(source: Db, db: Db) -> dict[str, Table]:
    """Add the rows that are missing. Of `meta`, only the store's identity and the oldest redaction version count."""
    tables = {name: Table(source, db, name) for name in TABLES}
    theirs = {row[0]: row[1] for row in tables.pop("meta").rows()}
    if isinstance(theirs.get(meta.IDENTITY), str):
        meta.put(db, meta.IDENTITY, theirs[meta.IDENTITY])
    redaction, known = theirs.get("redaction"), meta.get(db, "redaction")
    meta.put(db, "redaction", min(redaction if isinstance(redaction, int) else 0, 1 << 30 if known is None else known))
    for name, table in tables.items():
        if table.columns:
            sql = f"INSERT OR IGNORE INTO {name} ({', '.join(table.columns)}) VALUES ({slots(table.columns)})"
            db.executemany(sql, table.rows())
    return tables


def _take_out(db: Db, broken: list[int]) -> list[Stray]:
    db.execute("UPDATE records SET data = NULL WHERE data NOT NULL AND NOT json_valid(data)")
    strays = []
    for conversation in broken:
        header, rows = conversations.get(db, conversation), list(records.of(db, conversation))
        if rows and not header:
            strays.append(Stray(UNKNOWN, Transcript(f"recovered-{tombstones.spelled(rows[0].key)}"), rows))
        elif rows and header and header.agent != kinds.NOTES:
            labels = Transcript(header.session, header.parent, "", header.title, bool(header.named), header.branch)
            strays.append(Stray(header.agent, labels, rows))
        conversations.drop(db, conversation)
    return strays


def _has_holes(db: Db, conversation: int) -> bool:
    found = [ids.locate_record(record)[1:] for record in records.ids_of(db, conversation)]
    sizes = Counter(turn for turn, _ in found)
    return any(position >= sizes[turn] for turn, position in found) or len(sizes.keys() - {0}) != max(sizes, default=0)
