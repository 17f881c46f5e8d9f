"""Claude Code: one JSONL file for each session, and one for each subagent in a folder beside it."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Sequence
from typing import Any

import orjson

from deja.records import kinds
from deja.records.record import Batch, Json, Record, seconds
from deja.sources.agents.claude.speech import ANSWERS, answers_in, reasons_in, speech_in
from deja.sources.agents.claude.thread import Branches, Queue, text_of
from deja.sources.agents.claude.usage import RECENT, Replies, digest, is_random
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.recorder import MAX_WAITING, remember
from deja.text.harness import wrapped

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\n?")
_INTERRUPTED = "[Request interrupted"
# How the client opens the result of a call that it did not make: for the user, a rule, a hook or a failed sibling.
_REFUSAL = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:The user doesn't want|The user rejected|The agent proposed a plan that was rej"
    r"|User rejected|Permission (?:to use|for this)|Claude requested permissions|(?:Hook )?PreToolUse:)"
    r"|<tool_use_error>(?:Cancelled|Sibling tool call)"
)
_NOT_A_PROMPT = re.compile(r'/[\w:-]+(?:\s|$)|\{"task_id"')  # in the queue: a command, or a task's notice
_TARGETS = ("pattern", "url", "query", "description", "skill", "file_path", "path")
_AFTER_RECAP = "(disable recaps in /config)"
_ATTACHES_QUEUED = [2, 1, 98]  # the first client seen to write `queued_command`


class ClaudeParser(Parser):
    """Takes an allow-list of record types: injected text and copies of prompts live in the others."""

    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        self.stem = os.path.basename(path).removesuffix(".jsonl")
        self.is_subagent = self.stem.startswith("agent-")
        self.transcript.session = state.get("session", self.stem)
        self.is_renamed = not _is_uuid(self.stem)  # a copy, whose records say which session it is
        self.records = self.transcript.records
        self.replies, self.branches, self.queue = Replies(state), Branches(state), Queue(path, state)
        self.usage: Record | None = None  # the last that was added
        self.calls: Json = state.setdefault("calls", {})  # recent calls' ids: the line that first had each
        self.waiting: Json = state.setdefault("waiting", {})  # by the provider's id: record, tool and turn of each

    def feed(self, entry: Json) -> None:
        kind = entry.get("type")
        if "parentUuid" in entry and entry.get("uuid") and not entry.get("isSidechain"):
            self.branches.follow(entry, kind == "user" and not _has_result(entry))
        if kind == "progress":  # a third of all lines
            return
        if kind in ("assistant", "user", "attachment"):
            self._note(entry)
        if kind == "assistant":
            self._assistant(entry)
        elif kind == "user":
            self._user(entry)
        elif kind == "attachment":
            self._attachment(entry)
        elif kind == "system" and entry.get("subtype") == "compact_boundary":
            self._note(entry)
            size = entry.get("compactMetadata", {}).get("preTokens", 0)
            self.records.append(Record(kinds.COMPACTION, *self._header(entry), size=size))
        elif kind == "system" and entry.get("subtype") == "away_summary":
            if recap := entry["content"].strip().removesuffix(_AFTER_RECAP):
                self._add(Record(kinds.AGENT, *self._header(entry), recap, tool="recap"))
        elif kind == "pr-link":
            self._pull_request(entry["prUrl"], seconds(entry.get("timestamp")))
        elif kind == "queue-operation":
            self.queue.feed(entry)
        elif kind == "custom-title":
            self.transcript.title, self.transcript.named = entry["customTitle"], True
        elif kind == "ai-title" and not self.transcript.named:
            self.transcript.title = entry["aiTitle"]
        elif kind == "worktree-state" and entry.get("worktreeSession"):
            self.transcript.checkout = entry["worktreeSession"]["originalCwd"]

    def _add(self, record: Record, typed: bool = False) -> None:
        """Add speech or a call. Only what the user `typed` at the prompt can follow a rewind."""
        self.records += (*self.branches.before(record, typed), record)

    def _pull_request(self, url: str, time: int) -> None:
        """The client repeats the link after every turn."""
        if digest(url) not in (seen := self.state.setdefault("pulls", {})):
            remember(seen, digest(url), 1, MAX_WAITING)
            id = f"{self.transcript.session}/pull/{digest(url)}"
            self.records.append(Record(kinds.AGENT, id, time, text=f"Pull request: {url}", tool="pr-link"))

    def _note(self, entry: Json) -> None:
        """Take what an entry says about its conversation."""
        transcript = self.transcript
        if self.is_subagent:
            transcript.parent = entry.get("sessionId") or transcript.parent
        elif self.is_renamed and "session" not in self.state and isinstance(entry.get("sessionId"), str):
            transcript.session = self.state["session"] = entry["sessionId"] or self.stem
        if (branch := entry.get("gitBranch")) and branch != "HEAD":
            transcript.branch = branch

    def _header(self, entry: Json) -> tuple[str, int, str]:
        """A record's id, time and directory."""
        uuid = entry.get("uuid") or f"{self.transcript.session}/{zlib.crc32(orjson.dumps(entry))}"
        return uuid, seconds(entry.get("timestamp")), entry.get("cwd") or ""

    def _assistant(self, entry: Json) -> None:
        uuid, time, cwd = self._header(entry)
        message = entry["message"]
        if entry.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        if self.queue.is_busy and not entry.get("isSidechain"):
            self._absorbed(entry.get("version") or "", cwd)
        usage = []
        if message.get("usage"):
            # Older clients wrote subagents into the parent's file.
            target = "subagent" if entry.get("isSidechain") and not self.is_subagent else ""
            usage = self.replies.usage(entry, uuid, time, cwd, target)
        for n, block in enumerate(_blocks(message["content"])):
            kind = block.get("type")
            if kind == "text" and block["text"].strip():
                self._add(Record(kinds.AGENT, f"{uuid}/{n}", time, cwd, block["text"]))
            elif kind == "tool_use":
                self._call(block, self._expect(block, f"{uuid}/{n}", time, cwd))
        for record in usage:
            if self.usage and record.id == self.usage.id:  # spares the ingester a record for each line
                self.usage.time, self.usage.tool, self.usage.data = record.time, record.tool, record.data
            else:
                self.usage = record
                self.records.append(record)

    def _absorbed(self, version: str, cwd: str) -> None:
        is_old = [*map(int, re.findall(r"\d+", version))] < _ATTACHES_QUEUED
        for key, stamp, text in self.queue.absorbed(is_old):
            if not _NOT_A_PROMPT.match(text) and (speech := speech_in(text)):
                self._add(Record(kinds.USER, f"queued/{stamp}/{key}", seconds(stamp), cwd, speech))

    def _expect(self, block: Json, place: str, time: int, cwd: str) -> Record:
        """A call's record, named by the provider's id or, where that cannot be trusted, by its `place` in the file."""
        given, call = block["id"], Record(kinds.TOOL, place, time, cwd)
        if is_random(given):
            key, here = digest(given), digest(place)
            remember(self.calls, key, self.calls.pop(key, here), RECENT)
            call.id = given if self.calls[key] == here else place
        else:
            call.former = given
        turn = self.replies.counts[0]  # the calls of earlier turns will get no result
        others = [each for each in self.waiting.get(given, ()) if each[0] != call.id and each[2] == turn]
        remember(self.waiting, given, [*others[-RECENT:], [call.id, block["name"], turn]], MAX_WAITING)
        return call

    def _call(self, block: Json, call: Record) -> None:
        name, given = block["name"], block.get("input") or {}
        call.tool = name
        if name in ("Bash", "PowerShell") and "command" in given:
            call.kind, call.text, call.target = kinds.RUN, given["command"], given.get("description") or ""
        elif name in ("Edit", "MultiEdit", "Write", "NotebookEdit"):
            call.kind, call.target = kinds.EDIT, given.get("file_path") or given.get("notebook_path") or ""
            edits = given.get("edits") or [given]
            call.detail = "\n".join([edit.get("old_string") or "" for edit in edits])
            call.text = "\n".join([_first(edit, ("new_string", "content", "new_source")) for edit in edits])
        elif name == "Read":
            call.kind, call.target = kinds.READ, given.get("file_path") or ""
            call.data = {"partial": True} if given.get("offset") or given.get("limit") else None
        else:
            call.target = _first(given, _TARGETS)
            if name == "Grep" and any(given.get(narrowing) for narrowing in ("glob", "type", "head_limit", "path")):
                call.data = {"partial": True}
            elif name == "AskUserQuestion" and isinstance(questions := given.get("questions"), list):
                call.target = "\n".join(_first(each, ("question",)) for each in questions if isinstance(each, dict))
            elif name == "ExitPlanMode" and given.get("plan"):
                former = call.former and f"{call.former}/plan"
                self._add(Record(kinds.AGENT, f"{call.id}/plan", call.time, call.cwd, given["plan"], former=former))
        self._add(call)

    def _user(self, entry: Json) -> None:
        said = []
        for block in _blocks(entry["message"]["content"]):
            if block.get("type") == "tool_result":
                self._result(entry, block)
            elif block.get("type") == "text":
                said.append(block["text"])
        if not said:
            return
        origin, text = _origin(entry), "\n".join(said)
        if origin != "channel" and (entry.get("isMeta") or entry.get("promptSource") == "system"):
            return
        uuid, time, cwd = self._header(entry)
        if entry.get("isCompactSummary"):
            self._add(Record(kinds.SUMMARY, uuid, time, cwd, text))
        elif text.startswith("<bash-input>"):
            self.state["shell"] = uuid
            self._add(Record(kinds.RUN, uuid, time, cwd, wrapped(text, "bash-input"), tool="!"), typed=True)
        elif text.startswith("<bash-stdout>") and "shell" in self.state:
            output = wrapped(text, "bash-stdout") + "\n" + wrapped(text, "bash-stderr")
            self.records.append(Record(kinds.RESULT, self.state.pop("shell"), detail=output, size=len(output)))
        elif (speech := speech_in(text, origin)) and entry.get("isSidechain"):
            if self.is_subagent:
                self.replies.note_prompt()
            self._add(Record(kinds.BRIEF, uuid, time, cwd, speech))
        elif speech:
            if at_prompt := not _has_result(entry):
                self.replies.note_prompt()
                self.queue.note_written(text, as_prompt=True)
            self._say(Record(kinds.USER, uuid, time, cwd, speech), origin, typed=at_prompt and origin != "channel")

    def _say(self, record: Record, origin: str, typed: bool = False) -> None:
        if origin in ("", "human", "channel"):
            self._add(record, typed)
        else:  # a machine's, whatever it looks like. This replaces the record where it was stored as the user's.
            self.records.append(Record(kinds.CONTEXT, record.id, record.time, record.cwd, data={}))

    def _result(self, entry: Json, block: Json) -> None:
        given, output = block["tool_use_id"], text_of(block.get("content"))
        (id, tool, _), *others = self.waiting.pop(given, None) or [(given, "", None)]
        if others:
            self.waiting[given] = others
        self.replies.note_result()
        result = Record(kinds.RESULT, id, detail=output, outcome=0, size=len(output))
        structured = entry.get("toolUseResult")
        structured = structured if isinstance(structured, dict) else {}
        answers: list[tuple[str, str]] = []
        if not block.get("is_error"):
            if output.startswith("Command running in background"):
                result.outcome = None
            elif tool == "AskUserQuestion" or (not tool and output.startswith(ANSWERS)):
                answers = answers_in(structured, output)
        elif code := _EXIT_CODE.match(output):
            result.outcome, result.detail = int(code[1]), output[code.end() :]
        elif output.startswith(_INTERRUPTED):
            result.outcome, result.detail = None, ""
        elif entry.get("toolDenialKind") or _REFUSAL.match(output):
            result.outcome, result.detail, result.data = None, "", {kinds.VOID: kinds.REFUSED}
            answers = reasons_in(output)
        else:
            result.outcome = 1
        if structured.get("type") == "update" and (before := _first(structured, ("originalFile",))):  # a Write
            result.text, result.detail = before, _first(structured, ("content",))
            result.target, result.time = _first(structured, ("filePath",)), seconds(entry.get("timestamp"))
        self.records.append(result)
        if tool == "ExitPlanMode" and block.get("is_error"):
            self.records.append(Record(kinds.RESULT, f"{id}/plan", data={kinds.VOID: kinds.REFUSED}))
        elif tool == "ExitPlanMode" and (plan := structured.get("plan")):  # as approved, with the user's edits
            former = "" if is_random(given) else f"{given}/plan"
            self.records.append(Record(kinds.AGENT, f"{id}/plan", *self._header(entry)[1:], plan, former=former))
        if answers:
            text = "\n".join(f"{asked} {answer}".strip() for asked, answer in answers)
            record = Record(kinds.USER, f"{id}/answer", *self._header(entry)[1:], text, tool or "AskUserQuestion")
            record.detail = "\n".join(asked for asked, _ in answers if asked)
            record.former = "" if is_random(given) or result.data else f"{given}/answer"
            self._add(record)

    def _attachment(self, entry: Json) -> None:
        attachment = entry["attachment"]
        kind = attachment.get("type")
        if kind == "queued_command":
            text, origin = text_of(attachment["prompt"]), _origin(attachment)
            self.queue.note_written(text, as_prompt=False)
            if attachment.get("commandMode", "prompt") == "prompt" and (speech := speech_in(text, origin)):
                if entry.get("isSidechain") and origin == "coordinator":
                    self._add(Record(kinds.BRIEF, *self._header(entry), speech))
                else:
                    origin = origin or ("harness" if attachment.get("isMeta") else "")
                    self._say(Record(kinds.USER, *self._header(entry), speech), origin)
        elif kind in ("deferred_tools_delta", "mcp_instructions_delta"):
            names = attachment.get("addedNames") or []
            if kind == "deferred_tools_delta":
                names = [name.split("__")[1] for name in names if name.startswith("mcp__")]
            if servers := sorted({re.sub(r"[^\w-]", "_", name) for name in names}):
                self.records.append(Record(kinds.CONTEXT, *self._header(entry), data={"servers": servers}))


def _is_uuid(name: str) -> bool:
    return len(name) == 36 and name.count("-") == 4


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _has_result(entry: Json) -> bool:
    content = entry["message"]["content"]
    return isinstance(content, list) and any(block.get("type") == "tool_result" for block in content)


def _origin(message: Json) -> str:
    """Who sent a message, where the client says so."""
    origin = message.get("origin") or ""
    return str(origin.get("kind") or "" if isinstance(origin, dict) else origin)


def _first(given: Json, names: Sequence[str]) -> str:
    for name in names:
        if isinstance(value := given.get(name), str):
            return value
    return ""


def read(path: str, cursor: Json) -> Batch:
    return read_lines(ClaudeParser, path, cursor)
