"""Let an agent call deja's read-only tools without asking the user each time."""

from __future__ import annotations

from dataclasses import dataclass

from deja.errors import DejaError
from deja.setup import files
from deja.setup.files import BOM
from deja.setup.registrations import JsonPart, Part, TakenError

PERMISSION = "permission for read-only tools"  # a role that comes and goes with the MCP server's
READ_ONLY = ("recall", "show", "digest", "fix", "how", "blame")

_RULES = [f"mcp__deja__{tool}" for tool in READ_ONLY]
_ALLOW = ("permissions", "allow")


@dataclass
class Permissions(JsonPart):
    """Rules in Claude Code's `permissions.allow`. Any that the user has under `ask` or `deny` still come first."""

    server: Part

    def add(self, text: str) -> str:
        if not self._is_our_server():
            raise TakenError("they would apply to another server")
        document = self._open(text)
        try:
            self._ensure(document, _ALLOW[:1], {})
            present = self._ensure(document, _ALLOW, [])
        except DejaError as error:  # which is no reason to go without the hooks in the same file
            raise TakenError(str(error)) from None
        for position, rule in enumerate([rule for rule in _RULES if rule not in present], len(present)):
            document.set((*_ALLOW, position), rule)
        return document.text

    def remove(self, text: str, original: str) -> str:
        if "mcp__deja__" not in text or not self._is_our_server():
            return text
        theirs = self._allowed(original)
        for position, rule in reversed(list(enumerate(self._allowed(text)))):
            if rule in _RULES and rule not in theirs:
                text = self._take_out(text, (*_ALLOW, position), original)
        return text

    def _allowed(self, text: str) -> list[object]:
        rules = self._open(text).get(_ALLOW)
        return rules if isinstance(rules, list) else []

    def _is_our_server(self) -> bool:
        """Whether the name `deja` is, or is about to be, that of deja's server."""
        try:
            self.server.add((files.read(self.server.path) or "").removeprefix(BOM))
        except (DejaError, OSError):
            return False
        return True
