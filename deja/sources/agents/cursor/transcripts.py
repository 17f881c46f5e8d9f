"""Cursor: the editor's database, and the command-line agent's JSONL transcripts.

A transcript has speech and tool calls, but no times, results or ids. The editor writes one for its own conversations
too, and those are left to the database, which has all three.
"""

from __future__ import annotations

import os
import re

from deja.records.record import Batch, Json, Transcript
from deja.sources.agents.cursor import editor
from deja.sources.formats.database import read_database
from deja.sources.formats.fields import mapping, parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import folder_above, side_file
from deja.sources.places import expand
from deja.sources.recorder import Recorder, paths_in

DATABASE = "{settings}/Cursor/User/globalStorage/state.vscdb"


class TranscriptParser(Parser):
    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        self.project, _, below = path.rpartition("/agent-transcripts/")
        if "cwd" not in state:
            trusted = mapping(side_file(os.path.join(self.project, ".workspace-trusted")))
            state["cwd"] = string(trusted, "workspacePath") or _decoded("/", os.path.basename(self.project))
        parent = below.partition("/")[0] if "/subagents/" in below else ""
        self.transcript = Transcript(_session(path), parent=parent, cwd=state["cwd"])
        self.out = Recorder(self.transcript, editor.TOOLS, {})

    def feed(self, entry: Json) -> None:
        if entry.get("role") not in ("user", "assistant"):
            return
        self.state["messages"] = self.state.get("messages", 0) + 1
        id, content = f"{self.transcript.session}/{self.state['messages']}", parts(entry["message"]["content"])
        if entry["role"] == "user":
            self.out.prompt(f"{id}/prompt", _typed(text_of(content)))
            return
        for n, part in enumerate(content):
            if part.get("type") == "tool_use":
                self._locate(part.get("input"))
                editor.call(self.out, f"{id}/{n}", string(part, "name"), part.get("input"))
            elif part.get("type") == "text":
                self.out.reply(f"{id}/{n}", string(part, "text").removesuffix("[REDACTED]"))  # stands for thoughts

    def _locate(self, arguments: object) -> None:
        """A project that is gone from the disk can still be told from the paths in its calls."""
        for path in () if self.out.cwd else paths_in(arguments):
            if cwd := folder_above(path, lambda folder: _encoded(folder) == os.path.basename(self.project)):
                self.transcript.cwd = self.out.cwd = self.state["cwd"] = cwd


def _session(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _typed(text: str) -> str:
    """Rules, attached files and hooks' text lie outside the query's tags."""
    if "<user_query>" in text:
        return text.partition("<user_query>")[2].rpartition("</user_query>")[0]
    return "" if text.lstrip().startswith("<") and text.rstrip().endswith(">") else text


def _encoded(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def _decoded(folder: str, name: str) -> str:
    """The folder that a project's dashed name stands for. The dashes are ambiguous, so the disk decides."""
    try:
        children = sorted(os.listdir(folder))
    except OSError:
        return ""
    for child in children:
        path, spelled = os.path.join(folder, child), _encoded(child)
        if spelled and name == spelled and os.path.isdir(path):
            return path
        if spelled and name.startswith(f"{spelled}-") and (found := _decoded(path, name[len(spelled) + 1 :])):
            return found
    return ""


def read(path: str, cursor: Json) -> Batch:
    if not path.endswith(".jsonl"):
        return read_database(path, cursor, "Cursor", editor.Conversations(path).rows)
    if editor.holds(expand(DATABASE, os.environ)[0], _session(path)):
        return Batch([], {"mirror": True}, position=os.path.getsize(path))
    return read_lines(TranscriptParser, path, cursor)
