"""Kimi Code: a JSONL log of events for each agent of a session. Every message says where it came from."""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats.fields import count, mapping, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import side_file
from deja.sources.recorder import PLAN, QUESTION, Recorder

SOURCE = Source(
    "kimi",
    "Kimi Code",
    ["$KIMI_CODE_HOME/sessions | ~/.kimi-code/sessions"],
    ["agents/*/wire.jsonl"],
    depth=4,
    folders=["sessions/*", "sessions/*/*", "agents", "agents/*"],
    resumes="kimi --session {}",
)
TOOLS = {"Bash": kinds.RUN, "Read": kinds.READ, "Edit": kinds.EDIT, "Write": kinds.EDIT}
TOOLS |= {"AskUserQuestion": QUESTION, "ExitPlanMode": PLAN}
_REFUSED = r'Tool "[^"]+" was (?:not run because|denied by)'
_USAGE = ("inputOther", "inputCacheCreation", "inputCacheRead", "output")


class KimiParser(Parser):
    """Only `context.` events are read: `turn.` and `agent.` events repeat them."""

    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        folder, agent = os.path.split(os.path.dirname(path))
        session = os.path.basename(os.path.dirname(folder))
        about = mapping(side_file(os.path.join(os.path.dirname(folder), "state.json")))
        self.transcript = Transcript(session, cwd=string(about, "cwd", "workDir"))
        if agent == "main":
            self.transcript.title, self.transcript.named = string(about, "title"), bool(about.get("isCustomTitle"))
        else:
            self.transcript.session, self.transcript.parent = f"{agent}@{session}", session
        self.out = Recorder(self.transcript, TOOLS, state)

    def feed(self, entry: Json) -> None:
        kind, id = entry["type"], f"{entry.get('agentId')}@{entry.get('time')}"
        self.out.time = seconds(entry.get("time"))
        if kind == "context.append_message":
            self._message(string(entry["message"], "id") or id, entry["message"])
        elif kind == "context.append_loop_event":
            self._event(entry["event"])
        elif kind == "llm.request":
            self.state["model"] = string(entry, "model")
        elif kind == "context.undo":
            self.out.undo(prompts=count(entry["count"]))
        elif kind == "context.apply_compaction":
            summary = string(entry, "summary", "contextSummary") or text_of(entry["summary"]["content"])
            self.out.compaction(id, summary, entry.get("tokensBefore"))

    def _message(self, id: str, message: Json) -> None:
        origin = mapping(message.get("origin"))
        if message["role"] != "user":
            return
        if origin.get("trigger") == "user-slash":  # the message is the skill's whole body
            self.out.prompt(id, f"/{string(origin, 'skillName', 'commandName')} {string(origin, 'skillArgs')}")
        elif origin.get("kind", "user") == "user" or origin.get("name") == "subagent":
            self.out.prompt(id, text_of(message["content"]))

    def _event(self, event: Json) -> None:
        kind, id, key = event["type"], string(event, "uuid"), string(event, "toolCallId")
        if kind == "step.begin":
            self.out.go_on()
        elif kind == "content.part" and event["part"]["type"] == "text":
            self.out.reply(id, string(event["part"], "text"))
        elif kind == "tool.call":
            self.out.call(id, string(event, "name"), event.get("args"), key)
        elif kind == "tool.result":
            self._result(key, text_of(event["result"].get("output")), bool(event["result"].get("isError")))
        elif kind == "step.end":
            self.out.usage(id, self.state.get("model", ""), [mapping(event.get("usage")).get(name) for name in _USAGE])

    def _result(self, key: str, text: str, failed: bool) -> None:
        before, _, last = text.rpartition("\n")
        if failed and re.match(_REFUSED, text):
            self.out.refuse(key, len(text), text.partition(" Reason: ")[2].partition(" Try a different approach")[0])
        elif failed and (ended := re.fullmatch(r"Command failed with exit code: (\d{1,3})\.", last)):
            self.out.result(key, before, int(ended[1]), len(text))
        else:
            answers = mapping(mapping(text).get("answers")).values() if self.out.asked(key) else ()
            is_running = text.startswith("task_id: ")
            self.out.result(key, text, None if is_running else int(failed), words=text_of(list(answers)))


def read(path: str, cursor: Json) -> Batch:
    return read_lines(KimiParser, path, cursor)
