"""Oh My Pi: the sessions of pi, from which it was forked. A subagent's file is in a folder named after its parent's."""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.records.record import Batch, Json
from deja.sources.agents import pi
from deja.sources.base import Source
from deja.sources.formats.fields import mapping, string
from deja.sources.formats.lines import read_lines
from deja.sources.formats.patches import Change

SOURCE = Source(
    "omp",
    "Oh My Pi",
    ["~/.omp/agent/sessions", "{data}/omp/sessions"],
    ["*.jsonl"],
    depth=2,
    resumes="omp --resume {}",
    starts="omp {}",
)
_REFUSED = r'Tool call denied by user|Tool "[^"]+" (?:requires approval|is blocked by)'
_SELECTOR = r"(?::(?:raw|[-+,\d]+))+$"  # after the path that is read


class OmpParser(pi.PiParser):
    tools = pi.TOOLS | {"apply_patch": kinds.EDIT}

    def __init__(self, path: str, state: Json, branches: bool = True) -> None:
        super().__init__(path, state, branches)
        if parent := re.fullmatch(r"\d{4}-[\dTZ-]+_(.+)", os.path.basename(os.path.dirname(path))):
            self.transcript.parent = parent[1]

    def feed(self, entry: Json) -> None:
        if entry["type"] == "title":
            self.transcript.title, self.transcript.named = string(entry, "title"), entry.get("source") == "user"
        else:
            super().feed(entry)

    def prompt(self, id: str, message: Json) -> None:
        if self.transcript.parent or not (message.get("synthetic") or message.get("attribution") == "agent"):
            super().prompt(id, message)

    def call(self, id: str, name: str, arguments: object, key: str) -> None:
        given = mapping(arguments)
        if name == "edit" and (changes := _hashline_changes(string(given, "input"))):
            self.out.edits(id, name, changes, key)
        elif name == "read" and (selector := re.search(_SELECTOR, string(given, "path")[-200:])):
            self.out.call(id, name, {"path": given["path"].removesuffix(selector[0]), "line_range": True}, key)
        else:
            self.out.call(id, name, arguments, key)

    def is_refusal(self, message: Json, text: str) -> bool:
        return bool(message.get("isError") and re.match(_REFUSED, text)) or super().is_refusal(message, text)

    def ending(self, message: Json, text: str) -> tuple[str, int | None]:
        output, outcome = super().ending(message, text)
        return re.sub(r"\n\nWall time: [\d.]+ seconds\s*\Z", "", output), outcome


def _hashline_changes(patch: str) -> list[Change]:
    """Its default edits name old lines by number, so only the new ones are known."""
    _, *sections = re.split(r"^\[(.+)#[0-9A-Fa-f]{4}\]$", patch, flags=re.MULTILINE)
    return [
        (path, "", "\n".join(line[1:] for line in body.split("\n") if line.startswith("+")))
        for path, body in zip(sections[::2], sections[1::2], strict=True)
    ]


def read(path: str, cursor: Json) -> Batch:
    return read_lines(OmpParser, path, cursor)
