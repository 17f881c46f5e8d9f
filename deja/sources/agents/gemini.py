"""Gemini CLI: a log of updates for each session, or one whole JSON file from older versions.

A message is logged again each time that its tool calls progress, and each copy updates the last. `$patch` lines only
respell messages for the model, and are not read.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import gemini_tools
from deja.sources.formats.documents import changed_part, feed_all, load_document
from deja.sources.formats.fields import count, mapping, parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import folder_above, side_file
from deja.sources.recorder import USER_SHELL, Recorder, distinct, mcp_name, paths_in, undoing
from deja.text.harness import wrapped

SOURCE = Source(
    "gemini",
    "Gemini CLI",
    ["$GEMINI_CLI_HOME/.gemini/tmp | ~/.gemini/tmp"],
    ["chats/*.jsonl", "chats/*.json", "chats/*/*.jsonl", "chats/*/*.json"],
    depth=3,
    folders=[".gemini/tmp/*", "chats", "chats/*"],
    version=2,
    resumes="gemini --resume {}",
    starts="gemini --prompt-interactive {}",
)
_HARNESS_OPENINGS = (
    "<hook_context>",
    "<session_context>",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue.",
    "System: Potential loop detected.",
)
_STEERING = "User steering update:\n"
_ATTACHED_FILES = "--- Content from referenced files ---"
_USER_COMMAND = "I ran the following shell command:\n```sh\n"


class GeminiParser(Parser):
    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        self.project, _, below = path.rpartition("/chats/")
        parent, name = os.path.split(below)  # a subagent's file is in a folder named after its parent
        cwd = state.get("cwd") or side_file(os.path.join(self.project, ".project_root")).decode(errors="replace")
        self.transcript = Transcript(state.get("session") or name.partition(".")[0], parent=parent, cwd=cwd.strip())
        self.out = Recorder(self.transcript, gemini_tools.TOOLS, state)

    def feed(self, entry: Json) -> None:
        if "id" in entry:
            self._message(entry)
        elif first := string(entry, "$rewindTo"):
            for id in (first, f"{first}/usage"):  # a reply without text begins with its usage
                if self.transcript.records:
                    self.out.undo(id)
                else:  # what is left may be logged again next
                    self.rewinds.append(undoing(self.transcript, id))
        elif "$set" in entry or "sessionId" in entry:
            header = entry.get("$set", entry)
            self.header(header)
            for message in header.get("messages") or ():
                self._message(message)

    def header(self, header: Json) -> None:
        if session := string(header, "sessionId"):
            self.transcript.session = self.state.setdefault("session", session)
        self.transcript.title = string(header, "summary") or self.transcript.title
        if not self.out.cwd and (project_hash := string(header, "projectHash")):
            self.state["hash"] = project_hash
            registry = side_file(os.path.join(os.path.dirname(os.path.dirname(self.project)), "projects.json"))
            self._find_project(list(mapping(mapping(registry).get("projects"))))

    def _find_project(self, paths: Sequence[str]) -> None:
        """Older versions record only the SHA-256 of the project's path, which a known path may lie under."""
        from hashlib import sha256

        for path in paths:
            if cwd := folder_above(path, lambda folder: sha256(folder.encode()).hexdigest() == self.state.get("hash")):
                self.transcript.cwd = self.out.cwd = self.state["cwd"] = cwd
                return

    def _message(self, message: Json) -> None:
        id, self.out.time = f"{message['id']}", seconds(message.get("timestamp"))
        if message["type"] == "user":
            self._user(id, message.get("displayContent") or message["content"])
        elif message["type"] == "gemini":
            self.out.reply(id, text_of(message.get("content")))
            tokens = mapping(message.get("tokens"))
            output = count(tokens.get("output")) + count(tokens.get("thoughts"))
            used = (tokens.get("input"), 0, tokens.get("cached"), output)
            self.out.usage(id, string(message, "model"), used, input_has_cache=True)
            seen: dict[str, int] = {}
            for call in message.get("toolCalls") or ():
                self._call(distinct(seen, f"{id}/{call['id']}"), call)

    def _user(self, id: str, content: object) -> None:
        texts = (string(part, "text") for part in parts(content))
        text = "".join(text for text in texts if not text.lstrip().startswith(_HARNESS_OPENINGS))
        if text.lstrip().startswith("<state_snapshot>"):
            self.out.compaction(id, text)
        elif text.startswith(_STEERING):
            self.out.prompt(id, wrapped(text, "user_input"))
        elif text.startswith(_USER_COMMAND):
            self.out.add(kinds.RUN, id, text.removeprefix(_USER_COMMAND).partition("\n```")[0], tool=USER_SHELL)
        else:
            self.out.prompt(id, text.partition(_ATTACHED_FILES)[0])

    def _call(self, id: str, call: Json) -> None:
        name, given = string(call, "name"), mapping(call.get("args"))
        if not self.out.cwd:
            self._find_project(paths_in(given))
        # Older versions name an MCP tool without its server, except where they display it.
        if shown := re.fullmatch(r"(\S+) \((.+) MCP Server\)", string(call, "displayName")):
            name = mcp_name(shown[2], shown[1])
        self.out.call(id, name, given)
        status = string(call, "status")
        if answers := parts(call.get("result") or ({} if status == "cancelled" else None)):
            status = "" if given.get("is_background") else status
            gemini_tools.finish(self.out, id, name, status, gemini_tools.response_of(answers[0]))


def read(path: str, cursor: Json) -> Batch:
    if path.endswith(".jsonl"):
        return read_lines(GeminiParser, path, cursor)
    document, parser = mapping(load_document(path)), GeminiParser(path, {})
    parser.header(document)
    skipped = feed_all(parser.feed, parts(document.get("messages")))
    return changed_part(parser.transcript, path, cursor, skipped)
