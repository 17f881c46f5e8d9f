"""The doctor's checks of each agent's history. A change in an agent's format has to show here."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from deja.evidence.transcript import timestamp
from deja.ingest.scan import scan
from deja.records.record import Json
from deja.setup.doctor.findings import FAIL, OK, WARN, Finding, some
from deja.setup.doctor.wiring_checks import AgentStatus
from deja.setup.files import short
from deja.sources import all_sources
from deja.sources.catalog import added
from deja.sources.formats import jsonl
from deja.store import health
from deja.store.folders import portable
from deja.store.reader import Store
from deja.store.scope import Scope

SAMPLE_BYTES = 4 << 20  # of a file that yielded nothing

# A key or a value that marks someone's words, in the formats known and in what they are likely to become.
_SPEAKERS = frozenset("user human assistant agent ai bot model gemini".split())
_SPEECH_KEYS = frozenset("message messages content text parts prompt body reply turns".split())
_SPOKEN = re.compile(r"(?:^|[._-])(?:user|assistant|agent)[._-]?(?:message|turn|input|reply)", re.IGNORECASE)
# Types of line that are known to hold no one's words, whatever text is in them.
_BOOKKEEPING = frozenset(
    """system summary attachment progress queue-operation last-prompt file-history-snapshot session_meta turn_context
    call-started info warning error session.start session.info system.message hook.start hook.end""".split()
)
# How the text begins that a harness writes in the user's name.
_HARNESS = ("<", "/", "Caveat:", "[Request interrupted", "# AGENTS.md")


@dataclass
class History:
    agent: str
    label: str
    stores: list[str]  # the folders or files where its history is
    conversations: int  # as `deja stats` counts them
    subagents: int
    newest: str | None  # the time of the latest record
    wired: bool | None  # None where deja wires nothing


def histories(store: Store | None, wiring: list[AgentStatus]) -> list[History]:
    """Each agent that has left a trace on this machine or in the store."""
    indexed, roots = (health.census(Scope.by_hand(store)), health.roots(store)) if store else ({}, [])
    wired = {each.agent: each.is_wired for each in wiring}
    found = []
    for name, source in all_sources().items():
        paths = dict.fromkeys(
            [*map(portable, source.roots(os.environ, [])), *(path for agent, path in roots if agent == name)]
        )
        stores = [path for path in paths if os.path.exists(path)]
        count = indexed.get(name, health.Count())
        if stores or name in indexed or name in wired:
            newest = timestamp(count.newest) if count.newest else None
            found.append(
                History(name, source.label, stores, count.conversations, count.subagents, newest, wired.get(name))
            )
    return found


def describe(found: list[History]) -> Iterator[Finding]:
    """A line for each agent that has history. Whether it is wired is for the checks of the wiring alone to say."""
    used = [history for history in found if history.stores or history.newest]
    for history in used:
        facts = [f"conversations: {history.conversations:,}"]
        facts += [f"subagents: {history.subagents:,}"] * bool(history.subagents)
        facts += [f"newest {history.newest}"] if history.newest else []
        places = ", ".join(some(list(map(short, history.stores)), 3))
        facts.append(f"from {places}" if places else "its transcripts are not on this machine")
        yield Finding("history", OK, f"{history.label}: {'; '.join(facts)}")
    if unused := len(all_sources()) - len(used):
        yield Finding("history", OK, f"none found of the {'other ' * bool(used)}{unused} agents that deja reads")
    if broken := list(added()[1]):
        remedy = "Upgrade or remove that package. Its agent's history is not being indexed."
        yield Finding("history", FAIL, "an agent that another package adds cannot be loaded", remedy, some(broken))


def files(store: Store) -> Iterator[Finding]:
    """The transcripts that could not be read, gave nothing, or lost lines."""
    rows = [file for file in health.troubled_files(store) if os.path.exists(file.path)]
    unreadable = [f"{short(file.path)}: {file.error}" for file in rows if file.error]
    unreadable += map(str, scan(store.db).unreadable)
    barren = [
        short(path)
        for path, agent, error, size, records, skipped in rows
        if agent in all_sources() and size and not (error or records) and (skipped or may_hold_speech(path))
    ]
    damaged = [f"{short(file.path)}: {file.skipped:,}" for file in rows if file.skipped]
    if unreadable:
        remedy = "Mend or remove them, then run `deja index --rebuild`. Other files are not held up."
        yield Finding("files", FAIL, "some history cannot be read", remedy, some(unreadable))
    if barren:
        remedy = "The agent's format may have changed. Upgrade deja, or report it, before the agent deletes them."
        yield Finding("files", FAIL, "some files are not empty but yielded nothing", remedy, some(barren))
    if damaged:
        yield Finding("files", WARN, "damaged, oversized or unfamiliar lines were skipped", "", some(damaged))
    if not (unreadable or barren or damaged):
        yield Finding("files", OK, "every transcript that was read was understood")


def may_hold_speech(path: str) -> bool:
    """Whether a file is more than the bookkeeping of a session in which nothing was said."""
    try:
        with open(path, "rb") as file:
            data = file.read(SAMPLE_BYTES)
    except OSError:
        return True
    if data.startswith(b"SQLite format 3"):
        return False  # a query that no longer fits is an error, and a row that does not is counted as skipped
    if path.endswith(".zst"):
        return _may_hold_speech_compressed(path)
    if path.endswith(".md"):
        return any(line.strip() and not line.startswith((b"# ", b">", b"#### /")) for line in data.split(b"\n"))
    return _json_holds_speech(data)


def _may_hold_speech_compressed(path: str) -> bool:
    import zstandard

    try:
        with zstandard.open(path, "rb") as file:
            return _json_holds_speech(file.read(SAMPLE_BYTES))
    except (OSError, zstandard.ZstdError):
        return True


def _json_holds_speech(data: bytes) -> bool:
    try:
        return _speaks(jsonl.loads(data))
    except (ValueError, RecursionError):
        decoded = list(map(jsonl.decode, data.split(b"\n")))
    damaged = any(lost for _, lost in decoded[:-1])  # the last line may still be being written
    return damaged or any(_speaks(entries) for entries, _ in decoded)


def _speaks(value: Any, spoken: bool = False, depth: int = 0) -> bool:
    """Whether a value holds text that is marked as someone's words, and is not the harness's."""
    if isinstance(value, str):
        return spoken and bool(value.strip()) and not value.lstrip().startswith(_HARNESS)
    if isinstance(value, list) and depth < 12:
        return any(_speaks(item, spoken, depth + 1) for item in value)
    if not isinstance(value, dict) or depth >= 12 or _is_bookkeeping(value):
        return False
    labels = [label for label in value.values() if isinstance(label, str) and len(label) < 40]
    attributed = any(label.lower() in _SPEAKERS or _SPOKEN.search(label) for label in labels)
    for key, item in value.items():
        prose = attributed and isinstance(item, str) and item.count(" ") > 2
        if _speaks(item, key in _SPEECH_KEYS or prose, depth + 1):
            return True
    return False


def _is_bookkeeping(entry: Json) -> bool:
    kind = entry.get("type")
    if isinstance(kind, str) and (kind in _BOOKKEEPING or kind.startswith("api-request") or kind.endswith("-title")):
        return True
    machine_made = entry.get("isMeta") or entry.get("isApiErrorMessage") or entry.get("model") == "<synthetic>"
    return bool(machine_made) or entry.get("role") in ("system", "developer")
