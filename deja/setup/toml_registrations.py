"""What deja adds to an agent's settings in TOML."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tomlkit

from deja.errors import DejaError
from deja.setup.registrations import Part, TakenError, claim, is_current, names_deja, positions


@dataclass
class TomlServer(Part):
    """The [mcp_servers.deja] table of a config.toml."""

    entry: dict[str, Any]

    def add(self, text: str) -> str:
        document = _toml(text)
        servers = document.get("mcp_servers", {})
        if not isinstance(servers, dict):
            raise DejaError('"mcp_servers" should be a table')
        if "deja" in servers:
            claim(servers["deja"])
            servers["deja"].update({key: new for key, new in self.entry.items() if servers["deja"].get(key) != new})
        elif isinstance(servers, tomlkit.items.InlineTable):  # which a later header may not extend
            servers["deja"] = self.entry
        else:
            return text + self._table(text)
        return tomlkit.dumps(document)

    def remove(self, text: str, original: str) -> str:
        if not names_deja(text):
            return text
        document = _toml(text)
        servers = document.get("mcp_servers")
        if not isinstance(servers, dict) or not names_deja(servers.get("deja")):
            return text
        if original and _toml(original).get("mcp_servers", {}).get("deja") is None and text == self.add(original):
            return original
        del servers["deja"]
        exact, cut = tomlkit.dumps(document), _cut_table(text)
        return cut if _settings(cut) == _settings(exact) else exact

    def _table(self, text: str) -> str:
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return f"{gap}[mcp_servers.deja]\n{tomlkit.dumps(self.entry)}".replace("\n", _newline(text))


@dataclass
class TomlEntries(Part):
    """deja's tables in an array of tables."""

    key: str
    entries: list[dict[str, Any]]

    def add(self, text: str) -> str:
        listed = _toml(text).unwrap().get(self.key, [])
        if not isinstance(listed, list):
            raise DejaError(f'"{self.key}" should be a list')
        if any(isinstance(each, dict) and each.get("name") == "deja" and not names_deja(each) for each in listed):
            raise TakenError('another entry is already named "deja"')
        ours = list(filter(names_deja, listed))
        if len(ours) == len(self.entries) and all(map(is_current, ours, self.entries)):
            return text
        text = self.remove(text, "")
        document = _toml(text)
        if isinstance(document.get(self.key), tomlkit.items.Array):  # which a later header may not extend
            for entry in self.entries:
                document[self.key].append(entry)
            return tomlkit.dumps(document)
        tables = "".join(f"\n[[{self.key}]]\n{tomlkit.dumps(entry)}" for entry in self.entries)
        tables = tables if text.endswith("\n") else f"\n{tables}" if text else tables[1:]
        return text + tables.replace("\n", _newline(text))

    def remove(self, text: str, original: str) -> str:
        if not names_deja(text):
            return text
        if original and not names_deja(original) and text == self.add(original):
            return original
        document = _toml(text)
        listed = document.get(self.key)
        for n in reversed(positions(listed)):
            if names_deja(listed[n]):
                del listed[n]
        if listed == [] and self.key not in _toml(original):
            del document[self.key]
        return rest if (rest := tomlkit.dumps(document)).strip() else ""


def _cut_table(text: str) -> str:
    """Drop the lines of deja's tables but keep the comments below them, which tomlkit would take too."""
    kept: list[str] = []
    inside = False
    for line in text.splitlines(keepends=True):
        if line.startswith("["):
            inside = line.startswith(("[mcp_servers.deja]", "[mcp_servers.deja."))
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or line.strip()[:1] in ("", "#"):
            kept.append(line)
    return "".join(kept).lstrip("\r\n") if text.startswith("[") else "".join(kept)


def _toml(text: str) -> Any:
    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:  # which reads the end of the text as a NUL
        raise DejaError(str(error).replace(r"character: '\x00'", "end of file")) from error


def _settings(text: str) -> dict[str, Any] | None:
    """What a TOML text means, empty tables aside."""
    try:
        return {key: value for key, value in _toml(text).unwrap().items() if value != {}}
    except DejaError:
        return None


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
