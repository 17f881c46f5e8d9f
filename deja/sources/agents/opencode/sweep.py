"""opencode: one SQLite database, whose rows are updated in place while a reply streams in.

Version 1 has `session`, `message` and `part`; version 2 has `session_v2` and `session_message`. An upgrade freezes the
old tables and copies their messages under the same ids, and such copies are not read again.
Other tables hold credentials.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from typing import Any

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.agents.opencode.messages import TOOLS, message, part
from deja.sources.formats import database
from deja.sources.formats.fields import MISSHAPEN, count, mapping, string
from deja.sources.recorder import Recorder, undoing
from deja.sources.rewinds import RecentPrompts

# No index covers `time_updated`, so updates are looked for among the newest rows only. That also finds the rowids
# that are used again after an undo.
RECENT_PARTS = 20_000
_RACE_MS = 2_000  # between a writer's reading the clock and its commit
_V1, _V2 = "part", "session_message"
_SESSIONS = {_V1: "session", _V2: "session_v2"}
_MESSAGES = {_V1: "message", _V2: _V2}
_ROWS = {
    _V1: """SELECT r.rowid, r.id, r.session_id, r.time_created, r.data, r.message_id, m.time_created, m.data
        FROM part r LEFT JOIN message m ON m.id = r.message_id""",
    _V2: """SELECT r.rowid, r.id, r.session_id, r.time_created, r.data, r.id, r.time_created, r.type
        FROM session_message r""",
}
_SWEPT = "r.rowid > :after AND r.rowid <= :last AND (r.rowid > :seen OR r.time_updated >= :since) ORDER BY r.rowid"


def read(path: str, cursor: Json) -> Batch:
    return database.read_database(path, cursor, "opencode", rows)


def rows(db: sqlite3.Connection, cursor: Json) -> Batch:
    reader, after, more = _Reader(db, cursor), dict(cursor), False
    deleted = list(reader.deleted())
    for table in reader.tables:
        if not more:
            after[table], more = reader.sweep(table, cursor.get(table, {}))
    after |= {"staged": reader.staged(cursor.get("staged", {})), "trails": reader.prompts.kept}
    found = deleted + [out.transcript for out in reader.recorders.values()] + reader.reverts
    return Batch(found, after, more=more, skipped=reader.skipped)


class _Reader:
    def __init__(self, db: sqlite3.Connection, cursor: Json) -> None:
        self.db = db
        self.sessions = {name: known for name in ("session_v2", "session") if (known := database.columns(db, name))}
        # Version 1 has an empty `session_message` too.
        has_v2 = "session_v2" in self.sessions
        self.tables = [_V1] * (not has_v2 or bool(database.columns(db, _V1))) + [_V2] * has_v2
        self.prompts = RecentPrompts(cursor.get("trails", {}))
        self.recorders: dict[str, Recorder] = {}
        self.reverts: list[Transcript] = []
        self.born: dict[tuple[str, str], int] = {}
        self.kin: dict[tuple[str, str], list[str]] = {}
        self.size = self.skipped = 0

    def sweep(self, table: str, cursor: Json) -> tuple[Json, bool]:
        """A sweep takes the rows after rowid `seen`, and those updated `since` the sweep before began."""
        sweep = cursor if "after" in cursor else self._next_sweep(table, cursor)
        for rowid, *row in self.db.execute(f"{_ROWS[table]} WHERE {_SWEPT}", sweep):
            self.skipped += not self._take(table, *row) and rowid > sweep["seen"]
            if self.size >= database.BATCH_BYTES:
                return sweep | {"after": rowid}, True
        if sweep["seen"]:  # a session can get its title after its last row
            for (session,) in self.db.execute(f"SELECT id FROM {_SESSIONS[table]} WHERE time_updated >= :since", sweep):
                self._recorder(f"{session}")
        return {"seen": sweep["last"], "since": sweep["until"]}, self._last(table) > sweep["last"]

    def deleted(self) -> Iterator[Transcript]:
        """A revert deletes its messages once the user goes on."""
        for session in self.prompts.kept:
            first = self.prompts.cut(session, lambda row: row[0] not in self.tables or self._holds(*row))
            if first and self._session(session):
                yield undoing(self._recorder(session).transcript, first)

    def staged(self, before: Json) -> Json:
        """Until then a session only names the message that it was reverted to, and the user can still redo."""
        now: Json = {}
        for name, columns in self.sessions.items():
            for (session,) in (
                self.db.execute(f"SELECT id FROM {name} WHERE revert > ''") if "revert" in columns else ()
            ):
                if reverted := string(mapping(self._session(session).get("revert")), "messageID"):
                    now[session] = reverted
        for session, reverted in before.items():
            if now.get(session) != reverted:
                for table, row in self._since(session, reverted):
                    self._take(table, *row)
        for session, reverted in now.items():
            if session in self.recorders or before.get(session) != reverted:
                transcript = self._recorder(session).transcript
                known = len(transcript.records)
                for table, row in self._since(session, reverted):
                    self._take(table, *row)
                    if deeds := [r.id for r in transcript.records[known:] if r.kind in (*kinds.SPEECH, *kinds.CALLS)]:
                        self.reverts.append(undoing(transcript, deeds[0]))
                        break
        return now

    def _since(self, session: str, first: str) -> Iterator[tuple[str, list[Any]]]:
        """A session's rows from a message on, if the tables that are in use still have it."""
        is_new = _V2 in self.tables and self._one("SELECT 1 FROM session_v2 WHERE id = ?", session)
        created = self._one(f"SELECT time_created FROM {_V2 if is_new else 'message'} WHERE id = ?", first)
        for table in self.tables if created else ():
            owner = "m" if table == _V1 else "r"
            where = f"r.session_id = ? AND ({owner}.time_created, {owner}.id) >= (?, ?) ORDER BY r.rowid"
            for _, *row in self.db.execute(f"{_ROWS[table]} WHERE {where}", (session, created, first)):
                yield table, row

    def _take(
        self, table: str, id: str, session: str, created: int, data: str, owner: str, at: int, about: str
    ) -> bool:
        """Record a part with its message's id, time and data, or a message with its type. False if it is misshapen."""
        out = self._recorder(f"{session}")
        out.time, known = seconds(created), len(out.transcript.records)
        self.size += len(data or "") + len(about or "")
        try:
            if table == _V1:
                self._part(out, f"{id}", mapping(data), mapping(about), owner, at)
            elif not self._holds(_V1, id):
                self._message(out, f"{id}", mapping(data), about, at)
            elif about == "user":  # from now on it is the copy that a revert deletes
                trail = self.prompts.kept.get(session, {})
                trail |= {record: [_V2, id] for record, row in trail.items() if row[1] == id}
        except MISSHAPEN:
            return False
        for record in out.transcript.records[known:]:
            if record.kind in kinds.OPENS_TURN and not record.tool:
                self.prompts.note(f"{session}", record.id, [table, owner])
        return True

    def _part(self, out: Recorder, id: str, data: Json, about: Json, owner: str, at: int) -> None:
        """A fork's records take the ids of the original's, which makes them copies."""
        same, known = "", len(out.transcript.records)
        if original := self._original(_V1, out.transcript.session, at, about["role"]):
            place = self._one("SELECT count(*) FROM part WHERE message_id = ? AND id < ?", owner, id)
            same = self._one("SELECT id FROM part WHERE message_id = ? ORDER BY id LIMIT 1 OFFSET ?", original, place)
        part(out, same or id, data, about)
        for record in out.transcript.records[known:] if same else ():
            if record.kind == kinds.USAGE:  # under a new name it would go on counting
                out.notice(f"{id}/usage")
            elif record.kind != kinds.RESULT:
                record.former = record.id.replace(same, id)

    def _message(self, out: Recorder, id: str, data: Json, kind: str, at: int) -> None:
        """A fork's records take the ids of the original's, which may have been read from the old tables."""
        id = self._original(_V2, out.transcript.session, at, kind, id) or id
        if not self._holds(_V1, id):
            message(out, id, kind, data)
            return
        for _, each, _, _, old, _, _, about in self.db.execute(f"{_ROWS[_V1]} WHERE m.id = ? ORDER BY r.id", (id,)):
            part(out, f"{each}", mapping(old), mapping(about))

    def _original(self, table: str, session: str, at: int, kind: str, id: str = "") -> Any:
        """The message that a fork copied. A copy keeps its time, which is earlier than its session's."""
        messages, sessions = _MESSAGES[table], _SESSIONS[table]
        if (table, session) not in self.born:
            self.born[table, session] = count(self._one(f"SELECT time_created FROM {sessions} WHERE id = ?", session))
        if not at < (born := self.born[table, session]):
            return None
        if (table, session) not in self.kin:  # the older sessions that begin as this one does, oldest first
            query = f"""SELECT id FROM {sessions} WHERE time_created < ?2 AND id IN (SELECT session_id FROM {messages}
                WHERE time_created = (SELECT min(time_created) FROM {messages} WHERE session_id = ?1))
                ORDER BY time_created"""
            self.kin[table, session] = [each for (each,) in self.db.execute(query, (session, born))]
        column, order = ("json_extract(data, '$.role')", "id") if table == _V1 else ("type", "seq")
        alike = f"SELECT id FROM {messages} WHERE session_id = ? AND time_created = ? AND {column} = ? ORDER BY {order}"
        place = [each for (each,) in self.db.execute(alike, (session, at, kind))].index(id) if id else 0
        found = (self._one(f"{alike} LIMIT 1 OFFSET ?", older, at, kind, place) for older in self.kin[table, session])
        return next(filter(None, found), None)

    def _recorder(self, session: str) -> Recorder:
        if session not in self.recorders:
            row = self._session(session)
            title = string(row, "title")
            title = "" if title.startswith(("New session - ", "Child session - ")) else title
            transcript = Transcript(session, parent=string(row, "parent_id"), cwd=string(row, "directory"), title=title)
            self.recorders[session] = Recorder(transcript, TOOLS, {})
        return self.recorders[session]

    def _session(self, session: str) -> Json:
        for name, known in self.sessions.items():
            names = ["parent_id", "directory", "title", *known & {"revert"}]
            if row := self.db.execute(f"SELECT {', '.join(names)} FROM {name} WHERE id = ?", (session,)).fetchone():
                return dict(zip(names, row, strict=True))
        return {}

    def _holds(self, table: str, id: str) -> bool:
        return table in self.tables and bool(self._one(f"SELECT 1 FROM {_MESSAGES[table]} WHERE id = ?", id))

    def _last(self, table: str) -> int:
        return count(self._one(f"SELECT max(rowid) FROM {table}"))

    def _next_sweep(self, table: str, cursor: Json) -> Json:
        last = self._last(table)
        newest = self._one(f"SELECT max(time_updated) FROM {table} WHERE rowid > ?", last - 100)
        # A frozen table's last rows are not read again, which would revive those that were reverted since.
        settled = count(newest) + (0 if table == self.tables[-1] else _RACE_MS + 1)
        seen, until = min(cursor.get("seen", 0), last), min(settled, int(time.time() * 1000)) - _RACE_MS
        return {
            "after": seen - RECENT_PARTS,
            "seen": seen,
            "last": last,
            "since": cursor.get("since", 0),
            "until": until,
        }

    def _one(self, query: str, *values: object) -> Any:
        return (self.db.execute(query, values).fetchone() or [None])[0]
