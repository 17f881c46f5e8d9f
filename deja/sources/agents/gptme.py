"""gptme: one JSONL file of messages for each conversation. Calls are in a reply's text, and results are `system`'s."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import takewhile

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript
from deja.sources.base import Source
from deja.sources.formats.fields import local_seconds, mapping, string
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import side_file
from deja.sources.recorder import Recorder

SOURCE = Source(
    "gptme",
    "gptme",
    ["$GPTME_LOGS_HOME | {data}/gptme/logs", "~/Library/Application Support/gptme/logs"],
    ["conversation.jsonl"],
    depth=1,
    resumes="gptme --name {}",
    starts="gptme {}",
)
TOOLS = {"shell": kinds.RUN, "read": kinds.READ, **dict.fromkeys(("patch", "save", "append"), kinds.EDIT)}
_REFUSED = ("Declined by user", "Execution declined by user", "Operation aborted: user chose")
_DONE = ("Patch successfully applied", "Saved to ", "Appended to ")
_USAGE = ("input_tokens", "cache_creation_tokens", "cache_read_tokens", "output_tokens")


class GptmeParser(Parser):
    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        settings = side_file(os.path.join(os.path.dirname(path), "config.toml")).decode(errors="replace")
        about = mapping("{" + ",".join(f'"{k}":{v}' for k, v in re.findall(r'(?m)^(\w+) = (".*")$', settings)) + "}")
        cwd = os.path.expanduser(string(about, "workspace"))
        self.transcript = Transcript(os.path.basename(os.path.dirname(path)), cwd=cwd, title=string(about, "name"))
        self.out = Recorder(self.transcript, TOOLS, state)

    def feed(self, entry: Json) -> None:
        role, text, about = entry["role"], string(entry, "content"), mapping(entry.get("metadata"))
        id = f"{role}@{entry['timestamp']}"
        self.out.time = local_seconds(entry["timestamp"])
        if entry.get("hide"):
            return
        if role == "user" and not text.startswith("<system>"):
            self.out.prompt(id, _typed(text))
        elif role == "assistant":
            self.out.go_on()
            self.out.waiting.clear()
            for n, (prose, name, given, key) in enumerate(_calls(text)):
                self.out.reply(f"{id}/{n}/text", prose)
                if name:
                    self.out.call(f"{id}/{n}", name, given, key)
            self.out.usage(id, string(about, "model"), [mapping(about.get("usage")).get(name) for name in _USAGE])
        elif role == "system":
            self._result(string(entry, "call_id") or next(iter(self.out.waiting), ""), text)

    def _result(self, key: str, text: str) -> None:
        kind = TOOLS.get(self.out.tool(key))
        if text.startswith(_REFUSED):
            self.out.refuse(key, len(text))
        elif kind == kinds.RUN and text.startswith("Ran "):
            failed = re.search(r"^Return code: (\d{1,3})\s*\Z", text, re.MULTILINE)
            printed = text[: failed.start() if failed else None].partition("`\n\n")[2]
            output = re.sub(r"(?m)^```\w*$|^`|`$", "", printed).strip()
            self.out.result(key, output, int(failed[1]) if failed else 0, len(text))
        elif kind == kinds.EDIT and text.startswith((*_DONE, "Error")):
            self.out.result(key, text, int(text.startswith("Error")))
        elif kind not in (kinds.RUN, kinds.EDIT):  # for those two, any other message is a notice
            self.out.result(key, text, None)


def _typed(text: str) -> str:
    """Each file that a prompt names is appended to it."""
    appended = re.search(r"\n\n````(\S+)\n", text)
    return text[: appended.start()] if appended and appended[1] in text[: appended.start()] else text


def _calls(text: str) -> Iterator[tuple[str, str, Json, str]]:
    """Each call with the prose before it, as `@NAME(ID): JSON` or as a fenced block. The last prose has no call."""
    prose: list[str] = []
    lines = iter(text.rpartition("</think>")[2].split("\n"))
    for line in lines:
        if native := re.fullmatch(r"@([\w.-]+)\(([\w:.-]+)\): (\{.*)", line):
            name, given, key = native[1], mapping(native[3]), native[2]
        elif block := re.fullmatch(rf"(`{{3,}})({'|'.join(TOOLS)}|complete)(?: +(.+))?", line):
            body = "\n".join(takewhile(block[1].__ne__, lines))
            name, key = block[2], ""
            given = {"path": block[3], {"shell": "command", "patch": "patch"}.get(name, "content"): body}
        else:
            prose.append(line)
            continue
        yield "\n".join(prose), name, given, key
        prose = []
    yield "\n".join(prose), "", {}, ""


def read(path: str, cursor: Json) -> Batch:
    return read_lines(GptmeParser, path, cursor)
