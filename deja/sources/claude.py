"""Claude Code: one JSONL file for each session, and one for each subagent in a folder beside it."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from deja import kinds
from deja.sources.base import folder_from
from deja.sources.lines import LineSource, Parser
from deja.sources.records import Json, Record, seconds
from deja.text.harness import typed_text, wrapped

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\n?")
_CANCELLED = ("<tool_use_error>Cancelled", "<tool_use_error>Sibling tool call")
_NEVER_RAN = ("The user doesn't want", "[Request interrupted", "Permission ", *_CANCELLED)
_TARGETS = ("pattern", "url", "query", "description", "skill", "file_path", "path")
_ANSWERS = ("User has answered your questions:", "Your questions have been answered:")
_AFTER_PLAN = "\nIf you need specific details from before exiting plan mode"  # the client's postscript to a plan
# Commands of the client itself, whose arguments are not addressed to the agent.
_BUILT_IN = frozenset("/add-dir /clear /compact /config /copy /effort /exit /login /model /rename /resume".split())


class ClaudeParser(Parser):
    """Takes an allow-list of record types: injected text and copies of prompts live in the others."""

    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        self.stem = os.path.basename(path).removesuffix(".jsonl")
        self.is_subagent = self.stem.startswith("agent-")
        self.transcript.session = state.get("session", self.stem)
        self.is_renamed = not _is_uuid(self.stem)  # a copy, whose records say which session it is
        self.add = self.transcript.records.append
        self.usage = Record(kinds.USAGE, "")  # of the last reply

    def feed(self, entry: Json) -> None:
        kind = entry.get("type")
        if kind == "assistant":
            self._note(entry)
            self._assistant(entry)
        elif kind == "user":
            self._note(entry)
            self._user(entry)
        elif kind == "attachment":
            self._note(entry)
            self._attachment(entry["attachment"], *self._header(entry))
        elif kind == "system" and entry.get("subtype") == "compact_boundary":
            self._note(entry)
            size = entry.get("compactMetadata", {}).get("preTokens", 0)
            self.add(Record(kinds.COMPACTION, *self._header(entry), size=size))
        elif kind == "custom-title":
            self.transcript.title, self.transcript.named = entry["customTitle"], True
        elif kind == "ai-title" and not self.transcript.named:
            self.transcript.title = entry["aiTitle"]
        elif kind == "worktree-state" and entry.get("worktreeSession"):
            self.transcript.checkout = entry["worktreeSession"]["originalCwd"]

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
        for n, block in enumerate(_blocks(message["content"])):
            kind = block.get("type")
            if kind == "text":
                self.add(Record(kinds.AGENT, f"{uuid}/{n}", time, cwd, block["text"]))
            elif kind == "tool_use":
                self._call(block, time, cwd)
        if usage := message.get("usage"):
            tokens = _tokens(usage)
            reply = f"usage/{message.get('id') or uuid}"
            if reply != self.usage.id:  # each of a reply's lines gives it, and the last one counts
                self.usage = Record(kinds.USAGE, reply)
                self.add(self.usage)
            record = self.usage
            record.time, record.cwd, record.tool, record.data = time, cwd, message.get("model") or "", tokens
            if entry.get("isSidechain") and not self.is_subagent:
                record.target = "subagent"  # older clients wrote subagents into the parent's file

    def _call(self, block: Json, time: int, cwd: str) -> None:
        name, given = block["name"], block.get("input") or {}
        call = Record(kinds.TOOL, block["id"], time, cwd)
        call.tool = name
        if name == "Bash" and "command" in given:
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
            elif name == "ExitPlanMode" and given.get("plan"):
                self.add(Record(kinds.AGENT, f"{call.id}/plan", time, cwd, given["plan"]))
        self.add(call)

    def _user(self, entry: Json) -> None:
        said = []
        for block in _blocks(entry["message"]["content"]):
            if block.get("type") == "tool_result":
                self._result(entry, block)
            elif block.get("type") == "text":
                said.append(block["text"])
        if not said or entry.get("isMeta") or entry.get("promptSource") == "system":
            return
        uuid, time, cwd = self._header(entry)
        text = "\n".join(said)
        if entry.get("isCompactSummary"):
            self.add(Record(kinds.SUMMARY, uuid, time, cwd, text))
        elif text.startswith("<bash-input>"):
            self.state["shell"] = uuid
            self.add(Record(kinds.RUN, uuid, time, cwd, wrapped(text, "bash-input"), tool="!"))
        elif text.startswith("<bash-stdout>") and "shell" in self.state:
            output = wrapped(text, "bash-stdout") + "\n" + wrapped(text, "bash-stderr")
            self.add(Record(kinds.RESULT, self.state.pop("shell"), detail=output, size=len(output)))
        elif speech := _speech(text):
            self.add(Record(kinds.BRIEF if entry.get("isSidechain") else kinds.USER, uuid, time, cwd, speech))

    def _result(self, entry: Json, block: Json) -> None:
        output = _text(block.get("content"))
        size = len(output)
        outcome: int | None = 0
        if block.get("is_error"):
            code = _EXIT_CODE.match(output)
            outcome, output = (int(code[1]), output[code.end() :]) if code else (1, output)
            if entry.get("toolDenialKind") or (not code and output.startswith(_NEVER_RAN)):
                outcome, output = None, ""
        elif output.startswith("Command running in background"):
            outcome = None
        result = Record(kinds.RESULT, block["tool_use_id"])
        result.detail, result.outcome, result.size = output, outcome, size
        self.add(result)
        if output.startswith(_ANSWERS) and isinstance(structured := entry.get("toolUseResult"), dict):
            answers = "\n".join(f"{asked} {answer}" for asked, answer in structured.get("answers", {}).items())
            self.add(Record(kinds.USER, f"{block['tool_use_id']}/answer", *self._header(entry)[1:], answers))

    def _attachment(self, attachment: Json, uuid: str, time: int, cwd: str) -> None:
        kind = attachment.get("type")
        if kind == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            if speech := _speech(_text(attachment["prompt"])):
                self.add(Record(kinds.USER, uuid, time, cwd, speech))
        elif kind in ("deferred_tools_delta", "mcp_instructions_delta"):
            names = attachment.get("addedNames") or []
            if kind == "deferred_tools_delta":
                names = [name.split("__")[1] for name in names if name.startswith("mcp__")]
            if servers := sorted({re.sub(r"[^\w-]", "_", name) for name in names}):
                self.add(Record(kinds.CONTEXT, uuid, time, cwd, data={"servers": servers}))


def _is_uuid(name: str) -> bool:
    return len(name) == 36 and name.count("-") == 4


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or [] if block.get("type") == "text")


def _first(given: Json, names: Sequence[str]) -> str:
    for name in names:
        if isinstance(value := given.get(name), str):
            return value
    return ""


def _tokens(usage: Json) -> list[int]:
    return [
        int(usage.get("input_tokens") or 0),
        int(usage.get("cache_creation_input_tokens") or 0),
        int(usage.get("cache_read_input_tokens") or 0),
        int(usage.get("output_tokens") or 0),
    ]


def _speech(text: str) -> str:
    """What a person typed in a user-role message, if anything."""
    if text.startswith(("<command-name>", "<command-message>")) and (command := wrapped(text, "command-name")):
        arguments = wrapped(text, "command-args").strip()
        return f"{command} {arguments}" if arguments and command not in _BUILT_IN else ""
    if text.startswith(("[Request interrupted by user", "Caveat: The messages below were generated")):
        return ""
    return typed_text(text.partition(_AFTER_PLAN)[0])


class Claude(LineSource):
    name = "claude"
    label = "Claude Code"
    depth = 5
    parser = ClaudeParser

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        return [os.path.join(folder_from(env, "CLAUDE_CONFIG_DIR", ".claude"), "projects")]

    def wants(self, path: str) -> bool:
        return path.endswith(".jsonl")

    def enters(self, folder: str) -> bool:
        return not folder.endswith(("/tool-results", "/model-calls", "/memory"))

    def resume(self, session: str) -> list[str]:
        return ["claude", "--resume", session]


SOURCE = Claude()
