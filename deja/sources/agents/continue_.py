"""Continue, in an editor or a terminal: one rewritten JSON document for each session, with no ids or times in it."""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import jsonl
from deja.sources.formats.documents import changed_part, feed_all, load_document
from deja.sources.formats.fields import digest, mapping, parts, string, text_of
from deja.sources.formats.locations import local_path, side_file
from deja.sources.recorder import Recorder, distinct

SOURCE = Source(
    "continue",
    "Continue",
    ["$CONTINUE_GLOBAL_DIR/sessions | ~/.continue/sessions"],
    ["*.json"],
    skips=["sessions.json"],
    resumes="cn --fork {}",
    starts="cn {}",
)
_EDITORS = "Edit MultiEdit Write single_find_and_replace multi_edit edit_existing_file create_new_file".split()
TOOLS = {"Bash": kinds.RUN, "run_terminal_command": kinds.RUN, "Read": kinds.READ, "read_file": kinds.READ}
TOOLS |= dict.fromkeys(_EDITORS, kinds.EDIT)


class _Session:
    def __init__(self, transcript: Transcript, started: int) -> None:
        self.out = Recorder(transcript, TOOLS, {})
        self.out.time = started
        self.prefix = transcript.session
        self.seen: dict[str, int] = {}

    def feed(self, item: Json) -> None:
        message, summary = item["message"], string(item, "conversationSummary")
        role, text = message["role"], text_of(message.get("content"))
        if summary and not self.out.transcript.records:  # the terminal client has dropped all that came before
            self.prefix += f"/{digest(summary)}"
        id = distinct(self.seen, f"{self.prefix}/{role}/{digest(text)}")
        if role == "user":
            self.out.prompt(id, text)
        elif role == "assistant" and not (summary and text == summary):
            self.out.reply(id, text)
            for n, state in enumerate(parts(item.get("toolCallStates") or item.get("toolCallState"))):
                function = state["toolCall"]["function"]
                self.out.call(f"{id}/{n}", string(function, "name"), function.get("arguments"))
                self._result(f"{id}/{n}", state)
            used = mapping(message.get("usage"))
            cached = mapping(used.get("prompt_tokens_details")).get("cached_tokens")
            tokens = (used.get("prompt_tokens"), 0, cached, used.get("completion_tokens"))
            self.out.usage(id, string(used, "model"), tokens, input_has_cache=True)
        if summary:
            self.out.compaction(id, summary)

    def _result(self, key: str, state: Json) -> None:
        items = parts(state.get("output"))
        text, status = "\n".join(string(each, "content") for each in items), string(next(iter(items), {}), "status")
        if state.get("status") == "canceled":
            self.out.refuse(key, len(text))
        elif state.get("status") == "errored":
            failed = re.match(r"Error executing tool Bash: Error \(exit code (\d{1,3})\): ", text)
            self.out.result(key, text[failed.end() :] if failed else text, int(failed[1]) if failed else 1, len(text))
        elif state.get("status") == "done":
            self.out.result(key, text, _outcome(self.out.tool(key), text, status))


def _outcome(tool: str, text: str, status: str) -> int | None:
    if tool == "Bash":  # a command that fails with nothing on stderr is reported as done
        return 0 if "\nStderr: " in text else None
    if tool == "run_terminal_command" and status != "Command completed":
        failed = re.match(r"Command failed with exit code (\d{1,3})", status)
        return int(failed[1]) if failed else None
    return 0


def _started(path: str, session: str) -> int:
    try:
        listed = parts(jsonl.loads(side_file(os.path.join(os.path.dirname(path), "sessions.json"), 16 << 20)))
        return next((seconds(int(each["dateCreated"])) for each in listed if each["sessionId"] == session), 0)
    except (KeyError, TypeError, ValueError):
        return 0


def read(path: str, cursor: Json) -> Batch:
    document, session = mapping(load_document(path)), os.path.basename(path).removesuffix(".json")
    title = string(document, "title")
    transcript = Transcript(session, cwd=local_path(string(document, "workspaceDirectory")))
    transcript.title = "" if title in ("Untitled Session", "New Session") else title
    skipped = feed_all(_Session(transcript, _started(path, session)).feed, parts(document.get("history")))
    return changed_part(transcript, path, cursor, skipped, restores=True)
