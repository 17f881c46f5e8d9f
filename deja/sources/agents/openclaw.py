"""OpenClaw: pi's entries, as rows of one database for each of its agents; before 2026.8, as pi's files.

Other people can write to it through its channels, and what they say is not the user's speech.
"""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript
from deja.sources.agents import pi
from deja.sources.base import Source
from deja.sources.formats import compressed, jsonl
from deja.sources.formats.conversations import read_conversations, select
from deja.sources.formats.documents import feed_all
from deja.sources.formats.fields import integer, mapping, string, text_of
from deja.sources.formats.lines import read_lines

SOURCE = Source(
    "openclaw",
    "OpenClaw",
    ["$OPENCLAW_STATE_DIR/agents | $OPENCLAW_HOME/.openclaw/agents | ~/.openclaw/agents"],
    ["agent/openclaw-agent.sqlite", "sessions/*.jsonl"],
    depth=2,
    folders=["agents/*", "agent", "sessions"],
    skips=["*.*.jsonl"],  # trajectories and checkpoints, which repeat a session
    has_log=True,
)
_LISTING = """
    SELECT session_id, transcript_updated_at, (SELECT max(seq) FROM transcript_events WHERE session_id = w.session_id)
    FROM session_windows w ORDER BY updated_at
"""
_PARENT = """
    SELECT n.current_session_id FROM session_windows w JOIN session_nodes n ON n.session_key = w.spawned_by
    WHERE w.session_id = ?
"""


class OpenclawParser(pi.PiParser):
    tools = pi.TOOLS | {"exec": kinds.RUN, "apply_patch": kinds.EDIT}

    def feed(self, entry: Json) -> None:
        if entry.get("appendMode") != "side" and entry["type"] != "leaf":  # neither is on the way to what follows
            super().feed(entry)

    def prompt(self, id: str, message: Json) -> None:
        origin = mapping(message.get("provenance")).get("kind", "external_user")
        is_owner = mapping(message.get("__openclaw")).get("senderIsOwner") is not False
        is_typed = origin == "external_user" and is_owner and not text_of(message["content"]).startswith("[OpenClaw ")
        if is_typed or self.transcript.parent:
            super().prompt(id, message)

    def is_refusal(self, message: Json, text: str) -> bool:
        return text.startswith("Exec denied (") or super().is_refusal(message, text)

    def ending(self, message: Json, text: str) -> tuple[str, int | None]:
        details = mapping(message.get("details"))
        if message.get("toolName") != "exec" or "status" not in details:
            return super().ending(message, text)
        code = integer(details.get("exitCode"))  # none while it runs on, or waits for approval
        failed = details["status"] in ("failed", "error")
        return re.sub(r"\n\(Command exited with code \d+\)\Z", "", text), code or (1 if failed else code)


def _conversation(db: sqlite3.Connection, session: str) -> tuple[Transcript, int]:
    rows = select(db, "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", session)

    class Rows(OpenclawParser):
        def entries(self) -> Iterator[Json]:
            return map(_entry, rows)

    parser = Rows("", {"session": session})
    parser.transcript.parent = next((f"{parent}" for (parent,) in db.execute(_PARENT, (session,))), "")
    return parser.transcript, feed_all(parser.feed, parser.entries())


def _entry(row: Json) -> Json:
    return mapping(string(row, "event_json") or compressed.inflated(row.get("event_zstd"), jsonl.MAX_LINE))


def read(path: str, cursor: Json) -> Batch:
    if path.endswith(".jsonl"):
        return read_lines(OpenclawParser, path, cursor)
    return read_conversations(path, cursor, SOURCE.label, _LISTING, _conversation, restores=False)
