"""JSON-RPC and the MCP handshake: one reply for each request, and none for anything else.

Every agent's start waits for the handshake, so this module and those that it loads import as little as the hook does.
"""

from __future__ import annotations

from deja import __version__
from deja.mcp import schemas
from deja.store import versions
from deja.system.files import read
from deja.system.native import json_string, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
# Some clients ask for these whatever the capabilities say.
_EMPTY_LISTS = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Server:
    """Holds nothing between requests but the client's name: no lock, and no open store."""

    def __init__(self) -> None:
        self.client = ""
        self._formats = read(versions.__file__)

    def answer(self, line: bytes) -> bytes:
        """The reply to a line, in ASCII and with its newline; or nothing."""
        if not line.strip():
            return b""
        reply: Json | list[Json] | None
        try:
            message = parse_json(line.decode(errors="replace"))
        except ValueError:
            reply = _error(None, PARSE_ERROR, "not valid JSON")
        else:
            is_batch = isinstance(message, list) and bool(message)
            reply = list(filter(None, map(self._reply, message))) if is_batch else self._reply(message)
        return _spelled(reply).encode() + b"\n" if reply else b""

    def _reply(self, message: object) -> Json | None:
        if not isinstance(message, dict):
            return _error(None, INVALID_REQUEST, "a request is a JSON object")
        number, method, params = message.get("id"), message.get("method"), message.get("params")
        if "result" in message or "error" in message or ("id" not in message and isinstance(method, str)):
            return None
        if not (type(number) in (str, int) or (isinstance(number, float) and abs(number) < float("inf"))):
            return _error(None, INVALID_REQUEST, "an id is a string or a number")
        if not isinstance(method, str):
            return _error(number, INVALID_REQUEST, "a request needs a method")
        if not isinstance(params, dict | None):
            return _error(number, INVALID_PARAMS, "params is an object")
        try:
            return {"jsonrpc": "2.0", "id": number, "result": self._result(method, params or {})}
        except RpcError as error:
            return _error(number, error.code, str(error))
        except Exception as error:
            return _error(number, INTERNAL_ERROR, f"{type(error).__name__}: {error}")

    def _result(self, method: str, params: Json) -> Json:
        if method == "initialize":
            client, asked = params.get("clientInfo"), params.get("protocolVersion")
            self.client = str(client.get("name", ""))[:80] if isinstance(client, dict) else ""
            return {
                "protocolVersion": asked if asked in VERSIONS else VERSIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "deja", "version": __version__},
                "instructions": schemas.INSTRUCTIONS,
            }
        if method == "ping":
            return {}
        if method == "tools/list":
            return {"tools": schemas.listing()}
        if method == "tools/call":
            text, failed = self._call(params.get("name"), params.get("arguments") or {})
            return {"content": [{"type": "text", "text": text}], "isError": failed}
        if method in _EMPTY_LISTS:
            return {_EMPTY_LISTS[method]: []}
        raise RpcError(UNKNOWN_METHOD, f"unknown method {method[:80]!r}")

    def _call(self, name: object, arguments: object) -> tuple[str, bool]:
        if not isinstance(name, str) or name not in schemas.TOOLS:
            raise RpcError(INVALID_PARAMS, f"unknown tool; the tools are {', '.join(schemas.TOOLS)}")
        if not isinstance(arguments, dict):
            raise RpcError(INVALID_PARAMS, "arguments is an object")
        if read(versions.__file__) != self._formats:  # this process would rebuild the store in the older format
            return "deja has been upgraded; restart this MCP server, or use the `deja` command meanwhile", True
        from deja.mcp.calls import call  # most of deja, which the handshake must not wait for

        return call(name, arguments, self.client)


def _error(number: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message[:300]}}


def _spelled(value: object) -> str:
    """As JSON. Importing `json` would take as long as starting the interpreter."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_string(name)}:{_spelled(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    return json_string(value) if isinstance(value, str) else "null" if value is None else repr(value).lower()
