"""Write transcripts as Claude Code does."""

from __future__ import annotations

import random
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

RECORD_GAP = timedelta(seconds=5)


@dataclass(frozen=True)
class Call:
    """A tool call and its result."""

    tool: str
    given: dict[str, Any]
    output: str = ""
    failed: bool = False
    echoed: bool = False  # the record repeats the output in `toolUseResult`, as it does for most tools


Step = str | Call  # what the agent says, or does


def run(command: str, output: str = "", exit: int = 0) -> Call:
    return Call("Bash", {"command": command}, f"Exit code {exit}\n{output}" if exit else output, bool(exit))


def edit(path: str, old: str, new: str) -> Call:
    return Call("Edit", {"file_path": path, "old_string": old, "new_string": new}, f"The file {path} has been updated.")


def read(path: str, content: str) -> Call:
    return Call("Read", {"file_path": path}, content)


def new_id(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


class Transcript:
    """One conversation's file, which grows by a turn at a time. Its ids come from `rng`; its times are UTC."""

    def __init__(self, folder: Path, cwd: Path, start: datetime, rng: random.Random) -> None:
        self.session = new_id(rng)
        self.path = folder / f"{self.session}.jsonl"
        self.cwd, self.time = cwd, start
        self.size = 0
        self._rng = rng
        self._parent: str | None = None

    def turn(self, prompt: str, *steps: Step) -> None:
        """Add what the user typed and the agent's steps. Files are named from the project's root."""
        lines = [self._message("user", prompt)]
        for step in steps:
            lines += [self._said(step)] if isinstance(step, str) else self._called(step)
        self.write(*lines)

    def compact(self, summary: str, tokens: int = 0) -> None:
        """Add a compaction of a context of that many tokens, and the summary that replaces it."""
        self.write(
            self.line("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": tokens}),
            self._message("user", summary, isCompactSummary=True),
        )

    def line(self, kind: str, **fields: Any) -> bytes:
        """A record of any type, to be passed to `write`."""
        self.time += RECORD_GAP
        parent, self._parent = self._parent, new_id(self._rng)
        record = {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            **fields,
            "uuid": self._parent,
            "timestamp": f"{self.time:%Y-%m-%dT%H:%M:%S}.000Z",
            "cwd": str(self.cwd),
            "sessionId": self.session,
            "gitBranch": "main",
        }
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)

    def write(self, *lines: bytes) -> None:
        with self.path.open("ab") as file:
            self.size += file.write(b"".join(lines))

    def _message(self, role: str, content: object, **fields: Any) -> bytes:
        return self.line(role, message={"role": role, "content": content}, **fields)

    def _said(self, text: str) -> bytes:
        return self._message("assistant", [{"type": "text", "text": text}])

    def _called(self, call: Call) -> list[bytes]:
        given, call_id = dict(call.given), f"toolu_{self._rng.getrandbits(96):024x}"
        if "file_path" in given:
            given["file_path"] = str(self.cwd / given["file_path"])
        use = {"type": "tool_use", "id": call_id, "name": call.tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": call_id, "content": call.output, "is_error": call.failed}
        echo = {"toolUseResult": {"stdout": call.output}} if call.echoed else {}
        return [self._message("assistant", [use]), self._message("user", [result], **echo)]
