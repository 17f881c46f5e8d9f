"""Build a new store from what is readable of the old one, the fullest backup and the remaining transcripts."""

from __future__ import annotations

import copy
import os
import shutil
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass

from deja.archive.salvage import LAST_ID, Row, Table, loose_rows, open_damaged
from deja.ingest import purge
from deja.ingest.archive import Archive
from deja.ingest.prepare import Prepared
from deja.ingest.run import IDENTITY, catch_up, hand_over, opened
from deja.records import kinds
from deja.records.record import Transcript
from deja.store import backups, ids, lock, tally, tombstones, versions
from deja.store.home import Home, backups_of
from deja.store.integrity import archive_damage
from deja.store.reader import slots
from deja.store.writer import explained, get_meta, open_for_writing, set_meta, transaction
from deja.system.files import make_folder, remove, size_of, sync

TABLES = tuple("meta projects aliases places conversations records forks tombstones events roots files".split())
SIDE_FILES = ("-wal", "-journal")


@dataclass
class Repair:
    damage: str = ""  # empty if the archive was sound, and only its search tables were rebuilt
    salvaged: int = 0  # records read from the damaged file
    restored: int = 0  # further records from the backup
    backup: str = ""
    set_aside: str = ""


@dataclass
class _Stray:
    """A conversation that has lost a part. It is merged in last, since its transcript may give it whole."""

    agent: str
    transcript: Transcript
    records: list[Row]


def repair(home: Home) -> Repair:
    """The old store stays where it is until the new one is complete, and is then kept beside it."""
    with explained(home), lock.locked(home) as held:
        done = Repair(archive_damage(home))
        if done.damage:
            shutil.rmtree(home.repairing, ignore_errors=True)
            try:
                _replace_store(home, held, done)
            finally:
                shutil.rmtree(home.repairing, ignore_errors=True)
        catch_up(home, held, rebuild=not done.damage)
        if done.damage:
            with opened(home) as archive:
                backups.take(home, archive.db)
    hand_over(home)
    return done


def _replace_store(home: Home, held: int, done: Repair) -> None:
    draft = _scratch(home, "new")
    with closing(open_for_writing(draft)) as db, transaction(db):
        done.salvaged, broken = _salvage(home, db)
        done.backup, done.restored, displaced = _restore(home, db)
        strays = _take_strays(db, broken) + displaced
        db.execute("UPDATE files SET stamp = '', cursor = '{}'")
        db.execute("UPDATE records SET data = NULL WHERE NOT json_valid(data)")
        originals = "SELECT min(id) FROM records GROUP BY key HAVING min(copied)"
        db.execute(f"UPDATE records SET copied = 0 WHERE id IN ({originals})")
        known = set(tombstones.load(home))
        tombstones.add(home, [key for (key,) in db.execute("SELECT key FROM tombstones") if key not in known])
        outdated = (get_meta(db, "redaction") or 0) < versions.REDACTION
    with opened(draft) as archive, transaction(archive.db):
        _find_lost_projects(archive)
    catch_up(draft, held)
    with opened(draft) as archive, transaction(archive.db):
        for stray in strays:
            _adopt(archive, stray)
        archive.flush()
        # The backups may be older than the last tombstone, or the redaction rules.
        set_meta(archive.db, purge.SCRUB, int(outdated or os.path.exists(home.forgotten)))
    sync(draft.store)
    done.set_aside = _set_aside(home)
    os.replace(draft.store, home.store)
    os.replace(tally.path(draft), tally.path(home))
    sync(home.data)


def _scratch(home: Home, name: str) -> Home:
    """The same home with a store of its own in the repair's folder."""
    scratch, folder = copy.copy(home), f"{home.repairing}/{name}"
    make_folder(folder)
    scratch.store, scratch.backups, scratch.repairing = f"{folder}/store.db", f"{folder}/backups", f"{folder}/unused"
    scratch.log, scratch.spool = f"{folder}/log", f"{folder}/spool"
    return scratch


def _salvage(home: Home, db: sqlite3.Connection) -> tuple[int, set[int]]:
    """Copy what can be read. Returns the number of records, and the conversations that border on damage."""
    if size_of(home.store) <= 0:
        return 0, set()
    path = _scratch(home, "damaged").store
    for suffix in ("", *SIDE_FILES):
        if os.path.exists(home.store + suffix):
            shutil.copy(home.store + suffix, path + suffix)
    with closing(open_for_writing(_scratch(home, "model"))) as model:
        damaged = open_damaged(path, model, TABLES)
    gaps = {name: [(0, LAST_ID)] for name in ("conversations", "records")}
    if damaged:
        with closing(damaged):
            tables = _copy_tables(damaged, db)
        gaps = {name: tables[name].gaps for name in gaps}
    for name in gaps:
        for row in loose_rows(path, db, name, gaps[name]):
            if kinds.NOTE not in row[2:3]:  # a free page may hold a note that was removed, and the files have the rest
                db.execute(f"INSERT OR IGNORE INTO {name} VALUES ({slots(row)})", row)
    sql = "SELECT DISTINCT id >> 36 FROM records WHERE id BETWEEN ? AND ?"
    return _count(db), {conversation for gap in gaps["records"] for (conversation,) in db.execute(sql, gap)}


def _restore(home: Home, db: sqlite3.Connection) -> tuple[str, int, list[_Stray]]:
    """Fill in from the fullest backup. Returns its path, how many records it added, and what has to be adopted."""
    for number, backup in enumerate(backups.fullest_first(backups_of(home))):
        scratch = _scratch(home, f"backup-{number}")
        if not backups.unpack(backup, scratch.store):
            continue
        with closing(open_for_writing(scratch)) as older:
            # The id of a conversation that was forgotten or lost may have gone to another since.
            sql = "SELECT id, session FROM conversations"
            sessions = dict(db.execute(sql))
            taken = [old for old, session in older.execute(sql).fetchall() if sessions.get(old, session) != session]
            displaced = _take_out(older, taken)
            # SQLite cannot tell when the end of a long text has been overwritten.
            garbled = "instr(CAST(text AS BLOB), x'00') OR instr(text, char(65533))"
            for record in db.execute(f"SELECT id FROM records WHERE {garbled}").fetchall():
                if older.execute("SELECT 1 FROM records WHERE id = ?", record).fetchone():
                    db.execute("DELETE FROM records WHERE id = ?", record)
            before = _count(db)
            _copy_tables(older, db)
        return backup, _count(db) - before + sum(len(stray.records) for stray in displaced), displaced
    return "", 0, []


def _copy_tables(source: sqlite3.Connection, db: sqlite3.Connection) -> dict[str, Table]:
    """Add the rows that are missing. Of `meta`, only the store's identity and the oldest redaction version count."""
    tables = {name: Table(source, db, name) for name in TABLES}
    meta = {row[0]: row[1] for row in tables.pop("meta").rows()}
    if isinstance(meta.get(IDENTITY), str):
        set_meta(db, IDENTITY, meta[IDENTITY])
    redaction, known = meta.get("redaction"), get_meta(db, "redaction")
    set_meta(db, "redaction", min(redaction if isinstance(redaction, int) else 0, 1 << 30 if known is None else known))
    for name, table in tables.items():
        if table.columns:
            sql = f"INSERT OR IGNORE INTO {name} ({', '.join(table.columns)}) VALUES ({slots(table.columns)})"
            db.executemany(sql, table.rows())
    return tables


def _take_strays(db: sqlite3.Connection, broken: set[int]) -> list[_Stray]:
    """Take out conversations that have lost their description, a directory or records."""
    broken = {conversation for conversation in broken if _has_holes(db, conversation)}
    sql = """SELECT DISTINCT id >> 36 FROM records
             WHERE id >> 36 NOT IN (SELECT id FROM conversations) OR place NOT IN (SELECT id FROM places)
             UNION SELECT id FROM conversations c WHERE place NOT IN (SELECT id FROM places)
             OR NOT EXISTS (SELECT 1 FROM records WHERE id BETWEEN c.id << 36 AND (c.id + 1 << 36) - 1)"""
    return _take_out(db, sorted(broken.union(row[0] for row in db.execute(sql).fetchall())))


def _take_out(db: sqlite3.Connection, conversations: list[int]) -> list[_Stray]:
    strays = []
    for conversation in conversations:
        span = ids.record_range(conversation)
        records = db.execute(
            """SELECT r.id, key, kind, time, coalesce(path, ''), tool, text, target, detail, outcome, size,
                      CASE WHEN json_valid(data) THEN data END
            FROM records r LEFT JOIN places p ON p.id = place WHERE r.id BETWEEN ? AND ? ORDER BY r.id""",
            span,
        ).fetchall()
        sql = "SELECT agent, session, parent, title, named, branch FROM conversations WHERE id = ?"
        described = db.execute(sql, (conversation,)).fetchone()
        if records and not (described and described[0] == kinds.NOTES):
            unknown = ("unknown", f"recovered-{tombstones.spelled(records[0][1])}", "", "", False, "")
            agent, session, parent, title, named, branch = described or unknown
            strays.append(_Stray(agent, Transcript(session, parent, "", title, bool(named), branch), records))
        db.execute("DELETE FROM records WHERE id BETWEEN ? AND ?", span)
        db.execute("DELETE FROM conversations WHERE id = ?", (conversation,))
        db.execute("DELETE FROM forks WHERE ? IN (conversation, origin)", (conversation,))
    return strays


def _has_holes(db: sqlite3.Connection, conversation: int) -> bool:
    turns: dict[int, list[int]] = defaultdict(list)
    for (record,) in db.execute("SELECT id FROM records WHERE id BETWEEN ? AND ?", ids.record_range(conversation)):
        _, turn, position = ids.locate_record(record)
        turns[turn].append(position)
    whole_turns = all(len(positions) == max(positions) + 1 for positions in turns.values())
    return not (whole_turns and len(turns.keys() - {0}) == max(turns, default=0))


def _find_lost_projects(archive: Archive) -> None:
    """Attribute again each directory whose project has lost its row or its aliases."""
    db = archive.db
    db.execute("DELETE FROM projects WHERE id NOT IN (SELECT project FROM aliases)")
    db.execute("DELETE FROM aliases WHERE project NOT IN (SELECT id FROM projects)")
    lost = "project AND project NOT IN (SELECT id FROM projects)"
    places = db.execute(f"SELECT id, path FROM places WHERE {lost}").fetchall()
    if not places:
        return
    db.execute(f"UPDATE places SET project = 0 WHERE {lost}")  # or a new project with the same id would get them
    for place, path in places:
        project = archive.placer.resolve(os.path.realpath(path) if path else path, Transcript(""))
        db.execute("UPDATE places SET project = ? WHERE id = ?", (project, place))
    db.execute("DELETE FROM meta WHERE key = 'derivation'")


def _adopt(archive: Archive, stray: _Stray) -> None:
    forgotten = archive.forgotten(stray.agent, stray.transcript, [record[1] for record in stray.records])
    rows = []
    for number, key, kind, moment, cwd, *rest in stray.records if forgotten is not None else ():
        sql = "SELECT place FROM records WHERE key = ?"
        held = archive.db.execute(sql, (key,)).fetchone()
        if key in (forgotten or ()) or (held and stray.agent == "unknown"):
            continue
        place = held[0] if held else _place(archive, cwd)
        rows.append((ids.locate_record(number)[1:], key, kind, moment, place, *rest))
    if rows:
        archive.restore(Prepared(stray.agent, stray.transcript, []), rows, newer=False)


def _place(archive: Archive, cwd: str) -> int:
    """Even in an excluded project: what was stored stays stored."""
    known = archive.db.execute("SELECT id FROM places WHERE path = ?", (cwd,)).fetchone()
    return int(known[0]) if known else archive.projects.place_in(archive.placer.resolve(cwd, Transcript("")), cwd)


def _set_aside(home: Home) -> str:
    """Give the store a second name, so that there is no moment without one, and move its side files along."""
    path = f"{home.store}.damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    while os.path.exists(path):
        path += "+"
    kept = size_of(home.store) > 0
    if kept:
        try:
            os.link(home.store, path)
        except OSError:
            shutil.copy(home.store, path)
    for suffix in SIDE_FILES:
        if size_of(home.store + suffix) > 0:
            os.replace(home.store + suffix, path + suffix)
    for suffix in (*SIDE_FILES, "-shm"):
        remove(home.store + suffix)
    return path if kept else ""


def _count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM records").fetchone()[0])
