"""Copilot CLI: one JSONL log of events for each session, its subagents' included."""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats.fields import integer, mapping, string
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import side_file
from deja.sources.recorder import EVERY_PROMPT, PLAN, QUESTION, USER_SHELL, Recorder, last_deed, mcp_name, undoing

SOURCE = Source(
    "copilot",
    "Copilot CLI",
    ["$COPILOT_HOME/session-state | ~/.copilot/session-state"],
    ["events.jsonl", "session-state/*.jsonl"],  # the first versions had no folder for each
    depth=1,
    version=2,
    resumes="copilot --resume={}",
    starts="copilot --interactive {}",
)
_EDITORS = ("edit", "create", "str_replace", "str_replace_editor", "apply_patch")
TOOLS = {"bash": kinds.RUN, "view": kinds.READ, **dict.fromkeys(_EDITORS, kinds.EDIT)}
TOOLS |= {"ask_user": QUESTION, "exit_plan_mode": PLAN}
_REFUSED = ("The user rejected this tool call", "Permission denied and could not", "Permission to run this tool")
_USAGE = ("inputTokens", "cacheWriteTokens", "cacheReadTokens", "outputTokens")


class CopilotParser(Parser):
    """Hooks' text is in `hook.end` events and in a prompt's `transformedContent`, and neither is read."""

    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        folder, name = os.path.split(path)
        session = os.path.basename(folder) if name == "events.jsonl" else name.removesuffix(".jsonl")
        self.transcript = Transcript(session, cwd=state.get("cwd", ""))
        self.recorders = {"": Recorder(self.transcript, TOOLS, state)}  # by subagent

    def found(self) -> list[Transcript]:
        workspace = side_file(os.path.join(os.path.dirname(self.path), "workspace.yaml")).decode(errors="replace")
        if title := re.search(r"^(?:name|summary): +([^|>\s].*)", workspace, re.MULTILINE):
            self.transcript.title = title[1].strip().strip("'\"")
            self.transcript.named = "\nuser_named: true" in workspace
        found = [out.transcript for agent, out in self.recorders.items() if out.transcript.records or not agent]
        return self.rewinds + found

    def feed(self, entry: Json) -> None:
        kind, id, data = entry["type"], f"{entry['id']}", mapping(entry.get("data"))
        out = self._recorder(string(entry, "agentId") or string(data, "parentToolCallId"))
        out.time, out.cwd = seconds(entry.get("timestamp")), self.state.get("cwd", "")
        known = len(self.transcript.records)
        self._event(out, kind, id, data)
        if deed := last_deed(self.transcript.records[known:]):
            self.state["deed"] = deed

    def _event(self, out: Recorder, kind: str, id: str, data: Json) -> None:
        if kind == "user.message" and (data.get("source") in (None, "user") or out.transcript.parent):
            out.prompt(id, string(data, "content"))
        elif kind == "assistant.message":
            out.reply(id, string(data, "content"))
        elif kind in ("tool.execution_start", "tool.user_requested"):
            self._call(out, id, data, by_user=kind == "tool.user_requested")
        elif kind == "tool.execution_complete":
            self._result(out, data)
        elif kind == "session.usage_record":
            usage = data["usage"]
            out.usage(id, string(usage, "model"), [usage.get(name) for name in _USAGE], input_has_cache=True)
            if not out.transcript.parent:
                out.window(self.state, id, usage.get("maxPromptTokens"))
        elif kind == "session.info" and data.get("infoType") == "rewind":  # the file was cut just before this
            deed = self.state.get("deed", "")
            self.rewinds.append(undoing(self.transcript, after=deed, prompts=0 if deed else EVERY_PROMPT))
        elif kind == "session.compaction_complete" and data.get("success"):
            out.compaction(id, string(data, "summaryContent"), data.get("preCompactionTokens"))
        elif kind in ("session.start", "session.resume", "session.context_changed"):
            context = mapping(data.get("context")) or data
            self.state["cwd"] = string(context, "cwd") or out.cwd
            self.transcript.cwd = self.transcript.cwd or self.state["cwd"]
            self.transcript.branch = string(context, "branch") or self.transcript.branch

    def _recorder(self, agent: str) -> Recorder:
        if agent not in self.recorders:
            parent = self.transcript.session
            transcript = Transcript(f"{agent}@{parent}", parent=parent, cwd=self.state.get("cwd", ""))
            self.recorders[agent] = Recorder(transcript, TOOLS, self.state)
        return self.recorders[agent]

    def _call(self, out: Recorder, id: str, data: Json, by_user: bool) -> None:
        name, key, arguments = string(data, "toolName"), _key(out, data), data.get("arguments")
        if server := string(data, "mcpServerName"):
            name = mcp_name(server, string(data, "mcpToolName") or name)
        if name == "task_complete":
            out.reply(id, string(mapping(arguments), "summary"))
        elif by_user:
            self.state["requested"] = key
            out.call(id, USER_SHELL if "command" in mapping(arguments) else name, arguments, key)
        elif self.state.pop("requested", None) != key:  # a call that the user asked for is announced twice
            out.call(id, name, arguments, key)

    def _result(self, out: Recorder, data: Json) -> None:
        """A command that failed, or is still running, has `success` too."""
        error = mapping(data.get("error"))
        raw = output = string(mapping(data.get("result")), "content") or string(error, "message")
        key = _key(out, data)
        outcome: int | None = 0 if data.get("success") else 1
        is_plan = TOOLS.get(out.tool(key)) == PLAN and raw.startswith("Plan not approved")
        if is_plan or error.get("code") in ("rejected", "denied") or (outcome and raw.startswith(_REFUSED)):
            out.refuse(
                key, len(raw), raw.partition("User feedback:")[2].partition("\n\nPlease update the plan based")[0]
            )
            return
        if out.asked(key) and raw.startswith(("User selected: ", "User responded:")):
            out.result(key, "", outcome, len(raw), raw.partition(":")[2])
            return
        before, _, last = raw.rstrip().rpartition("\n")
        if ended := re.fullmatch(r"<(?:shellId: \S+ completed|.{0,80}exited) with exit code (\d{1,3})>", last):
            output, outcome = before, int(ended[1])
        elif re.fullmatch(r"<command .{0,300}(?:still running|started in).*>", last):
            outcome = None
        code = integer(mapping(data.get("shellExecution")).get("exitCode"))
        out.result(key, output, outcome if code is None else code, len(raw))


def _key(out: Recorder, data: Json) -> str:
    """A subagent's model may use the id of the very call that started it."""
    return f"{out.transcript.session}/{string(data, 'toolCallId')}"


def read(path: str, cursor: Json) -> Batch:
    return read_lines(CopilotParser, path, cursor)
