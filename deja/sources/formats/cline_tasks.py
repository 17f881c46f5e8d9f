"""The task folders of Cline's editor extension and of its fork, Roo Code.

`api_conversation_history.json` is what the model saw, rewritten whole. Tool calls in it are either native blocks or
XML in the reply's text. `ui_messages.json` beside it has each request's time and tokens.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.formats import jsonl
from deja.sources.formats.documents import MAX_DOCUMENT, changed_part, feed_all, load_document
from deja.sources.formats.fields import mapping, parts, string, text_of
from deja.sources.formats.locations import side_file
from deja.sources.recorder import Recorder, mcp_name
from deja.text.harness import wrapped

HISTORY = "api_conversation_history.json"
_EDITORS = """write_to_file replace_in_file apply_diff apply_patch insert_content search_and_replace search_replace
    edit_file edit""".split()
TOOLS = {"execute_command": kinds.RUN, "read_file": kinds.READ, **dict.fromkeys(_EDITORS, kinds.EDIT)}
# Tools through which the agent speaks, and the argument that holds its words.
_SPEAKING = {"attempt_completion": "result", "ask_followup_question": "question", "plan_mode_respond": "response"}
_OTHERS = """list_files search_files list_code_definition_names codebase_search browser_action use_mcp_tool
    access_mcp_resource web_fetch new_task switch_mode update_todo_list summarize_task""".split()
_XML_CALL = f"<({'|'.join([*TOOLS, *_SPEAKING, *_OTHERS])})>"
_XML_ARGUMENTS = """path command cwd diff content input search replace regex url query server_name tool_name result
    question response context start_line line_range""".split()

_TYPED_TAGS = ("task", "user_message", "feedback", "answer")
# Text that opens like this passes on the user's words. In any other, such a tag is part of a file or of output.
_RELAYING = (*(f"<{tag}>" for tag in _TYPED_TAGS), "The user ", "[TASK RESUMPTION]", "New instructions", "You seem to")
_FAILURES = ("The tool execution failed", '{"status":"error"', "Error ", "Unable to apply")
_REFUSED = (
    "The user denied",
    '{"status":"denied"',
    '{"status":"error","type":"access_denied"',
    "Skipping tool",
    "Tool was interrupted and not executed",
)
_UNFINISHED = ("Command is still running", "Task was interrupted")
_FEEDBACK = "The user provided the following feedback:\n"
_EXIT_CODE = r"(?:Exit code:|exit code) (\d{1,3})"


def read_task(path: str, cursor: Json) -> Batch:
    folder = os.path.dirname(path)
    item = mapping(side_file(os.path.join(folder, "history_item.json")))
    messages = parts(load_document(path))
    cwd = string(item, "workspace") or _working_directory(messages)
    transcript = Transcript(os.path.basename(folder), parent=string(item, "parentTaskId"), cwd=cwd)
    task = _Task(transcript, _requests(os.path.join(folder, "ui_messages.json")))
    skipped = feed_all(task.feed, enumerate(messages))
    # A request without its reply shows that old messages were dropped to save room; a restore cuts both files.
    return changed_part(transcript, path, cursor, skipped, restores=not task.requests)


class _Task:
    def __init__(self, transcript: Transcript, requests: list[Json]) -> None:
        self.out = Recorder(transcript, TOOLS, {})
        self.out.time = seconds(int(transcript.session)) if transcript.session.isdecimal() else 0  # Cline's ids
        self.requests = requests[::-1]
        self.stamps: Counter[str] = Counter()
        self.xml_calls: list[str] = []  # of the last reply, whose results come in the same order

    def feed(self, numbered: tuple[int, Json]) -> None:
        index, message = numbered
        request, role = self.requests[-1] if self.requests else {}, message["role"]
        self.out.time = seconds(message.get("ts")) or seconds(request.get("ts")) or self.out.time
        # Roo Code inserts summaries in the middle, which moves the messages after them.
        stamp = f"{message.get('ts') or index}-{'summary' if message.get('isSummary') else role}"
        self.stamps[stamp] += 1
        id = f"{self.out.transcript.session}/{stamp}-{self.stamps[stamp]}"
        if message.get("isSummary"):
            self.out.compaction(id, text_of(message["content"]))
        elif role == "user":
            self._user(id, parts(message["content"]))
        elif role == "assistant" and not message.get("isTruncationMarker"):
            self._assistant(id, parts(message["content"]))
            tokens = [request.get(name) for name in ("tokensIn", "cacheWrites", "cacheReads", "tokensOut")]
            model = string(mapping(message.get("modelInfo")), "modelId")
            self.out.usage(id, model, tokens, input_has_cache="apiProtocol" in request)  # only Roo Code has that key
            del self.requests[-1:]

    def _assistant(self, id: str, content: list[Json]) -> None:
        self.xml_calls = []
        self.out.go_on()
        for n, part in enumerate(content):
            if part.get("type") == "tool_use":
                self._call(f"{id}/{n}", string(part, "name"), mapping(part.get("input")), string(part, "id"))
            elif part.get("type") == "text":
                for m, (prose, name, given) in enumerate(_xml_calls(string(part, "text"))):
                    self.out.reply(f"{id}/{n}/{m}/text", prose)
                    if name:
                        self.xml_calls.append(f"{id}/{n}/{m}")
                        self._call(f"{id}/{n}/{m}", name, given, "")

    def _call(self, id: str, name: str, given: Json, key: str) -> None:
        if name in _SPEAKING:
            self.out.reply(id, string(given, _SPEAKING[name]))
        elif name == "summarize_task":
            self.out.compaction(id, string(given, "context"))
        elif name == "use_mcp_tool":
            self.out.call(id, mcp_name(string(given, "server_name"), string(given, "tool_name")), None, key)
        else:
            self.out.call(id, name, next(iter(parts(given.get("files"))), given), key)

    def _user(self, id: str, content: list[Json]) -> None:
        """The result of an XML call is a heading and its text, in one block or in two."""
        said, key = [], ""
        for part in content:
            if part.get("type") == "tool_result":
                key, text = string(part, "tool_use_id"), text_of(part.get("content"))
            else:
                text = string(part, "text")
            if heading := re.match(r"\[(?:\w+(?: .{0,4000}?)?)\] Result:\s*", text, re.DOTALL):
                key, text = key or (self.xml_calls.pop(0) if self.xml_calls else "-"), text[heading.end() :]
                if not text and part.get("type") == "text":
                    continue
            words, output = _relayed(text)
            said += [words] if words else []
            if key and text.startswith(_REFUSED):
                self.out.refuse(key, len(text))
            elif key and (output or not words):
                self.out.result(key, *_outcome(output), size=len(text))
            elif key and part.get("type") == "text":
                continue  # an approval's words come before the result
            elif key:
                self.out.result(key, "", None, size=len(text))
            key = ""
        self.out.prompt(id, "\n".join(said))


def _relayed(text: str) -> tuple[str, str]:
    """The user's words in a block, and the tool's own result."""
    if text.startswith('{"status":"'):  # Roo Code's verdict is one line
        verdict, _, rest = text.partition("\n")
        words = string(mapping(verdict), "feedback")
        return words, rest.lstrip() if verdict.startswith('{"status":"approved"') else text
    if text.startswith("Command is still running") and text.rstrip().endswith("</feedback>") and _FEEDBACK in text:
        return wrapped(text.rpartition(_FEEDBACK)[2], "feedback").strip(), text
    if not text.lstrip().startswith(_RELAYING):
        return "", text
    words = next(filter(None, (wrapped(text, tag).strip() for tag in _TYPED_TAGS)), "")
    is_approval = text.startswith(("The user approved this operation", _FEEDBACK))
    return words, text.partition("</feedback>")[2].lstrip() if is_approval else text


def _outcome(text: str) -> tuple[str, int | None]:
    if text.startswith(_UNFINISHED):
        return "", None
    if text.startswith("Command "):  # older versions of Cline say only that it was executed
        status, *output = re.split(r"\n(?:Output|Preview):\n", text, maxsplit=1)
        code = re.search(_EXIT_CODE, status)
        return "".join(output), int(code[1]) if code else None
    return text, int(text.startswith(_FAILURES))


def _xml_calls(text: str) -> Iterator[tuple[str, str, Json]]:
    """Each call in a reply, with the prose before it. The last prose comes with no call."""
    if "</thinking>" in text:
        text = "".join(piece.partition("<thinking>")[0] for piece in text.split("</thinking>"))
    while (opening := re.search(_XML_CALL, text)) and (end := text.find(f"</{opening[1]}>", opening.end())) >= 0:
        body = text[opening.end() : end]
        given = {name: wrapped(body, name).strip("\n") for name in _XML_ARGUMENTS if f"<{name}>" in body}
        yield text[: opening.start()], opening[1], given
        text = text[end + len(opening[0]) + 1 :]
    yield text, "", {}


def _working_directory(messages: list[Json]) -> str:
    for message in messages[:2]:
        details = wrapped(text_of(message.get("content")), "environment_details")
        if found := re.search(
            r"^# Current (?:Working|Workspace) Directory \(((?:/|[A-Za-z]:).*)\) Files$", details, re.MULTILINE
        ):
            return found[1]
    return ""


def _requests(path: str) -> list[Json]:
    """The requests that got a reply, in order."""
    try:
        shown = parts(jsonl.loads(side_file(path, MAX_DOCUMENT)))
    except ValueError:
        return []
    started = [
        mapping(each.get("text")) | {"ts": each.get("ts")} for each in shown if each.get("say") == "api_req_started"
    ]
    return [request for request in started if request.get("tokensOut") or request.get("cancelReason")]
