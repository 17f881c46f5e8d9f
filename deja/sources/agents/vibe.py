"""Mistral Vibe. Version 3 saves each state of a session as a list of chunks; version 2 kept its chat messages."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats.documents import changed_part, feed_all, load_document
from deja.sources.formats.fields import integer, mapping, parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import side_file
from deja.sources.recorder import QUESTION, Recorder

SOURCE = Source(
    "vibe",
    "Mistral Vibe",
    ["$VIBE_HOME/logs/session | ~/.vibe/logs/session"],
    ["unified/*/CURRENT", "messages.jsonl"],
    depth=2,
    folders=["session/*", "unified/*"],
    resumes="vibe --resume {}",
    starts="vibe {}",
)
TOOLS = {"bash": kinds.RUN, "read": kinds.READ, "read_file": kinds.READ, "ask_user_question": QUESTION}
TOOLS |= dict.fromkeys(("edit", "search_replace", "write_file"), kinds.EDIT)
_REFUSED = ("Tool execution not permitted", "<user_cancellation>")


def _about(path: str) -> tuple[Transcript, int]:
    folder = os.path.dirname(path)
    about = mapping(side_file(os.path.join(folder, "meta.json")))
    transcript = Transcript(
        string(about, "session_id") or os.path.basename(folder),
        cwd=string(mapping(about.get("environment")), "working_directory"),
        title=string(about, "title"),
        named=about.get("title_source") == "manual",
        branch=string(about, "git_branch"),
    )
    return transcript, seconds(about.get("start_time"))


def _entries(folder: str, current: Json) -> Iterator[Json]:
    """What the user was shown, which leaves out what the harness and hooks added."""
    generation = os.path.join(folder, "generations", os.path.basename(string(current, "generation")))
    manifest = mapping(load_document(os.path.join(generation, "manifest.json")))
    for chunk in text_of(mapping(manifest.get("projection_state")).get("chunks")).split():
        yield from parts(load_document(os.path.join(folder, "chunks", f"{os.path.basename(chunk)}.json")))


def _entry(out: Recorder, entry: Json) -> None:
    kind, id = entry["type"], f"{entry['id']}"
    out.time = seconds(entry.get("createdAt"))
    if kind == "message" and entry["role"] == "user" and entry.get("source") != "harness":
        out.prompt(id, text_of(entry["content"]))
    elif kind == "message" and entry["role"] == "assistant":
        out.reply(id, "" if mapping(entry.get("outcome")).get("type") == "discarded" else text_of(entry["content"]))
    elif kind == "checkpoint" and entry.get("kind") == "compaction":
        out.compaction(id)
    elif kind == "effect":
        name, given = (
            string(entry["detail"], "toolName").removeprefix("file_system.").replace(".", "_"),
            mapping(entry["detail"]["input"]),
        )
        out.call(id, name, given | {"edits": given.get("content")} if name == "search_replace" else given)
        _effect(out, id, entry["state"])


def _effect(out: Recorder, id: str, state: Json) -> None:
    result = mapping(mapping(state.get("output")).get("structured_content"))
    if state.get("decision") == "skip" or state["status"] == "skipped":
        out.refuse(id)
    elif state["status"] == "failed":
        out.result(id, string(state["error"], "message"), 1)
    elif state["status"] == "completed":
        text = "".join(string(result, name) for name in ("stdout", "stderr", "content"))
        out.result(id, text, integer(result.get("returncode")) if out.tool(id) == "bash" else 0)


class MessagesParser(Parser):
    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        self.transcript, started = _about(path)
        self.out = Recorder(self.transcript, TOOLS, state)
        self.out.time = started

    def feed(self, entry: Json) -> None:
        self.state["count"] = self.state.get("count", 0) + 1
        id = string(entry, "message_id") or f"{self.transcript.session}/{self.state['count']}"
        role, text = entry["role"], text_of(entry.get("content"))
        if role == "user" and not entry.get("injected"):
            self.out.prompt(id, text)
        elif role == "assistant":
            self.out.reply(id, text)
            self.out.function_calls(id, entry.get("tool_calls"))
        elif role == "tool":
            self._result(string(entry, "tool_call_id"), text)

    def _result(self, key: str, text: str) -> None:
        failed, (_, code, output) = text.startswith("<tool_error>"), text.partition("\nReturn code: ")
        if text.startswith(_REFUSED):
            self.out.refuse(key, len(text))
        elif failed and code and (ended := re.match(r"(\d{1,3})\n?(?:Std\w+: )?", output)):
            self.out.result(key, output[ended.end() :].removesuffix("</tool_error>"), int(ended[1]), len(text))
        else:
            printed = text.partition("\nstdout: ")[2].rpartition("\nstderr: ")[0]
            self.out.result(key, text if failed else printed, int(failed), len(text))


def read(path: str, cursor: Json) -> Batch:
    if path.endswith(".jsonl"):
        return read_lines(MessagesParser, path, cursor)
    transcript, _ = _about(path)
    entries = _entries(os.path.dirname(path), mapping(load_document(path)))
    skipped = feed_all(partial(_entry, Recorder(transcript, TOOLS, {})), entries)
    return changed_part(transcript, path, cursor, skipped, restores=True)
