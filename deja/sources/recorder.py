"""Build the common records from prompts, replies and tool calls, whichever agent they came from."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from deja import kinds
from deja.sources import patches
from deja.sources.records import Json, Record, Transcript
from deja.sources.values import count, local_path, mapping, parts, string
from deja.text.harness import typed_text

Tools = Mapping[str, str]  # an agent's tool names, each with RUN, EDIT or READ; any other tool is a TOOL
USER_SHELL = "!"  # the tool of a command that the user ran
MAX_WAITING = 256  # calls remembered until their result comes; interrupted ones never get any

# Agents' tools do the same few things, and differ in how they spell the arguments.
_PATH = """file_path filePath path absolute_path absolutePath target_file targetFile relativeWorkspacePath
    notebook_path""".split()
_OLD = "old_string oldString old_str old_text oldText before search".split()
_NEW = """new_string newString new_str new_text newText after replace content contents file_text code_edit
    streamingContent""".split()
_FOLDER = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_PURPOSE = ("description", "explanation", "justification", "commandDescription")
_RANGE = ("offset", "limit", "start_line", "end_line", "view_range", "line_range", "start_line_one_indexed")
_TARGET = ("pattern", "regex", "glob_pattern", "url", "query", "description", *_PATH, "dir_path")


class Recorder:
    """Appends records to a transcript, at the `time` and `cwd` that the source last set."""

    def __init__(self, transcript: Transcript, tools: Tools, state: Json) -> None:
        self.transcript = transcript
        self.tools = tools
        self.waiting: dict[str, list[str]] = state.setdefault("waiting", {})  # the agent's call id: records' ids
        self.time = 0
        self.cwd = transcript.cwd

    def add(self, kind: str, id: str, text: str = "", **fields: Any) -> Record:
        record = Record(kind, id, self.time, self.cwd, text, **fields)
        self.transcript.records.append(record)
        return record

    def prompt(self, id: str, text: str) -> None:
        if text := typed_text(text):
            self.add(kinds.BRIEF if self.transcript.parent else kinds.USER, id, text)

    def reply(self, id: str, text: str) -> None:
        if text := text.strip():
            self.add(kinds.AGENT, id, text)

    def usage(self, id: str, model: str, tokens: Sequence[object], *, input_has_cache: bool = False) -> None:
        """One reply's input, cache writes, cache reads and output."""
        given, writes, reads, output = map(count, tokens)
        if input_has_cache:
            given = max(0, given - writes - reads)
        if given or writes or reads or output:
            self.add(kinds.USAGE, f"{id}/usage", tool=model, data=[given, writes, reads, output])

    def compaction(self, id: str, summary: str = "", tokens_before: object = 0) -> None:
        self.add(kinds.COMPACTION, f"{id}/compaction", size=count(tokens_before))
        if summary := summary.strip():
            self.add(kinds.SUMMARY, f"{id}/summary", summary)

    def call(self, id: str, name: str, arguments: object, key: str = "") -> None:
        """A tool call. `key` is what its result will name it by; some models' keys repeat, so it is not the id."""
        given = mapping(arguments)
        kind = kinds.RUN if name == USER_SHELL else self.tools.get(name)
        if kind == kinds.EDIT and given.get("command") == "view":  # one tool that both shows and edits
            kind = kinds.READ
        if kind == kinds.RUN and (command := string(given, "command", "cmd")):
            record = self.add(kind, id, command, tool=name, target=string(given, *_PURPOSE))
            record.cwd = self.absolute(string(given, *_FOLDER)) or self.cwd
        elif kind == kinds.EDIT and (changes := _changes(given, arguments)):
            self.edits(id, name, changes, key)
            return
        elif kind == kinds.READ and (path := string(given, *_PATH)):
            partial = {"partial": True} if any(map(given.get, _RANGE)) else None
            self.add(kind, id, tool=name, target=self.absolute(path), data=partial)
        else:
            self.add(kinds.TOOL, id, tool=name if kind else tool_name(name), target=string(given, *_TARGET))
        self.expect(key or id, [id])

    def edits(self, id: str, name: str, changes: Sequence[patches.Change], key: str = "") -> None:
        """One call that edits any number of files."""
        ids = [f"{id}/{n}" if n else id for n in range(len(changes))]
        for each, (path, old, new) in zip(ids, changes, strict=True):
            self.add(kinds.EDIT, each, new, tool=name, target=self.absolute(path), detail=old)
        self.expect(key or id, ids)

    def expect(self, key: str, ids: list[str]) -> None:
        remember(self.waiting, key, ids, MAX_WAITING)

    def result(self, key: str, output: str, outcome: int | None, size: int | None = None) -> None:
        """End a call. The size counts once, however many files it edited."""
        size = len(output) if size is None else size
        for n, id in enumerate(self.waiting.pop(key, ())):
            self.add(kinds.RESULT, id, detail=output, outcome=outcome, size=0 if n else size)

    def absolute(self, path: str) -> str:
        return path and os.path.normpath(os.path.join(self.cwd, os.path.expanduser(local_path(path))))


def remember(table: Json, key: str, value: object, limit: int) -> None:
    """Set a key in a table that is kept between reads, forgetting the oldest so that it stays small."""
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]


def mcp_name(server: str, tool: str) -> str:
    return f"mcp__{server}__{tool}"


def tool_name(name: str) -> str:
    """Spell MCP tools as mcp__SERVER__TOOL. A bare SERVER_TOOL looks like any other name, so only deja's are known."""
    found = re.fullmatch(r"mcp(__|--|_|-)(.+?)\1(.+)", name) or re.fullmatch(r"()(.+?)__(.+)", name)
    found = found or re.fullmatch(r"()(deja)[_-](.+)", name)
    return mcp_name(found[2], found[3]) if found else name


def paths_in(arguments: object) -> list[str]:
    """The file and the folder that a call names."""
    given = mapping(arguments)
    return [path for names in (_PATH, _FOLDER) if (path := string(given, *names))]


def _changes(given: Json, arguments: object) -> list[patches.Change]:
    path, patch = string(given, *_PATH), string(given, "patch", "patchText", "input", "diff")
    if not given and isinstance(arguments, str):
        patch = arguments
    if patch and not path:
        return patches.patch_changes(patch)
    if not path:
        return []
    if patch:
        spans = patches.block_spans(patch.split("\n"))
        return [(path, *(spans if any(spans) else patches.diff_spans(patch)))]
    edits = parts(given.get("edits") or given.get("operations")) or [given]
    old, new = ("\n".join(string(edit, *names) for edit in edits) for names in (_OLD, _NEW))
    return [(path, old, new)]
