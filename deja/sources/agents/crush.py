"""Crush: one SQLite database in each project, with a row for each message that is updated as it streams in."""

from __future__ import annotations

import os
import re
import sqlite3
from functools import partial

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import jsonl
from deja.sources.formats.conversations import read_conversations, select
from deja.sources.formats.documents import feed_all
from deja.sources.formats.fields import integer, mapping, parts, string
from deja.sources.formats.locations import side_file
from deja.sources.places import expand
from deja.sources.recorder import USER_SHELL, Recorder

_PROJECTS = "{data}/crush/projects.json"
SOURCE = Source("crush", "Crush", [f"{{data_dir in {_PROJECTS}}}/crush.db"], has_log=True, resumes="crush --session {}")
TOOLS = {"bash": kinds.RUN, "view": kinds.READ, **dict.fromkeys(("edit", "multiedit", "write"), kinds.EDIT)}
_LISTING = """
    SELECT id, title, updated_at, message_count,
        (SELECT rowid || ' ' || length(parts) FROM messages WHERE session_id = s.id ORDER BY rowid DESC LIMIT 1)
    FROM sessions s ORDER BY updated_at
"""


def _message(out: Recorder, row: Json) -> None:
    out.time = seconds(row.get("created_at"))
    for n, part in enumerate(parts(jsonl.loads(row["parts"]))):
        kind, id, data = part["type"], f"{row['id']}/{n}", mapping(part.get("data"))
        if kind == "text" and row.get("is_summary_message"):
            out.compaction(id, string(data, "text"))
        elif kind == "text":
            (out.prompt if row["role"] == "user" else out.reply)(id, string(data, "text"))
        elif kind == "tool_call" and data.get("finished"):
            out.call(id, string(data, "name"), data.get("input"), string(data, "id"))
        elif kind == "tool_result":
            _result(out, data)
        elif kind == "shell_command":
            out.call(id, USER_SHELL, data)
            out.result(id, string(data, "output"), integer(data.get("exit_code")))


def _result(out: Recorder, data: Json) -> None:
    """A command that failed is no error: its exit code is the last line of its output."""
    key, text, failed = string(data, "tool_call_id"), string(data, "content"), bool(data.get("is_error"))
    about = mapping(data.get("metadata"))
    if failed and text.startswith("User denied permission"):
        out.refuse(key, len(text))
    elif failed or out.tool(key) != "bash":
        out.result(key, text, int(failed))
    else:
        output = string(about, "output")
        before, _, last = output.rpartition("\n")
        ended = re.fullmatch(r"Exit code (\d{1,3})", last)
        is_unknown = about.get("background") or last == "Command was aborted before completion"
        out.result(key, before if ended else output, int(ended[1]) if ended else None if is_unknown else 0, len(text))


def _conversation(cwd: str, db: sqlite3.Connection, session: str) -> tuple[Transcript, int]:
    [about] = select(db, "SELECT * FROM sessions WHERE id = ?", session)
    transcript = Transcript(session, string(about, "parent_session_id"), cwd, string(about, "title"))
    rows = select(db, "SELECT * FROM messages WHERE session_id = ? ORDER BY rowid", session)
    return transcript, feed_all(partial(_message, Recorder(transcript, TOOLS, {})), rows)


def _project(folder: str) -> str:
    """The folder of a database is `.crush` in its project, unless a setting has moved it."""
    listed = parts(mapping(side_file(expand(_PROJECTS, os.environ)[0])).get("projects"))
    owners = [string(each, "path") for each in listed if each.get("data_dir") == folder]
    return owners[0] if len(owners) == 1 else os.path.dirname(folder)


def read(path: str, cursor: Json) -> Batch:
    whole = partial(_conversation, _project(os.path.dirname(path)))
    return read_conversations(path, cursor, SOURCE.label, _LISTING, whole, restores=False)
