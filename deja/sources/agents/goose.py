"""Goose: one SQLite database, with a row for each message.

Compaction deletes a session's rows and inserts them again, so ids come from what a message holds, not from its row.
"""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from copy import deepcopy

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import database, jsonl
from deja.sources.formats.fields import MISSHAPEN, count, digest, integer, mapping, parts, string, text_of
from deja.sources.recorder import QUESTION, Recorder, remember, undoing
from deja.sources.rewinds import RecentPrompts
from deja.text.phrases import holds_any

SOURCE = Source(
    "goose",
    "Goose",
    ["$GOOSE_PATH_ROOT/data/sessions/sessions.db | {data}/goose/sessions/sessions.db"],
    has_log=True,
    version=2,
    resumes="goose session --resume --session-id {}",
)
TOOLS = {"shell": kinds.RUN, "read": kinds.READ, **dict.fromkeys(("text_editor", "edit", "write"), kinds.EDIT)}
_AFTER_SUMMARY = ("The previous message contains a summary", "Your context was compacted")
_INTERRUPTED = "Interrupted by the user"
_REFUSED = ("The user has declined to run this tool", "Let the user know the tool call")
_MAX_CALLS = 64  # remembered to tell apart those that share an id and a second
_USAGE = """
    SELECT id, session_id, created_timestamp, model, input_tokens, cache_write_tokens, cache_read_tokens, output_tokens
    FROM usage_ledger WHERE id > ? ORDER BY id
"""


class _Reader:
    def __init__(self, db: sqlite3.Connection, state: Json) -> None:
        self.db = db
        self.state = state
        self.prompts = RecentPrompts(state.get("trails", {}))
        self.recorders: dict[str, Recorder] = {}
        self.hidden = ""  # the last message that only the model was shown

    def recorder(self, session: str, created: object) -> Recorder:
        if session not in self.recorders:
            self.recorders[session] = Recorder(self._transcript(session), TOOLS, self.state)
        out = self.recorders[session]
        out.time = seconds(created)
        return out

    def _transcript(self, session: str) -> Transcript:
        known = database.columns(self.db, "sessions")
        optional = [name for name in ("name", "description", "user_set_name", "parent_session_id") if name in known]
        names = ["working_dir", *optional]
        values = self.db.execute(f"SELECT {', '.join(names)} FROM sessions WHERE id = ?", (session,)).fetchone()
        row = dict(zip(names, values or (), strict=False))
        title, parent = string(row, "name", "description"), string(row, "parent_session_id")
        named = row.get("user_set_name") in (1, "true", "TRUE")
        return Transcript(session, parent=parent, cwd=string(row, "working_dir"), title=title, named=named)

    def deleted(self) -> Iterator[Transcript]:
        """Editing a message deletes the rows from there on. Clearing a session, or an old compaction, leaves none."""
        query = "SELECT 1 FROM messages WHERE session_id = ? AND created_timestamp = ? AND role = 'user'"
        for session, trail in self.prompts.kept.items():
            first = self.prompts.cut(session, lambda row: self.db.execute(query, row).fetchone())
            if first and trail:
                yield undoing(self._transcript(session), first)

    def message(self, out: Recorder, created: object, role: str, content: list[Json], metadata: Json) -> None:
        text = "".join(string(part, "text") for part in content if part.get("type") == "text")
        id = f"{out.time}/{role}/{digest(text)}"
        for asked in (mapping(part.get("data")) for part in content if part.get("type") == "actionRequired"):
            if asked.get("actionType") == "elicitation":
                out.reply(f"{out.time}/{asked['id']}/{QUESTION}", string(asked, "message"))
            elif asked.get("actionType") == "elicitationResponse":
                given = mapping(asked.get("user_data") or asked.get("userData"))
                out.answer(f"{out.time}/{asked['id']}", "elicitation", "\n".join(f"{k}: {v}" for k, v in given.items()))
        if metadata.get("userVisible") is False:
            if text.startswith(_AFTER_SUMMARY) and self.hidden:
                out.compaction(id, self.hidden)
            self.hidden = text
            return
        (out.prompt if role == "user" else out.reply)(id, text)
        if role == "user" and text:
            self.prompts.note(out.transcript.session, id, [out.transcript.session, created])
        for part in content:
            key = f"{out.transcript.session}/{part.get('id')}"
            if part.get("type") == "toolRequest" and (call := part["toolCall"].get("value")):
                name = string(call, "name").removeprefix("developer__")
                out.call(self._call_id(out, f"{out.time}/{part['id']}", call), name, call.get("arguments"), key)
            elif part.get("type") == "toolResponse":
                output, outcome = _result(part["toolResult"])
                if output.startswith(_REFUSED) or (
                    outcome and holds_any(string(part["toolResult"], "error"), _REFUSED)
                ):
                    out.refuse(key, len(output))
                else:
                    out.result(key, output, outcome)

    def _call_id(self, out: Recorder, id: str, call: Json) -> str:
        """Counting would not do, as compaction inserts the same calls again."""
        firsts, use, mark = self.state.setdefault("calls", {}), f"{out.transcript.session}/{id}", digest(repr(call))
        remember(firsts, use, firsts.get(use, mark), _MAX_CALLS)
        return id if firsts[use] == mark else f"{id}#{mark}"


def _result(result: Json) -> tuple[str, int | None]:
    if result["status"] != "success":
        error = string(result, "error")
        return error, None if _INTERRUPTED in error else 1
    value = result["value"]
    if isinstance(value, list):  # older versions gave the content alone, and so no sign that a command failed
        return _for_model(value), None
    output = _for_model(value.get("content"))
    before, _, last = output.rpartition("\n\n")
    if value.get("isError") and (ended := re.fullmatch(r"Command exited with code (\d{1,3})", last)):
        return before, int(ended[1])
    code = integer(mapping(value.get("structuredContent")).get("exit_code"))
    return output, None if output.startswith(_INTERRUPTED) else int(
        bool(value.get("isError"))
    ) if code is None else code


def _for_model(content: object) -> str:
    """A result may hold its text twice, once for each audience."""
    return text_of([part for part in parts(content) if mapping(part.get("annotations")).get("audience") != ["user"]])


def read(path: str, cursor: Json) -> Batch:
    return database.read_database(path, cursor, "Goose", rows)


def rows(db: sqlite3.Connection, cursor: Json) -> Batch:
    cursor = deepcopy(cursor) or {"message": 0, "usage": 0, "state": {}}
    if cursor["message"] > count(db.execute("SELECT max(id) FROM messages").fetchone()[0]):
        cursor.update(message=0, usage=0)  # rows were deleted, or a backup was restored over the file
    reader = _Reader(db, cursor["state"])
    deleted = list(reader.deleted())
    metadata = "metadata_json" if "metadata_json" in database.columns(db, "messages") else "NULL"
    query = f"SELECT id, session_id, created_timestamp, role, content_json, {metadata} FROM messages WHERE id > ?"
    size = skipped = newest = 0
    for id, session, created, role, content, extra in db.execute(f"{query} ORDER BY id", (cursor["message"],)):
        out = reader.recorder(f"{session}", created)
        try:
            reader.message(out, created, role, parts(jsonl.loads(content)), mapping(extra))
        except MISSHAPEN:
            skipped += 1
        cursor["message"], size, newest = id, size + len(content or ""), max(newest, out.time)
        if size >= database.BATCH_BYTES:
            break
    more = size >= database.BATCH_BYTES
    ledger = db.execute(_USAGE, (cursor["usage"],)) if database.columns(db, "usage_ledger") else ()
    for id, session, created, model, *tokens in ledger:
        if more and seconds(created) > newest:
            break
        out = reader.recorder(f"{session}", created)
        out.usage(f"{session}/{id}", str(model or ""), tokens, input_has_cache=True)
        cursor["usage"] = id
    cursor["state"]["trails"] = reader.prompts.kept
    found = [out.transcript for out in reader.recorders.values()]
    for transcript in found:
        transcript.records.sort(key=lambda record: record.time)  # puts each reply's usage in its turn
    return Batch(deleted + found, cursor, more=more, skipped=skipped)
