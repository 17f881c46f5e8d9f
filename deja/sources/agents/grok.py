"""Grok Build: a JSONL log of Agent Client Protocol updates for each session, beside a summary."""

from __future__ import annotations

import os

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats.fields import count, integer, mapping, parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import side_file
from deja.sources.recorder import PLAN, QUESTION, Recorder, tool_name

SOURCE = Source(
    "grok",
    "Grok Build",
    ["$GROK_HOME/sessions | ~/.grok/sessions"],
    ["updates.jsonl"],
    depth=2,
    resumes="grok --resume {}",
    starts="grok {}",
)
TOOLS = {"run_terminal_command": kinds.RUN, "read_file": kinds.READ, "search_replace": kinds.EDIT, "write": kinds.EDIT}
TOOLS |= {"ask_user_question": QUESTION, "exit_plan_mode": PLAN}
_REFUSED = ("User cancelled the execution", "User rejected the execution")
_USAGE = ("inputTokens", "cacheCreationTokens", "cachedReadTokens", "outputTokens")


class GrokParser(Parser):
    """A message's chunks are joined before they are written."""

    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        about = mapping(side_file(os.path.join(os.path.dirname(path), "summary.json")))
        is_subagent = string(about, "session_kind").startswith("subagent")
        self.transcript = Transcript(
            os.path.basename(os.path.dirname(path)),
            parent=string(about, "parent_session_id") if is_subagent else "",
            cwd=string(mapping(about.get("info")), "cwd"),
            title=string(about, "generated_title", "session_summary"),
            branch=string(about, "head_branch"),
        )
        self.out = Recorder(self.transcript, TOOLS, state)

    def feed(self, entry: Json) -> None:
        update, prompts = entry["params"]["update"], self.state.setdefault("prompts", [])  # each one's index
        kind, key, about = update["sessionUpdate"], string(update, "toolCallId"), mapping(update.get("_meta"))
        id = string(mapping(entry["params"].get("_meta")), "eventId") or f"{kind}@{entry.get('timestamp')}{key}"
        self.out.time = seconds(entry.get("timestamp"))
        if kind == "user_message_chunk" and not about.get("hideFromScrollback"):
            known = len(self.transcript.records)
            self.out.prompt(id, text_of(update["content"]))
            prompts += [count(about.get("promptIndex"))] * (len(self.transcript.records) - known)
        elif kind == "agent_message_chunk":
            self.out.reply(id, text_of(update["content"]))
        elif kind == "tool_call":
            name, given = string(mapping(about.get("x.ai/tool")), "name") or string(update, "title"), update["rawInput"]
            self.out.call(id, tool_name(string(given, "tool_name")) if name == "use_tool" else name, given, key)
        elif kind == "tool_call_update" and update.get("status") in ("completed", "failed"):
            self._result(key, update)
        elif kind == "turn_completed":  # which counts all the turn's replies together
            for model, used in mapping(mapping(update.get("usage")).get("modelUsage")).items():
                self.out.usage(
                    f"{id}/{model}", model, [used.get(n) for n in _USAGE], input_has_cache=True, aside="turn"
                )
        elif kind == "compaction_checkpoint":
            self.out.compaction(id)
        elif kind == "rewind_marker":
            self.state["prompts"] = [index for index in prompts if index < update["target_prompt_index"]]
            self.out.undo(prompts=len(prompts) - len(self.state["prompts"]))

    def _result(self, key: str, update: Json) -> None:
        text = text_of([part.get("content") for part in parts(update.get("content"))])
        raw, failed = mapping(update.get("rawOutput")), update["status"] == "failed"
        if failed and text.startswith(_REFUSED):
            self.out.refuse(key, len(text))
        elif TOOLS.get(self.out.tool(key)) == kinds.RUN and not failed:  # a command that failed is completed too
            self.out.result(key, text, integer(raw.get("exit_code")))
        else:
            self.out.result(
                key, text, int(failed or (raw.get("type") == "SearchReplace" and "EditsApplied" not in raw))
            )


def read(path: str, cursor: Json) -> Batch:
    return read_lines(GrokParser, path, cursor)
