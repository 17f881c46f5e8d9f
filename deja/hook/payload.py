"""Read an agent's event from stdin. Each agent's field names and output shapes stop here."""

from __future__ import annotations

from deja.errors import DejaError
from deja.system.host import os, variable
from deja.system.native import json_string, parse_json
from deja.text.safe import valid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_PAYLOAD = 32 << 20

PROMPT = "UserPromptSubmit"
_SAME_EVENT = {"": PROMPT, "BeforeAgent": PROMPT, "userPromptSubmitted": PROMPT}
_FLAT = ("copilot", "opencode", "pi")


class Event:
    def __init__(self, agent: str, fields: dict[str, Any], name: str = "") -> None:
        self.agent = agent
        self.fields = fields
        self.given_name = name or self.text("hook_event_name")
        self.name = _SAME_EVENT.get(self.given_name, self.given_name)
        self.session = self.text("session_id") or self.text("sessionId")
        self.cwd = self.text("cwd") or valid(os.getcwd())
        self.prompt = self.text("submitted_prompt") or self.text("prompt")

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return valid(value) if isinstance(value, str) else ""

    def reply(self, context: str, message: str = "") -> str:
        """The JSON that hands `context` to the model and `message` to the user alone; nothing if both are empty."""
        members = [f'"additionalContext":{json_string(context)}'] if context else []
        if self.agent not in _FLAT:
            event = json_string(self.given_name or PROMPT)
            members = [f'"hookSpecificOutput":{{"hookEventName":{event},{member}}}' for member in members]
        progress = ""
        if message and self.agent == "copilot":  # which shows such lines, and takes the rest for the reply
            progress = f'{{"type":"progress","message":{json_string(message)}}}\n'
        elif message:
            members.append(f'"systemMessage":{json_string(message)}')
        return progress + (f"{{{','.join(members)}}}\n" if members else "")


def is_set(name: str) -> bool:
    return variable(name) not in ("", "0")


def read_fields() -> dict[str, Any]:
    """The first complete JSON object on stdin, without waiting for a host that keeps the pipe open."""
    data = bytearray()
    while len(data) < MAX_PAYLOAD:
        chunk = os.read(0, 1 << 20)
        data += chunk
        if chunk and not (chunk.rstrip().endswith(b"}") or b"}\n" in chunk):
            continue
        try:
            fields = parse_json(data.decode(errors="replace"))
        except ValueError:
            if chunk:
                continue
            break
        if isinstance(fields, dict):
            return fields
        break
    raise DejaError("stdin did not hold a JSON object")
