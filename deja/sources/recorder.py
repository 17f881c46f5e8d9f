"""Build the common records from prompts, replies and tool calls, whichever agent they came from."""

from __future__ import annotations

import ntpath
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from deja.records import kinds
from deja.records.record import Json, Record, Transcript
from deja.sources.formats import patches
from deja.sources.formats.fields import count, digest, mapping, parts, string
from deja.sources.formats.locations import is_windows_path, local_path
from deja.text.harness import typed_text

Tools = Mapping[str, str]  # an agent's tool names, each with RUN, EDIT, READ or one of the next three
QUESTION, PLAN, CONCLUSION = "question", "plan", "conclusion"  # tools whose arguments are the agent's speech
USER_SHELL = "!"  # the tool of a command that the user ran
MAX_WAITING = 256  # calls remembered until their result comes; interrupted ones never get any
EVERY_PROMPT = 1 << 30  # as the size of an UNDO

# Agents' tools do the same few things, and differ in how they spell the arguments.
_PATH = """file_path filePath path absolute_path absolutePath target_file targetFile relativeWorkspacePath
    notebook_path filepath""".split()
_OLD = "old_string oldString old_str old_text oldText before search".split()
_NEW = """new_string newString new_str new_text newText after replace content contents file_text code_edit
    streamingContent changes""".split()
_FOLDER = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_PURPOSE = ("description", "explanation", "justification", "commandDescription")
_RANGE = ("offset", "limit", "start_line", "end_line", "view_range", "line_range", "start_line_one_indexed")
_TARGET = ("pattern", "regex", "glob_pattern", "url", "query", "description", *_PATH, "dir_path")
_SPOKEN = ("plan", "question", "summary", "prompt", "message", "title")
_EVERYWHERE = {USER_SHELL: kinds.RUN, "powershell": kinds.RUN, "pwsh": kinds.RUN}


class Recorder:
    """Appends records to a transcript, at the `time` and `cwd` that the source last set."""

    def __init__(self, transcript: Transcript, tools: Tools, state: Json) -> None:
        self.transcript = transcript
        self.tools = tools
        self.waiting: dict[str, list[str]] = state.setdefault("waiting", {})  # the agent's call id: records' ids
        self.behind: dict[str, list[list[str]]] = state.setdefault("behind", {})  # this turn's calls with one id
        self.names: dict[str, str] = state.setdefault("names", {})  # a waiting call's record: its tool
        self.time = 0
        self.cwd = transcript.cwd

    def add(self, kind: str, id: str, text: str = "", **fields: Any) -> Record:
        record = Record(kind, id, self.time, self.cwd, text, **fields)
        self.transcript.records.append(record)
        return record

    def prompt(self, id: str, text: str) -> None:
        if text := typed_text(text):
            self.add(kinds.BRIEF if self.transcript.parent else kinds.USER, id, text)
            self.go_on()

    def go_on(self) -> None:
        """A prompt or a reply begins, so a call that still waits gives up its key to the next that has it."""
        self.behind.clear()

    def notice(self, id: str) -> None:
        """A message that nobody said. It keeps its id, so that a store which has it as speech is corrected."""
        self.add(kinds.CONTEXT, id, data={})

    def answer(self, id: str, tool: str, words: str) -> None:
        """What the user said to a call: an answer, or words with a refusal or an approval."""
        if words := words.strip():
            self.add(kinds.USER, f"{id}/answer", words, tool=tool or QUESTION)

    def reply(self, id: str, text: str) -> None:
        if text := text.strip():
            self.add(kinds.AGENT, id, text)

    def usage(
        self, id: str, model: str, tokens: Sequence[object], *, input_has_cache: bool = False, aside: str = ""
    ) -> None:
        """One reply's input, cache writes, cache reads and output; then, if known, the writes that last an hour.

        `aside` names what was counted, if it was not one reply and so says nothing of the context's size.
        """
        given, writes, reads, output, *hourly = map(count, tokens)
        if input_has_cache:
            given = max(0, given - writes - reads)
        if given or writes or reads or output:
            counts = [given, writes, reads, output, *filter(None, hourly)]
            self.add(kinds.USAGE, f"{id}/usage", tool=model, target=aside, data=counts)

    def window(self, state: Json, id: str, tokens: object) -> None:
        """The model's context window, whenever it changes."""
        if (window := count(tokens)) and window != state.get("window"):
            state["window"] = window
            self.add(kinds.CONTEXT, f"{id}/window/{window}", data={"window": window})

    def undo(self, first: str = "", *, after: str = "", prompts: int = 0) -> None:
        """Take back the records from `first` on, those that follow `after`, or the last prompts' turns."""
        if first or after or prompts:
            self.add(kinds.UNDO, "", target=first, detail=after, size=prompts)

    def compaction(self, id: str, summary: str = "", tokens_before: object = 0) -> None:
        self.add(kinds.COMPACTION, f"{id}/compaction", size=count(tokens_before))
        if summary := summary.strip():
            self.add(kinds.SUMMARY, f"{id}/summary", summary)

    def call(self, id: str, name: str, arguments: object, key: str = "") -> None:
        """A tool call. `key` is what its result will name it by; some models' keys repeat, so it is not the id."""
        given = mapping(arguments)
        kind = self.tools.get(name) or _EVERYWHERE.get(name.lower())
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
        ids = [id]
        if kind in (QUESTION, PLAN, CONCLUSION):
            self.reply(
                f"{id}/{kind}", "\n".join(string(each, *_SPOKEN) for each in [given, *parts(given.get("questions"))])
            )
            ids += [f"{id}/{PLAN}"] if kind == PLAN else []
        self.expect(key or id, ids, name)

    def function_calls(self, id: str, calls: object) -> None:
        """The `tool_calls` of one reply, as OpenAI's chat API spells them."""
        self.go_on()
        for n, call in enumerate(parts(calls)):
            function = mapping(call.get("function"))
            self.call(f"{id}/{n}", string(function, "name"), function.get("arguments"), string(call, "id"))

    def edits(self, id: str, name: str, changes: Sequence[patches.Change], key: str = "") -> None:
        """One call that edits any number of files."""
        ids = [f"{id}/{n}" if n else id for n in range(len(changes))]
        for each, (path, old, new) in zip(ids, changes, strict=True):
            self.add(kinds.EDIT, each, new, tool=name, target=self.absolute(path), detail=old)
        self.expect(key or id, ids, name)

    def expect(self, key: str, ids: list[str], name: str = "") -> None:
        """Calls that are open together under one key get their results in order."""
        if key in self.behind and self.waiting.get(key, ids) != ids:
            self.behind[key] = [*self.behind[key], ids][:MAX_WAITING]
        else:
            remember(self.waiting, key, ids, MAX_WAITING)
            remember(self.behind, key, [], MAX_WAITING)
        if name and ids:
            remember(self.names, ids[0], name, MAX_WAITING)

    def tool(self, key: str) -> str:
        """The tool of a waiting call."""
        return self.names.get(next(iter(self.waiting.get(key, ())), ""), "")

    def asked(self, key: str) -> bool:
        return self.tools.get(self.tool(key)) == QUESTION

    def result(self, key: str, output: str, outcome: int | None, size: int | None = None, words: str = "") -> None:
        """End a call. The size counts once, however many files it edited. `words` are the user's."""
        size = len(output) if size is None else size
        for n, id in enumerate(self._end(key, words)):
            if not id.endswith(f"/{PLAN}"):
                self.add(kinds.RESULT, id, detail=output, outcome=outcome, size=0 if n else size)

    def refuse(self, key: str, size: int = 0, words: str = "") -> None:
        """End a call or plan that the user or a policy did not allow."""
        for n, id in enumerate(self._end(key, words)):
            self.add(kinds.RESULT, id, size=0 if n else size, data={kinds.VOID: kinds.REFUSED})

    def void(self, id: str, why: str, outcome: int | None = None) -> None:
        """Say that one record did not happen. Nothing is stored if the record is not."""
        self.add(kinds.RESULT, id, outcome=outcome, data={kinds.VOID: why})

    def _end(self, key: str, words: str) -> list[str]:
        ids = self.waiting.pop(key, [])
        if following := self.behind.pop(key, None):
            self.waiting[key], self.behind[key] = following[0], following[1:]
        id = ids[0] if ids else f"{self.transcript.session}/{key}/{digest(words)}"
        self.answer(id, self.names.pop(id, ""), words)
        return ids

    def absolute(self, path: str) -> str:
        """A Windows path is spelled C:/x/y, on whichever system it is read."""
        path, cwd = os.path.expanduser(local_path(path)), local_path(self.cwd)
        if path and (is_windows_path(path) or (is_windows_path(cwd) and not path.startswith(("/", "~")))):
            path = ntpath.normpath(ntpath.join(cwd, path)).replace("\\", "/").removeprefix("//?/")
            return path[0].upper() + path[1:]
        return path and posixpath.normpath(posixpath.join(cwd, path))


def undoing(transcript: Transcript, first: str = "", *, after: str = "", prompts: int = 0) -> Transcript:
    """An UNDO that reaches to the end of what is stored, for an agent that deletes what it takes back.

    Records in a transcript that comes after it in the batch stand again.
    """
    out = Recorder(Transcript(transcript.session, parent=transcript.parent, cwd=transcript.cwd), {}, {})
    out.undo(first, after=after, prompts=prompts)
    return out.transcript


def last_deed(records: Sequence[Record]) -> str:
    """The id of the last speech or call."""
    return next((record.id for record in reversed(records) if record.kind in (*kinds.SPEECH, *kinds.CALLS)), "")


def distinct(seen: dict[str, int], id: str) -> str:
    """An id that some models repeat, numbered from its second use on."""
    seen[id] = seen.get(id, 0) + 1
    return id if seen[id] == 1 else f"{id}#{seen[id]}"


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
