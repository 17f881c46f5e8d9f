"""Hermes Agent: one SQLite database for each profile, with a row for each chat message.

Rows are deleted and inserted again, so ids come from what a message holds. Hooks' text is only in `api_content`.
"""

from __future__ import annotations

import sqlite3
from typing import Any

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import jsonl
from deja.sources.formats.conversations import read_conversations, select
from deja.sources.formats.documents import feed_all
from deja.sources.formats.fields import digest, integer, mapping, string, text_of
from deja.sources.recorder import QUESTION, Recorder, distinct

SOURCE = Source(
    "hermes",
    "Hermes Agent",
    ["$HERMES_HOME/state.db | ~/.hermes/state.db", "~/.hermes/profiles"],
    ["state.db"],
    depth=1,
    has_log=True,
    resumes="hermes --resume {}",
)
TOOLS = {"terminal": kinds.RUN, "read_file": kinds.READ, "patch": kinds.EDIT, "write_file": kinds.EDIT}
TOOLS["clarify"] = QUESTION
_LISTING = """
    SELECT id, title, message_count, (SELECT max(id) FROM messages WHERE session_id = s.id)
    FROM sessions s ORDER BY started_at
"""
_SUMMARY, _SUMMARY_END = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:"), "--- END OF CONTEXT SUMMARY"
_NOTICES = ("[System: ", "[SYSTEM: ", "[IMPORTANT: ", "[Your active task list")
_BESIDE_SKILL = "The user has provided the following instruction alongside the skill invocation: "


class _Session:
    def __init__(self, transcript: Transcript, rows: list[Json], inherited: list[Json]) -> None:
        self.out = Recorder(transcript, TOOLS, {})
        self.times = {_identity(row): row.get("timestamp") for row in inherited}
        self.cuts = {seconds(row.get("timestamp")) for row in rows if string(row, "content").startswith(_SUMMARY)}
        self.seen: dict[str, int] = {}
        self.said = ""

    def feed(self, row: Json) -> None:
        self.out.time = seconds(row.get("timestamp"))
        identity, role, text = _identity(row), row["role"], _content(row)
        # Compaction inserts the messages that it keeps again, with their old time or with its own.
        if identity in self.times and (self.times[identity] == row.get("timestamp") or self.out.time in self.cuts):
            return
        self.times[identity] = row.get("timestamp")
        id = distinct(self.seen, f"{self.out.transcript.session}/{role}/{identity}")
        if role == "tool":
            self._result(string(row, "tool_call_id"), text)
        elif text.startswith(_SUMMARY):
            self.out.compaction(id, text.partition("\n")[2].partition(_SUMMARY_END)[0])
        elif role == "user" and not row.get("observed"):  # which is what others said in a group
            typed = text.partition(_BESIDE_SKILL)[2].partition("\n\n[Runtime note:")[0]
            self.out.prompt(id, typed if text.startswith(_NOTICES) else text)
            self.said = ""
        elif role == "assistant":
            self.out.reply(id, "" if text == self.said else text)  # it is asked again until it has verified its work
            self.out.function_calls(id, jsonl.loads(row.get("tool_calls") or "[]"))
            self.said = text

    def _result(self, key: str, text: str) -> None:
        result = _leading_object(text)
        error, code = string(result, "error"), integer(result.get("exit_code"))
        if result.get("status") in ("blocked", "pending_approval"):
            self.out.refuse(key, len(text))
        elif code is not None:
            is_running = "pid" in result
            self.out.result(key, string(result, "output") or error, None if is_running else code, len(text))
        else:
            words = string(result, "user_response") if self.out.asked(key) else ""
            is_known = bool(result) or self.out.tool(key) != "terminal"
            failed = bool(error) or result.get("success") is False
            self.out.result(key, error, int(failed) if is_known else None, len(text), words)


def _identity(row: Json) -> str:
    return digest(repr([row.get(name) for name in ("role", "content", "tool_call_id", "tool_calls")]))


def _content(row: Json) -> str:
    text = string(row, "content")
    return text_of(jsonl.loads(text[6:])) if text.startswith("\0json:") else text


def _leading_object(text: str) -> Json:
    """Hints for the model may follow a result, whose JSON is one line."""
    return mapping(text.partition("\n")[0])


def _messages(db: sqlite3.Connection, session: Any) -> list[Json]:
    """Without those that were rewound, which are inactive although no compaction dropped them."""
    rows = select(db, "SELECT * FROM messages WHERE session_id = ? ORDER BY id", session)
    return [row for row in rows if row.get("active") != 0 or row.get("compacted")]


def _conversation(db: sqlite3.Connection, session: str) -> tuple[Transcript, int]:
    [about] = select(db, "SELECT * FROM sessions WHERE id = ?", session)
    parent = string(mapping(about.get("model_config")), "_delegate_from")
    transcript = Transcript(session, parent, string(about, "cwd"), string(about, "title"))
    transcript.branch = string(about, "git_branch")
    rows, inherited = _messages(db, session), [] if parent else _messages(db, about.get("parent_session_id"))
    return transcript, feed_all(_Session(transcript, rows, inherited).feed, rows)


def read(path: str, cursor: Json) -> Batch:
    return read_conversations(path, cursor, SOURCE.label, _LISTING, _conversation, restores=True)
