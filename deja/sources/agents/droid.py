"""Factory Droid: one JSONL file for each session, of messages in the shape of Anthropic's API."""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats.fields import parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.recorder import PLAN, Recorder

SOURCE = Source(
    "droid",
    "Factory Droid",
    ["$FACTORY_HOME_OVERRIDE/.factory/sessions | ~/.factory/sessions"],
    ["*.jsonl"],
    depth=1,
    resumes="droid --resume {}",
    starts="droid {}",
)
TOOLS = {"Execute": kinds.RUN, "Read": kinds.READ, "ExitSpecMode": PLAN}
TOOLS |= dict.fromkeys(("Edit", "MultiEdit", "Create", "ApplyPatch"), kinds.EDIT)
_REFUSED = r"(?:Error: )?(?:Tool execution (?:was )?cancelled|Exec ended early: insufficient permission)"


class DroidParser(Parser):
    """What the harness and hooks say is visible only to the model, or only to the user."""

    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        session = os.path.basename(path).removesuffix(".jsonl")
        self.transcript = Transcript(session, parent=state.get("parent", ""), cwd=state.get("cwd", ""))
        self.out = Recorder(self.transcript, TOOLS, state)

    def feed(self, entry: Json) -> None:
        kind, id, transcript = entry["type"], string(entry, "id"), self.transcript
        self.out.time = seconds(entry.get("timestamp"))
        if kind == "session_start":
            transcript.cwd = self.out.cwd = self.state["cwd"] = string(entry, "cwd")
            transcript.parent = self.state["parent"] = string(entry, "callingSessionId")
            transcript.title = string(entry, "sessionTitle", "title")
            transcript.named = bool(entry.get("isSessionTitleManuallySet"))
        elif kind == "compaction_state":
            self.out.compaction(id, string(entry, "summaryText"))
        elif kind == "message":
            self._message(id, entry["message"])

    def _message(self, id: str, message: Json) -> None:
        content, is_said = parts(message["content"]), message.get("visibility") in (None, "both")
        if message["role"] == "user" and is_said:
            self.out.prompt(id, text_of([part for part in content if part.get("type") == "text"]))
        for n, part in enumerate(content):
            if part.get("type") == "tool_use":
                self.out.call(
                    f"{id}/{n}", string(part, "name").replace("___", "__"), part.get("input"), f"{part['id']}"
                )
            elif part.get("type") == "tool_result":
                self._result(string(part, "tool_use_id"), text_of(part.get("content")), bool(part.get("is_error")))
            elif part.get("type") == "text" and message["role"] == "assistant" and is_said:
                self.out.reply(f"{id}/{n}", string(part, "text"))

    def _result(self, key: str, text: str, failed: bool) -> None:
        before, _, last = text.rpartition("\n[Process exited with code ")
        if failed and re.match(_REFUSED, text):
            self.out.refuse(key, len(text))
        elif self.out.tool(key) != "Execute":
            self.out.result(key, text, int(failed))
        elif ended := re.match(r"(\d{1,3})\]", last):
            output = re.sub(r"\AError: Command failed \(exit code: \d+\)\n", "", before)
            self.out.result(key, output, int(ended[1]), len(text))
        else:
            self.out.result(key, text, 1 if failed else None)


def read(path: str, cursor: Json) -> Batch:
    return read_lines(DroidParser, path, cursor)
