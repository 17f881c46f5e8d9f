"""Zed's own agent: one SQLite database, with a compressed JSON document for each thread and no times inside it."""

from __future__ import annotations

import os
import re
import sqlite3

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import compressed
from deja.sources.formats.conversations import read_conversations, select
from deja.sources.formats.documents import MAX_DOCUMENT, feed_all
from deja.sources.formats.fields import mapping, parts, string
from deja.sources.recorder import Recorder

SOURCE = Source(
    "zed",
    "Zed",
    [f"{top}/threads/threads.db" for top in ("{data}/zed", "~/Library/Application Support/Zed", "$LOCALAPPDATA/Zed")],
    has_log=True,
)
TOOLS = {"terminal": kinds.RUN, "read_file": kinds.READ, "edit_file": kinds.EDIT, "write_file": kinds.EDIT}
_LISTING = "SELECT id, updated_at, length(data) FROM threads ORDER BY updated_at"
_UNFINISHED = ("The user stopped this command", "Command failed or was interrupted", "Command terminated")


class _Thread:
    def __init__(self, transcript: Transcript, folders: list[str]) -> None:
        self.out = Recorder(transcript, TOOLS, {})
        self.folders = {os.path.basename(folder): folder for folder in folders}
        self.turn, self.place = transcript.session, 0

    def feed(self, message: Json) -> None:
        self.place += 1
        if user := message.get("User"):
            self.turn, self.place = f"{user['id']}", 0
            self.out.prompt(self.turn, "".join(map(_typed, parts(user["content"]))))
        elif agent := message.get("Agent"):
            self._reply(f"{self.turn}/{self.place}", agent)
        elif "Compaction" in message:
            self.out.compaction(f"{self.turn}/{self.place}", string(message["Compaction"], "Summary"))

    def _reply(self, id: str, message: Json) -> None:
        self.out.go_on()
        for n, part in enumerate(parts(message["content"])):
            self.out.reply(f"{id}/{n}", string(part, "Text"))
            if use := mapping(part.get("ToolUse")):
                result = mapping(mapping(message.get("tool_results")).get(use["id"]))
                self._call(f"{id}/{n}", string(use, "name"), mapping(use.get("raw_input")), result)

    def _call(self, id: str, name: str, given: Json, result: Json) -> None:
        given |= {"path": self._path(string(given, "path")), "cwd": self._path(string(given, "cd"))}
        if diff := string(mapping(result.get("output")), "diff"):
            given["diff"] = diff
        self.out.call(id, name, given)
        text = "\n".join(string(part, "Text", "text") for part in parts(result.get("content")))
        if result.get("is_error") and text.startswith("Permission to run tool denied"):
            self.out.refuse(id, len(text))
        elif result:
            output, outcome = (text, 1) if result.get("is_error") else _ending(text) if name == "terminal" else ("", 0)
            self.out.result(id, output, outcome, len(text))

    def _path(self, path: str) -> str:
        """A relative path begins with the name of one of the project's folders."""
        top, _, rest = path.partition("/")
        return f"{self.folders[top]}/{rest}" if top in self.folders else path


def _typed(part: Json) -> str:
    """A mention holds the whole file, and stands for its name."""
    target = next(iter(mapping(mapping(part.get("Mention")).get("uri")).values()), None)
    return string(part, "Text") or os.path.basename(string(mapping(target), "abs_path"))


def _ending(text: str) -> tuple[str, int | None]:
    head, fence, body = text.partition("```\n")
    output = body.rpartition("```")[0] if fence else ""
    if failed := re.search(r'" failed with exit code (\d{1,3})\.', head):
        return output, int(failed[1])
    return output, None if head.startswith(_UNFINISHED) or '" timed out' in head else 0


def _conversation(db: sqlite3.Connection, session: str) -> tuple[Transcript, int]:
    [row] = select(db, "SELECT * FROM threads WHERE id = ?", session)
    thread = mapping(compressed.inflated(row["data"], MAX_DOCUMENT) if row["data_type"] == "zstd" else row["data"])
    trees = parts(mapping(thread.get("initial_project_snapshot")).get("worktree_snapshots"))
    folders = [string(tree, "worktree_path") for tree in trees] or string(row, "folder_paths").split("\n")
    transcript = Transcript(session, string(row, "parent_id"), folders[0], string(row, "summary"))
    transcript.branch = string(mapping(trees[0].get("git_state")), "current_branch") if trees else ""
    reader = _Thread(transcript, list(filter(None, folders)))
    reader.out.time = seconds(re.sub(r"\.\d+", "", string(row, "created_at", "updated_at")))
    is_known = thread.get("version") == "0.3.0"  # Zed converts an older thread when it is next opened
    return transcript, feed_all(reader.feed, parts(thread.get("messages"))) + (not is_known)


def read(path: str, cursor: Json) -> Batch:
    return read_conversations(path, cursor, SOURCE.label, _LISTING, _conversation, restores=True)
