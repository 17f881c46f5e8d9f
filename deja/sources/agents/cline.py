"""Cline: one rewritten JSON document for each session, beside a manifest; and the older extension's task folders."""

from __future__ import annotations

import os
import re
from itertools import takewhile

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import cline_tasks, jsonl
from deja.sources.formats.documents import changed_part, feed_all, load_document
from deja.sources.formats.fields import mapping, parts, string, text_of
from deja.sources.formats.locations import side_file
from deja.sources.recorder import CONCLUSION, MAX_WAITING, QUESTION, Recorder, distinct
from deja.text.harness import wrapped

_MESSAGES = ".messages.json"
SOURCE = Source(
    "cline",
    "Cline",
    [
        "$CLINE_SESSION_DATA_DIR | $CLINE_DATA_DIR/sessions | $CLINE_DIR/data/sessions | ~/.cline/data/sessions",
        "$CLINE_DATA_DIR/tasks | $CLINE_DIR/data/tasks | ~/.cline/data/tasks",
        "{editor}/globalStorage/saoudrizwan.claude-dev/tasks",
    ],
    [f"*{_MESSAGES}", cline_tasks.HISTORY],
    depth=1,
    version=2,
    resumes="cline --id {}",
    resumable=r"\D",  # a task is reopened in the editor
)
TOOLS = {"run_commands": kinds.RUN, "read_files": kinds.READ, "editor": kinds.EDIT, "apply_patch": kinds.EDIT}
TOOLS |= {"ask_question": QUESTION, "ask_followup_question": QUESTION, "submit_and_exit": CONCLUSION}
_REFUSED = (
    r"The user denied|User denied|This tool call was rejected|Tool execution was cancelled"
    r"|Tool \S+ (?:was not approved|was denied|was blocked|is disabled|requires approval)"
)
_AFTER_REFUSAL = "NOT a tool or system failure. Clarify with user before proceeding."
_TYPED = r"<(user_input|user_command)\b[^>]{0,200}>"
_USAGE = ("inputTokens", "cacheWriteTokens", "cacheReadTokens", "outputTokens")
# Tools that do several things in one call: the arguments that may list them, and the field that a bare item fills.
_LISTING = {"run_commands": (("commands",), "command"), "read_files": (("files", "file_paths", "paths"), "path")}


class _Session:
    def __init__(self, transcript: Transcript, started: int) -> None:
        self.out = Recorder(transcript, TOOLS, {})
        self.out.time = started
        self.seen: dict[str, int] = {}

    def feed(self, numbered: tuple[int, Json]) -> None:
        index, message = numbered
        id = distinct(self.seen, string(message, "id") or f"{self.out.transcript.session}/{index}")
        self.out.time = seconds(message.get("ts")) or self.out.time
        content, metadata = parts(message["content"]), mapping(message.get("metadata"))
        if metadata.get("kind") == "compaction_summary":
            self.out.compaction(id, string(metadata, "summary") or text_of(content), metadata.get("tokensBefore"))
        elif message["role"] == "user":
            text = text_of(content)
            if metadata.get("userRunSpan") == 0 and text and not re.search(_TYPED, text):  # the client's reminder
                self.out.notice(id)
            elif not metadata.get("displayRole"):
                self.out.prompt(id, _typed(text))
            for part in content:
                if part.get("type") == "tool_result":
                    self._results(part)
        elif message["role"] == "assistant":
            self.out.go_on()
            for n, part in enumerate(content):
                if part.get("type") == "tool_use":
                    self._calls(f"{id}/{n}", part)
                elif part.get("type") == "text":
                    self.out.reply(f"{id}/{n}", string(part, "text"))
            tokens = [mapping(message.get("metrics")).get(name) for name in _USAGE]
            self.out.usage(id, string(mapping(message.get("modelInfo")), "id"), tokens, input_has_cache=True)

    def _calls(self, id: str, use: Json) -> None:
        name, given = string(use, "name"), use.get("input")
        items = [given]
        if name in _LISTING:
            lists, field = _LISTING[name]
            listed = next(filter(None, map(mapping(given).get, lists)), given)
            items = [{field: item} if isinstance(item, str) else item for item in _as_list(listed)]
        for n, item in enumerate(items):
            if isinstance(item, dict) and isinstance(item.get("args"), list) and name == "run_commands":
                item = {"command": " ".join(map(str, [item["command"], *item["args"]]))}
            self.out.call(f"{id}/{n}", name, item, key=f"{use['id']}/{n}")

    def _results(self, block: Json) -> None:
        """The built-in tools answer with `{query, result, error, success}` for each thing that they did."""
        content = block.get("content")
        if isinstance(content, str) and content.startswith(('[{"query"', '{"query"')) and content.endswith(("]", "}")):
            content = jsonl.loads(content)
        results = [result for result in parts(content) if "success" in result]
        for n, result in enumerate(results):
            error = string(result, "error")
            code = re.search(r"Command exited with code (\d{1,3})", error)
            output = text_of(result.get("result")) or error.removeprefix("Command failed: ")
            self.out.result(
                f"{block['tool_use_id']}/{n}", output, 0 if result["success"] else int(code[1]) if code else 1
            )
        if not results:
            self._whole_result(f"{block['tool_use_id']}", text_of(content), bool(block.get("is_error")), content)

    def _whole_result(self, key: str, text: str, failed: bool, content: object) -> None:
        """An answer, another tool's output, or the reason why none of a call's items ran."""
        error = string(mapping(content), "error") or (text if failed else "")
        if not (error.endswith(_AFTER_REFUSAL) or re.match(_REFUSED, error)):
            words = text if self.out.asked(f"{key}/0") and not error else ""
            self.out.result(f"{key}/0", text, int(failed), words=words)
            return
        items = list(takewhile(self.out.waiting.__contains__, (f"{key}/{n}" for n in range(MAX_WAITING))))
        for n, item in enumerate(items):
            self.out.refuse(item, 0 if n else len(text), "" if n else wrapped(error, "feedback"))


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _typed(text: str) -> str:
    """The client wraps what was typed, and appends notices and hooks' text."""
    if opening := re.search(_TYPED, text):
        text = text[opening.end() :].rpartition(f"</{opening[1]}>")[0]
        return text.rpartition("</mode_notice>")[2]
    return text.partition("<hook_context")[0]


def read(path: str, cursor: Json) -> Batch:
    if not path.endswith(_MESSAGES):
        return cline_tasks.read_task(path, cursor)
    loaded = load_document(path)
    document = loaded if isinstance(loaded, dict) else {"messages": loaded}
    # A subagent's document is in the folder of the session that started it.
    lead, name = os.path.basename(os.path.dirname(path)), os.path.basename(path).removesuffix(_MESSAGES)
    manifest = mapping(side_file(os.path.join(os.path.dirname(path), f"{lead}.json")))
    transcript = Transcript(lead, cwd=string(manifest, "cwd", "workspace_root"))
    if name == lead:
        transcript.title = string(mapping(manifest.get("metadata")), "title")
    else:
        transcript.session, transcript.parent = f"{name}@{lead}", lead
    session = _Session(transcript, seconds(manifest.get("started_at")))
    skipped = feed_all(session.feed, enumerate(parts(document.get("messages"))))
    return changed_part(transcript, path, cursor, skipped, restores=True)
