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
ENDS = ("SessionEnd", "sessionEnd")
_NESTED = '"hookSpecificOutput":{{"hookEventName":{event},"additionalContext":{text}}}'


class Event:
    """`name` and `fields` are Claude Code's, whichever agent sent them. An event that is not deja's has no name."""

    def __init__(self, agent: str, fields: dict[str, Any], name: str = "") -> None:
        self.fields = fields
        self.agent = "vscode" if agent == "copilot" and self._is_from_vscode() else agent  # it shares the hooks
        given = self.text("hook_event_name") or self.text("event_type")
        self.name = self.given_name = (given if self.agent == "vscode" else name or given) or PROMPT
        self.shape, self.is_heard = _NESTED, True
        if agent != "claude":
            from deja.hook import dialects

            self.name, self.fields = dialects.translated(self.agent, self.name, fields)
            self.shape, self.is_heard = dialects.REPLIES.get(self.agent, _NESTED), self.agent not in dialects.UNHEARD
        elif "cursor_version" in fields or "hookEventName" in fields or self._is_from_vscode():
            self.name = ""  # Cursor, Grok Build and VS Code run Claude Code's hooks as well as their own
        self.session = self.text("session_id")
        self.cwd = self.text("cwd") or valid(os.getcwd())
        self.prompt = self.text("prompt")

    def _is_from_vscode(self) -> bool:
        return "github.copilot-chat" in self.text("transcript_path").lower()

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return valid(value) if isinstance(value, str) else ""

    def reply(self, context: str, message: str = "") -> str:
        """The JSON that hands `context` to the model and `message` to the user alone; nothing if both are empty."""
        members = [self.shape.format(event=json_string(self.given_name), text=json_string(context))] if context else []
        progress = ""
        if message and self.agent == "copilot":  # which shows such lines, and takes the rest for the reply
            progress = f'{{"type":"progress","message":{json_string(message)}}}\n'
        elif message and self.is_heard:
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
