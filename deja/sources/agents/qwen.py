"""Qwen Code: one JSONL file for each session and for each subagent."""

from __future__ import annotations

import os

from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import gemini_tools
from deja.sources.formats.fields import integer, mapping, parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.recorder import Recorder
from deja.sources.rewinds import Tree
from deja.text.harness import typed_text

SOURCE = Source(
    "qwen",
    "Qwen Code",
    ["$QWEN_RUNTIME_DIR/projects | $QWEN_HOME/projects | ~/.qwen/projects"],
    ["chats/*.jsonl", "chats/*/*.jsonl", "subagents/*.jsonl", "subagents/*/*.jsonl"],
    depth=3,
    folders=["projects/*", "chats", "chats/*", "subagents", "subagents/*"],
    skips=["*.*.jsonl"],
    version=2,
    resumes="qwen --resume {}",
    starts="qwen --prompt-interactive {}",
)
_AFTER_SUMMARY = "Resume the prior task using the summary above."


class QwenParser(Parser):
    def __init__(self, path: str, state: Json, branches: bool = True) -> None:
        super().__init__(path, state)
        self.transcript = Transcript(os.path.basename(path).removesuffix(".jsonl"))
        self.out = Recorder(self.transcript, gemini_tools.TOOLS, state)
        self.tree = Tree(lambda: QwenParser(path, {}, branches=False), "uuid", "parentUuid") if branches else None

    def feed(self, entry: Json) -> None:
        kind, id, transcript = entry["type"], f"{entry['uuid']}", self.transcript
        self.out.time, self.out.cwd = seconds(entry.get("timestamp")), string(entry, "cwd")
        transcript.cwd = transcript.cwd or self.out.cwd
        transcript.branch = string(entry, "gitBranch") or transcript.branch
        if transcript.session.startswith("agent-"):
            transcript.parent = string(entry, "sessionId")
        if kind == "user":
            self._user(id, entry)
        elif kind == "assistant":
            self._assistant(id, entry)
        elif kind == "tool_result":
            self._results(entry)
        elif kind == "system" and entry.get("subtype") == "rewind" and self.tree:
            self.tree.go_back(self.out, entry)
        elif kind == "system":
            self._system(id, entry.get("subtype"), mapping(entry.get("systemPayload")))

    def _user(self, id: str, entry: Json) -> None:
        is_typed = entry.get("subtype") in (None, "mid_turn_user_message")  # all that older versions tell
        if entry.get("provenance", "real_user" if is_typed else "") != "real_user" and not self.transcript.parent:
            return
        # The parts after the prompt are attached files and hooks' text, which older versions do not mark.
        texts = (typed_text(string(part, "text")) for part in parts(entry["message"]["parts"]))
        first = next(filter(None, texts), "")
        shown = string(mapping(entry.get("systemPayload")), "displayText")
        self.out.prompt(id, shown or ("" if first.startswith("<qwen:") else first))

    def _assistant(self, id: str, entry: Json) -> None:
        content = parts(mapping(entry.get("message")).get("parts"))
        self.out.go_on()
        self.out.reply(id, text_of(content))
        for n, part in enumerate(content):
            if call := part.get("functionCall"):
                self.out.call(f"{id}/{n}", string(call, "name"), call.get("args"), key=string(call, "id", "name"))
        tokens = mapping(entry.get("usageMetadata")).get
        used = (tokens("promptTokenCount"), 0, tokens("cachedContentTokenCount"), tokens("candidatesTokenCount"))
        self.out.usage(id, string(entry, "model"), used, input_has_cache=True)
        self.out.window(self.state, id, entry.get("contextWindowSize"))

    def _results(self, entry: Json) -> None:
        result = mapping(entry.get("toolCallResult"))
        shown = result.get("resultDisplay")
        code = integer(shown.get("exitCode")) if isinstance(shown, dict) else None
        for part in parts(entry["message"]["parts"]):
            if answer := part.get("functionResponse"):
                key, response = string(answer, "id", "name"), gemini_tools.response_of(part)
                if result.get("errorType") == "execution_denied":
                    self.out.refuse(key, len(string(response, "error")))
                elif code is not None and isinstance(shown, dict):
                    self.out.result(key, string(shown, "output"), code, len(string(response, "output", "error")))
                else:
                    status = string(result, "status") or ("error" if "error" in response else "success")
                    gemini_tools.finish(self.out, key, string(answer, "name"), status, response)

    def _system(self, id: str, subtype: object, payload: Json) -> None:
        if subtype == "chat_compression":
            summary = text_of(next(iter(parts(payload.get("compressedHistory"))), {}).get("parts"))
            tokens = mapping(payload.get("info")).get("originalTokenCount")
            self.out.compaction(id, summary.partition(_AFTER_SUMMARY)[0], tokens)
        elif subtype == "custom_title":
            self.transcript.title = string(payload, "customTitle")
            self.transcript.named = payload.get("titleSource") != "auto"


def read(path: str, cursor: Json) -> Batch:
    return read_lines(QwenParser, path, cursor)
