"""The things that deja adds to an agent's files. Each can put itself into a file's text and take itself out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deja.errors import DejaError
from deja.setup import program
from deja.setup.jsontext import JsonText, Keys
from deja.store.home import PROGRAM

HOOKS, MCP, SKILL = "hooks", "MCP server", "skill"


class TakenError(DejaError):
    """The name that deja would use belongs to something else."""


@dataclass
class Part(ABC):
    role: str
    path: Path

    @abstractmethod
    def add(self, text: str) -> str:
        """The file with this part in it and up to date. A missing file is "", here and in `remove`."""

    @abstractmethod
    def remove(self, text: str, original: str) -> str:
        """The file without this part. `original` is the file as it was before deja first changed it."""


@dataclass
class WholeFile(Part):
    content: str

    def add(self, text: str) -> str:
        if text and not self._is_ours(text):
            raise TakenError("not written by deja")
        return self.content

    def remove(self, text: str, original: str) -> str:
        return "" if self._is_ours(text) else text

    @staticmethod
    def _is_ours(text: str) -> bool:
        return program.SIGNATURE in text or names_deja(text)


@dataclass
class JsonPart(Part):
    dialect: dict[str, bool] = field(default_factory=dict, kw_only=True)

    def _open(self, text: str) -> JsonText:
        return JsonText(text if text.strip() else "{}\n", **self.dialect)

    @staticmethod
    def _ensure(document: JsonText, keys: Keys, empty: dict[str, Any] | list[Any]) -> Any:
        """The container at a path, created if need be."""
        if keys[-1] not in document.get(keys[:-1]):
            document.set(keys, empty)
        if not isinstance(document.get(keys), type(empty)):
            kind = "an object" if isinstance(empty, dict) else "a list"
            raise DejaError(f'line {document.line(keys)}: "{keys[-1]}" should be {kind}')
        return document.get(keys)

    def _take_out(self, text: str, keys: Keys, original: str) -> str:
        """Remove a value, and the containers that were made only to hold it."""
        document, before = self._open(text), self._open(original)
        document.remove(keys)
        keys = keys[:-1]
        while not document.source(keys)[1:-1].strip():
            if not keys and not original.strip():
                return original
            if not keys or before.get(keys) == document.get(keys):
                empty = before.get(keys) == document.get(keys)
                document.rewrite(keys, before.source(keys) if empty else "{}")
                break
            document.remove(keys)
            keys = keys[:-1]
        return document.text


@dataclass(frozen=True)
class Event:
    name: str
    timeout: int  # in the agent's own unit
    matcher: str = ""
    conditions: tuple[str, ...] = ()  # one handler for each, as Claude Code's `if` holds a single rule


@dataclass
class Hooks(JsonPart):
    """Entries in the shape that Claude Code, Codex, Gemini CLI and Qwen Code share."""

    command: str
    events: tuple[Event, ...]

    def add(self, text: str) -> str:
        for event in self.events:
            while stale := self._stale(self._open(text), event):
                text = self._drop(text, stale[-1], text)
            text = self._register(self._open(text), event)
        return text

    def remove(self, text: str, original: str) -> str:
        while names_deja(text) and (ours := self.find(self._open(text))):
            text = self._drop(text, ours[-1], original)
        return text

    def _register(self, document: JsonText, event: Event) -> str:
        """In place: Codex trusts a hook by its position, and a timeout may be the user's choice."""
        self._ensure(document, ("hooks",), {})
        groups = self._ensure(document, ("hooks", event.name), [])
        ours = [keys for keys in self.find(document) if keys[1] == event.name]
        matcher = {"matcher": event.matcher} if event.matcher else {}
        handler = {"type": "command", "command": self.command, "timeout": event.timeout}
        present = [document.get((*keys, "if")) for keys in ours]
        missing = [{"if": rule} | handler for rule in event.conditions if rule not in present]
        if not ours:
            document.set(("hooks", event.name, len(groups)), matcher | {"hooks": missing or [handler]})
            return document.text
        for keys in ours:
            document.set((*keys, "command"), self.command)
            if matcher:
                document.set((*keys[:3], "matcher"), event.matcher)
        for each in missing:
            document.set((*ours[0][:-1], len(document.get(ours[0][:-1]))), each)
        return document.text

    def _stale(self, document: JsonText, event: Event) -> list[Keys]:
        """Handlers that cannot be updated where they are: their rule is gone, or their matcher is the user's too."""
        ours = [keys for keys in self.find(document) if keys[1] == event.name]

        def is_stale(keys: Keys) -> bool:
            shared = len(document.get(keys[:-1])) > sum(other[:3] == keys[:3] for other in ours)
            if shared and event.matcher and document.get((*keys[:3], "matcher")) != event.matcher:
                return True
            return bool(event.conditions) and document.get((*keys, "if")) not in event.conditions

        return list(filter(is_stale, ours))

    def _drop(self, text: str, handler: Keys, original: str) -> str:
        alone = len(self._open(text).get(handler[:-1])) == 1
        return self._take_out(text, handler[:-2] if alone else handler, original)

    @staticmethod
    def find(document: JsonText) -> list[Keys]:
        """Where deja's handlers are."""
        events = document.get(("hooks",))
        return [
            ("hooks", event, group, "hooks", position)
            for event in (events if isinstance(events, dict) else ())
            for group in positions(events[event])
            for position in positions(document.get(("hooks", event, group, "hooks")))
            if names_deja(document.get(("hooks", event, group, "hooks", position, "command")))
        ]


@dataclass
class JsonEntries(JsonPart):
    """One entry of deja's in each of some lists."""

    entries: dict[Keys, dict[str, Any]]
    required: dict[str, Any] = field(default_factory=dict)  # at the top of the file, if it lacks them

    def add(self, text: str) -> str:
        document = self._open(text)
        for name in self.required.keys() - document.data.keys():
            document.set((name,), self.required[name])
        for keys, entry in self.entries.items():
            for length in range(1, len(keys)):
                self._ensure(document, keys[:length], {})
            listed = self._ensure(document, keys, [])
            ours = next((n for n, each in enumerate(listed) if names_deja(each)), len(listed))
            chosen = listed[ours] if ours < len(listed) and isinstance(listed[ours], dict) else {}
            document.set((*keys, ours), entry | chosen | {name: v for name, v in entry.items() if name != "timeout"})
        return document.text

    def remove(self, text: str, original: str) -> str:
        if not names_deja(text):
            return text
        for keys in reversed(self.entries):
            listed = self._open(text).get(keys)
            for n in reversed(positions(listed)):
                text = self._take_out(text, (*keys, n), original) if names_deja(listed[n]) else text
        for name in self.required.keys() - self._open(original).data.keys():
            if self._open(text).data == self._open(original).data | self.required:
                text = self._take_out(text, (name,), original)
        return text


@dataclass
class JsonServer(JsonPart):
    """The `deja` entry of a table of MCP servers."""

    table: str
    entry: dict[str, Any]

    def add(self, text: str) -> str:
        document = self._open(text)
        servers = self._ensure(document, (self.table,), {})
        if "deja" not in servers:
            document.set((self.table, "deja"), self.entry)
        else:
            claim(servers["deja"])
            for key in sorted(self.entry.keys() & {"command", "args"}):  # the rest may be the user's choice
                document.set((self.table, "deja", key), self.entry[key])
        return document.text

    def remove(self, text: str, original: str) -> str:
        keys = (self.table, "deja")
        if names_deja(text) and names_deja(self._open(text).get(keys)):
            return self._take_out(text, keys, original)
        return text


def is_current(present: dict[str, Any], wanted: dict[str, Any]) -> bool:
    return all(present.get(name) == value for name, value in wanted.items() if name != "timeout")


def positions(value: object) -> range:
    return range(len(value) if isinstance(value, list) else 0)


def names_deja(value: object) -> bool:
    return f"/{PROGRAM}/" in str(value).replace("\\/", "/")


def claim(server: object) -> None:
    if not isinstance(server, dict) or not names_deja(server):
        raise TakenError('another MCP server is already named "deja"')
