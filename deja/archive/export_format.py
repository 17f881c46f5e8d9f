"""The export format, as docs/export-format.md describes it: read a file line by line, and refuse what does not fit."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from deja.archive.note_counts import MAX_COUNT, is_note_path
from deja.archive.ties import Tie
from deja.errors import DejaError
from deja.records import kinds
from deja.records.record import Json
from deja.sources.formats import jsonl
from deja.store import ids, rulings

FORMAT = "deja-export"
VERSION = 1
HOUR_WRITES = "hour_cache_writes"  # a usage's fifth number, apart because readers of version 1 take four
LAST_TIME = 10**11  # later than this, a date cannot be printed

Test = Callable[[Any], bool]

_SPEECH = (kinds.USER, kinds.BRIEF, kinds.AGENT, kinds.SUMMARY)
_KINDS = (*_SPEECH, *kinds.CALLS, kinds.USAGE, kinds.COMPACTION, kinds.CONTEXT)


def _text(value: object) -> bool:
    return isinstance(value, str)


def _like(pattern: str) -> Test:
    fits = re.compile(pattern).fullmatch
    return lambda value: isinstance(value, str) and bool(fits(value))


def _number(low: int, high: int) -> Test:
    return lambda value: type(value) is int and low <= value <= high


def _list(test: Test) -> Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


_key, _size = _like("[0-9a-f]{16}"), _number(-(1 << 62), 1 << 62)


def _row(*tests: Test) -> Test:
    return lambda value: (
        isinstance(value, list)
        and len(value) == len(tests)
        and all(test(each) for test, each in zip(tests, value, strict=True))
    )


def _count(parity: int) -> Test:
    return lambda value: _number(1, MAX_COUNT)(value) and value % 2 == parity


def _ruling(value: Any) -> bool:
    return _row(_text, _key, _size)(value) and rulings.is_valid(value[0], 0, value[2])


def _tie(value: Any) -> bool:
    try:
        return bool(Tie.decoded(value))
    except (ValueError, KeyError, TypeError):
        return False


_numbered = _row(_key, _number(1, ids.LAST_TURN), _number(0, LAST_TIME))
_HEADER: dict[str, tuple[Test, object]] = {
    "store": (lambda value: value is None or _text(value), None),
    "machine": (_text, ""),
    "removed_notes": (_list(_row(_key, _count(0))), ()),
    "rulings": (_list(_ruling), ()),
    "ties": (_list(_tie), ()),
}
_REQUIRED = object()
# For each type of line, each field's test and default.
_FIELDS: dict[str, dict[str, tuple[Test, object]]] = {
    "forgotten": {"keys": (_list(_key), _REQUIRED)},
    "project": {
        "id": (_like("[0-9a-f]{6}"), _REQUIRED),
        "name": (_text, _REQUIRED),
        **{name: (_list(_text), ()) for name in ("remotes", "checkouts", "folders", "elsewhere")},
        **dict.fromkeys(("marks", "isolated"), (_list(_key), ())),
    },
    "conversation": {
        "agent": (_like(r"(?!notes$)[a-z][a-z0-9_-]{0,31}"), _REQUIRED),
        "session": (_like("(?s).+"), _REQUIRED),
        "parent": (_text, ""),
        "title": (_text, ""),
        "branch": (_text, ""),
        "named": (lambda value: isinstance(value, bool), False),
        "revision": (_number(0, 1 << 62), 0),
        "digest": (_key, ""),
    },
    "record": {
        "key": (_key, _REQUIRED),
        "turn": (_number(0, ids.LAST_TURN), _REQUIRED),
        "position": (_number(0, ids.LAST_POSITION), _REQUIRED),
        "kind": (lambda value: value in _KINDS, _REQUIRED),
        "time": (_number(0, LAST_TIME), _REQUIRED),
        "project": (_text, _REQUIRED),
        **dict.fromkeys(("cwd", "tool", "text", "target", "detail"), (_text, "")),
        "outcome": (lambda value: value is None or _size(value), None),
        "size": (_size, 0),
        HOUR_WRITES: (lambda value: value is None or _size(value), None),
        "data": (lambda value: value is None or isinstance(value, (dict, list)), None),
    },
    "note": {
        "path": (is_note_path, _REQUIRED),
        "text": (_text, _REQUIRED),
        "turns": (_list(_numbered), ()),
        "counts": (_list(_row(_key, _count(1))), None),
        "isolated": (_list(_key), ()),
        "digest": (_key, ""),
    },
    "end": {"lines": (_size, _REQUIRED)},
}


def read(file: BinaryIO, name: str) -> Iterator[Json]:
    """The entries before the end, with their defaults. Raises DejaError, naming the line."""
    order = _Order()
    number = 0
    while (found := jsonl.read_line(file))[1]:
        number += 1
        if found[0] is not None and not found[0].removeprefix(b"\xef\xbb\xbf").strip():
            continue
        try:
            entry = _decoded(found[0], order.lines)
            order.take(entry)
        except ValueError as error:
            raise DejaError(f"{name}, line {number}: {error}; nothing was imported") from None
        if entry["type"] != "end":
            yield entry
    if not order.ended:
        raise DejaError(f"{name} is {'cut short' if order.lines else 'empty'}; nothing was imported")


def conversations(found: Iterable[Json]) -> Iterator[tuple[Json, list[Json]]]:
    """Those that have records, each with them."""
    conversation: Json = {}
    records: list[Json] = []
    for entry in found:
        if entry["type"] == "record":
            records.append(entry)
        elif entry["type"] == "conversation":
            if records:
                yield conversation, records
            conversation, records = entry, []
    if records:
        yield conversation, records


def _decoded(line: bytes | None, earlier: int) -> Json:
    found, lost = ([], True) if line is None else jsonl.decode(line)
    entry = found[0] if len(found) == 1 and not lost else None
    if not earlier:
        if not entry or entry.get("format") != FORMAT or not _number(1, 1 << 31)(entry.get("version")):
            raise ValueError("this is not the header of a file from `deja export`")
        if entry["version"] > VERSION:
            raise ValueError(f"this export has version {entry['version']}, and this deja reads {VERSION}; upgrade deja")
        return _completed(entry | {"type": "header"}, _HEADER)
    if entry is None:
        raise ValueError("this is not a JSON object, so the file is damaged or cut short")
    if not _text(entry.get("type")) or entry["type"] not in _FIELDS:
        raise ValueError(f"the type has to be one of {', '.join(_FIELDS)}")
    _completed(entry, _FIELDS[entry["type"]])
    if entry["type"] == "record" and not _data_fits(entry["kind"], entry["data"]):
        raise ValueError("the record's 'data' does not fit its kind")
    if entry["type"] == "record" and entry["kind"] == kinds.USAGE and entry[HOUR_WRITES] is not None:
        entry["data"][4:] = [entry[HOUR_WRITES]]
    return entry


def _completed(entry: Json, fields: dict[str, tuple[Test, object]]) -> Json:
    for field, (test, default) in fields.items():
        if field not in entry and default is not _REQUIRED:
            entry[field] = default
        elif field not in entry or not test(entry[field]):
            raise ValueError(f"the {entry['type']} lacks a valid {field!r}")
    return entry


def _data_fits(kind: str, data: Any) -> bool:
    if kind == kinds.USAGE:
        return _list(_size)(data) and len(data) in (4, 5)
    return data is None or (
        isinstance(data, dict)
        and _list(_text)(data.get("servers", []))
        and _size(data.get("window", 0))
        and _text(data.get(kinds.VOID, ""))
    )


class _Order:
    """What has to hold between lines."""

    def __init__(self) -> None:
        self.lines = 0
        self.ended = False
        self._projects: set[str] = set()
        self._keys: set[str] | None = None  # of the conversation that is open
        self._slot = (0, -1)

    def take(self, entry: Json) -> None:
        kind = entry["type"]
        if self.ended:
            raise ValueError("there is more after the end; import one export at a time")
        if kind == "record":
            self._take_record(entry)
        else:
            self._keys, self._slot = set() if kind == "conversation" else None, (0, -1)
        if kind == "project":
            self._projects.add(entry["id"])
        elif kind == "end":
            if entry["lines"] != self.lines:
                raise ValueError(f"the end counts {entry['lines']} lines before it, and there are {self.lines}")
            self.ended = True
        self.lines += 1

    def _take_record(self, record: Json) -> None:
        slot = (record["turn"], record["position"])
        if self._keys is None:
            raise ValueError("the record follows no conversation")
        if record["project"] not in self._projects:
            raise ValueError("the record's project has not been declared")
        if slot <= self._slot or record["key"] in self._keys:
            raise ValueError("the record is out of order, or given twice")
        self._keys.add(record["key"])
        self._slot = slot
