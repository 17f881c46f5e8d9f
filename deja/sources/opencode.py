"""opencode: one SQLite database, whose rows are updated in place while a reply streams in.

Only `session`, `message` and `part` are read. Other tables hold credentials.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Mapping, Sequence

from deja import kinds
from deja.sources import database
from deja.sources.base import folder_from
from deja.sources.recorder import Recorder
from deja.sources.records import Batch, Json, Transcript, seconds
from deja.sources.values import MISSHAPEN, count, integer, mapping, string

_EDITORS = ("edit", "multiedit", "write", "patch", "apply_patch")
TOOLS = {"bash": kinds.RUN, "shell": kinds.RUN, "read": kinds.READ, **dict.fromkeys(_EDITORS, kinds.EDIT)}

# No index covers `time_updated`, so updates are looked for among the newest parts only. That also finds the rowids
# that are used again after an undo.
RECENT_PARTS = 20_000
_RACE_MS = 2_000  # between a writer's reading the clock and its commit
_PARTS = """
    SELECT part.rowid, part.id, part.session_id, part.time_created, part.data, message.data
    FROM part LEFT JOIN message ON message.id = part.message_id
    WHERE part.rowid > :after AND part.rowid <= :last AND (part.rowid > :seen OR part.time_updated >= :since)
    ORDER BY part.rowid
"""
_NEVER_RAN = ("The user rejected permission", "The user has specified a rule", "Tool execution aborted")


class Opencode(database.DatabaseSource):
    name = "opencode"
    label = "opencode"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        folder = os.path.join(folder_from(env, "XDG_DATA_HOME", ".local/share"), "opencode")
        named = env.get("OPENCODE_DB", "")
        return [os.path.join(folder, named) if named and named != ":memory:" else folder]

    def wants(self, path: str) -> bool:
        return os.path.basename(path).startswith("opencode") and path.endswith(".db")  # one for each release channel

    def resume(self, session: str) -> list[str]:
        return ["opencode", "--session", session]

    def rows(self, db: sqlite3.Connection, cursor: Json) -> Batch:
        """A sweep takes the parts after rowid `seen`, and those updated `since` the sweep before began."""
        sweep = cursor if "after" in cursor else _next_sweep(db, cursor)
        recorders: dict[str, Recorder] = {}
        size = skipped = 0
        for rowid, id, session, created, data, message in db.execute(_PARTS, sweep):
            if session not in recorders:
                recorders[session] = Recorder(_transcript(db, session), TOOLS, {})
            out = recorders[session]
            out.time = seconds(created)
            try:
                _part(out, f"{id}", mapping(data), mapping(message))
            except MISSHAPEN:
                skipped += rowid > sweep["seen"]
            size += len(data or "") + len(message or "")
            if size >= database.BATCH_BYTES:
                found = [out.transcript for out in recorders.values()]
                return Batch(found, sweep | {"after": rowid}, more=True, skipped=skipped)
        found = [out.transcript for out in recorders.values()]
        if sweep["seen"]:  # a session can get its title after its last part
            changed = db.execute("SELECT id FROM session WHERE time_updated >= ?", (sweep["since"],)).fetchall()
            found += [_transcript(db, session) for (session,) in changed if session not in recorders]
        more = _last_part(db) > sweep["last"]
        return Batch(found, {"seen": sweep["last"], "since": sweep["until"]}, more=more, skipped=skipped)


def _last_part(db: sqlite3.Connection) -> int:
    return count(db.execute("SELECT max(rowid) FROM part").fetchone()[0])


def _next_sweep(db: sqlite3.Connection, cursor: Json) -> Json:
    last = _last_part(db)
    newest = db.execute("SELECT max(time_updated) FROM part WHERE rowid > ?", (last - 100,)).fetchone()[0]
    seen, until = min(cursor.get("seen", 0), last), min(count(newest), int(time.time() * 1000)) - _RACE_MS
    return {"after": seen - RECENT_PARTS, "seen": seen, "last": last, "since": cursor.get("since", 0), "until": until}


def _transcript(db: sqlite3.Connection, session: str) -> Transcript:
    row = db.execute("SELECT parent_id, directory, title FROM session WHERE id = ?", (session,)).fetchone()
    parent, cwd, title = (str(value or "") for value in row or ("", "", ""))
    is_placeholder = title.startswith(("New session - ", "Child session - "))
    return Transcript(f"{session}", parent=parent, cwd=cwd, title="" if is_placeholder else title)


def _part(out: Recorder, id: str, part: Json, message: Json) -> None:
    kind, role = part["type"], message["role"]
    if kind == "text" and not part.get("synthetic") and not part.get("ignored"):  # plugins' text is synthetic
        text = string(part, "text")
        if role == "user":
            out.prompt(id, _unquoted(text))
        elif not message.get("summary"):
            out.reply(id, text)
        elif text:
            out.add(kinds.SUMMARY, id, text)
    elif kind == "tool":
        _call(out, id, string(part, "tool"), part["state"])
    elif kind == "step-finish":
        tokens = mapping(part.get("tokens"))
        cache, output = mapping(tokens.get("cache")), count(tokens.get("output")) + count(tokens.get("reasoning"))
        out.usage(id, string(message, "modelID"), (tokens.get("input"), cache.get("write"), cache.get("read"), output))
    elif kind == "compaction":
        out.compaction(id)


def _call(out: Recorder, id: str, name: str, state: Json) -> None:
    status, metadata = state["status"], mapping(state.get("metadata"))
    if status == "pending":  # its arguments are yet to come
        return
    out.call(id, name, state.get("input"))
    if status == "completed":  # which a command that failed is too
        is_command = TOOLS.get(name) == kinds.RUN
        out.result(id, string(state, "output"), integer(metadata.get("exit")) if is_command else 0)
    elif status == "error":
        error = string(state, "error")
        out.result(id, error, None if error.removeprefix("Error: ").startswith(_NEVER_RAN) else 1)


def _unquoted(text: str) -> str:
    """`opencode run` puts quotes round an argument that has spaces, and escapes those inside it."""
    inner = text.strip()[1:-1]
    is_quoted = text.strip() == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else text


SOURCE = Opencode()
