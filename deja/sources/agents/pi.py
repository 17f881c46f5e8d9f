"""pi: one JSONL file for each session. Its entries form a tree, in which the branch last written stands."""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats.fields import integer, mapping, parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.recorder import QUESTION, USER_SHELL, Recorder
from deja.sources.rewinds import Tree
from deja.text.harness import without_own_blocks

SOURCE = Source(
    "pi",
    "pi",
    ["$PI_CODING_AGENT_SESSION_DIR | $PI_CODING_AGENT_DIR/sessions | ~/.pi/agent/sessions"],
    ["*.jsonl"],
    depth=1,
    version=2,
    resumes="pi --session {}",
    starts="pi {}",
)
TOOLS = {"bash": kinds.RUN, "read": kinds.READ, "edit": kinds.EDIT, "write": kinds.EDIT, "question": QUESTION}
_REFUSED = ("Skipped due to", "Tool execution was blocked", "Blocked by user")
_USAGE = ("input", "cacheWrite", "cacheRead", "output", "cacheWrite1h")


class PiParser(Parser):
    """What extensions inject is in `custom_message` entries, which are not read. Forks of pi override methods."""

    tools = TOOLS

    def __init__(self, path: str, state: Json, branches: bool = True) -> None:
        super().__init__(path, state)
        in_name = os.path.basename(path).removesuffix(".jsonl").rpartition("_")[2]
        self.transcript = Transcript(state.get("session", in_name), cwd=state.get("cwd", ""))
        self.out = Recorder(self.transcript, self.tools, state)
        self.tree = Tree(lambda: type(self)(path, {}, branches=False), "id", "parentId") if branches else None

    def feed(self, entry: Json) -> None:
        kind, transcript = entry["type"], self.transcript
        # An entry's own id is unique only within its file. A fork copies it with its time.
        id = f"{string(entry, 'id') or string(mapping(entry.get('message')), 'role')}@{string(entry, 'timestamp')}"
        self.out.time = seconds(entry.get("timestamp"))
        if self.tree and "parentId" in entry:
            if string(entry, "parentId") != self.state.get("leaf", ""):
                self.tree.go_back(self.out, entry)
            self.state["leaf"] = string(entry, "id")
        if kind == "message":
            self._message(id, entry["message"])
        elif kind == "session":
            transcript.session = self.state["session"] = string(entry, "id") or transcript.session
            transcript.cwd = self.out.cwd = self.state["cwd"] = string(entry, "cwd")
        elif kind == "compaction":
            self.out.compaction(id, string(entry, "summary"), entry.get("tokensBefore"))
        elif kind == "branch_summary" and (summary := string(entry, "summary")):
            self.out.add(kinds.SUMMARY, id, summary)
        elif kind == "session_info" and (name := string(entry, "name")):
            transcript.title, transcript.named = name, True

    def _message(self, id: str, message: Json) -> None:
        role = message["role"]
        if role == "user":
            self.prompt(id, message)
        elif role == "assistant":
            self._assistant(id, message)
        elif role == "toolResult":
            self._result(message)
        elif role == "bashExecution":
            self.out.call(id, USER_SHELL, message)
            code = None if message.get("cancelled") else integer(message.get("exitCode"))
            self.out.result(id, string(message, "output"), code)

    def _assistant(self, id: str, message: Json) -> None:
        self.out.go_on()
        for n, part in enumerate(parts(message["content"])):
            if part.get("type") == "toolCall":
                self.call(f"{id}/{n}", string(part, "name"), part.get("arguments"), string(part, "id"))
            elif part.get("type") == "text":
                self.out.reply(f"{id}/{n}", string(part, "text"))
        tokens = [mapping(message.get("usage")).get(name) for name in _USAGE]
        self.out.usage(id, string(message, "model"), tokens)

    def _result(self, message: Json) -> None:
        key, text = string(message, "toolCallId"), without_own_blocks(text_of(message.get("content")))
        if self.is_refusal(message, text):
            self.out.refuse(key, len(text))
        else:
            words = string(mapping(message.get("details")), "answer") if self.out.asked(key) else ""
            self.out.result(key, *self.ending(message, text), len(text), words)

    def prompt(self, id: str, message: Json) -> None:
        self.out.prompt(id, _without_skill(text_of(message["content"])))

    def call(self, id: str, name: str, arguments: object, key: str) -> None:
        self.out.call(id, name, arguments, key)

    def is_refusal(self, message: Json, text: str) -> bool:
        return bool(message.get("isError")) and text.startswith(_REFUSED)

    def ending(self, message: Json, text: str) -> tuple[str, int | None]:
        """A result's output and outcome."""
        before, _, last = text.rstrip().rpartition("\n")
        if not message.get("isError"):
            return text, 0
        if last.startswith(("Command aborted", "Operation aborted")):
            return "", None
        ended = re.fullmatch(r"Command exited with code (\d{1,3})", last)
        return (before.rstrip(), int(ended[1])) if ended else (text, 1)


def _without_skill(text: str) -> str:
    """`/skill:NAME words` is stored as the skill's whole body, then the words."""
    return text.rpartition("\n</skill>")[2] if text.startswith('<skill name="') else text


def read(path: str, cursor: Json) -> Batch:
    return read_lines(PiParser, path, cursor)
