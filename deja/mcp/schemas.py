"""The tools and their arguments. Every conversation pays for these words, so each has to earn its place."""

from __future__ import annotations

from typing import Any

from deja.errors import DejaError
from deja.text.safe import valid

MAX_TEXT = 100_000  # characters of an argument

_TEXT: dict[str, Any] = {"type": "string"}
_PAGE: dict[str, Any] = {"type": "integer"}
_ALL: dict[str, Any] = {"type": "boolean"}
_DEPTH: dict[str, Any] = {"type": "string", "enum": ["fact", "analysis"]}

# Name: description, the argument that is required (if any), and all arguments.
TOOLS: dict[str, tuple[str, str, dict[str, dict[str, Any]]]] = {
    "recall": (
        "Search this project's past conversations and notes; start here. all: every project. analysis: 4x longer.",
        "query",
        {"query": _TEXT, "depth": _DEPTH, "all": _ALL, "page": _PAGE},
    ),
    "show": (
        "Read a turn (ID:TURN), a conversation (ID), or a subject's notes.",
        "id",
        {"id": _TEXT, "section": _TEXT, "page": _PAGE},
    ),
    "digest": ("One page on this project, or on a subject.", "", {"subject": _TEXT}),
    "remember": (
        "Save a lasting rule or decision, with its exceptions. With a subject it applies to all projects. "
        "replaces: a note's id.",
        "text",
        {"text": _TEXT, "subject": _TEXT, "section": _TEXT, "replaces": _TEXT},
    ),
    "fix": ("What fixed this error before.", "error", {"error": _TEXT, "page": _PAGE}),
    "how": ("Commands that worked here for a task.", "what", {"what": _TEXT, "page": _PAGE}),
    "blame": ("Which conversations changed a file, and why.", "path", {"path": _TEXT, "page": _PAGE}),
}
_SWITCHES = {"true": True, "1": True, "false": False, "0": False}


def listing() -> list[dict[str, Any]]:
    """The result of `tools/list`."""
    return [
        {
            "name": name,
            "description": description,
            "inputSchema": {"type": "object", "properties": arguments} | ({"required": [required]} if required else {}),
            "annotations": {"destructiveHint": False} if name == "remember" else {"readOnlyHint": True},
        }
        for name, (description, required, arguments) in TOOLS.items()
    ]


def checked(tool: str, given: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments in their proper types. Models send `"2"` and `2.0` for 2, and null for what they leave out."""
    _, required, known = TOOLS[tool]
    found = {name: _coerced(name, known[name], given[name]) for name in known if given.get(name) not in (None, "")}
    if required and not str(found.get(required, "")).strip():
        raise DejaError(f"{tool} needs `{required}`; its arguments are {', '.join(known)}")
    return found


def _coerced(name: str, schema: dict[str, Any], value: object) -> object:
    if isinstance(value, (dict, list)):
        raise DejaError(f"`{name}` takes one {schema['type']}")
    text = valid(str(value)[:MAX_TEXT]).replace("\0", " ")
    word = text.strip().lower()
    if schema is _PAGE:
        try:
            return max(1, int(float(word)))
        except (ValueError, OverflowError):
            raise DejaError(f"`{name}` takes a whole number") from None
    if schema is _ALL:
        if word not in _SWITCHES:
            raise DejaError(f"`{name}` takes true or false")
        return _SWITCHES[word]
    if schema is _DEPTH:
        if word not in schema["enum"]:
            raise DejaError(f"`{name}` takes {' or '.join(schema['enum'])}")
        return word
    return text
