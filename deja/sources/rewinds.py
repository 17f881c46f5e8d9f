"""Notice rewinds in agents that keep no word of them, or only a link from one entry to another."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from deja.records.record import Json
from deja.sources.formats.fields import MISSHAPEN, string
from deja.sources.formats.lines import Parser
from deja.sources.recorder import EVERY_PROMPT, Recorder, last_deed, remember

MAX_SESSIONS, MAX_PROMPTS = 64, 32  # the latest of each are watched


class RecentPrompts:
    """The last prompts of a database's recent sessions, kept in its cursor, so that a deleted one is missed."""

    def __init__(self, kept: Json) -> None:
        self.kept = {session: dict(trail) for session, trail in kept.items()}  # session: {record's id: its row}

    def note(self, session: str, id: str, row: object) -> None:
        trail = self.kept.pop(session, {})
        remember(trail, id, row, MAX_PROMPTS)
        remember(self.kept, session, trail, MAX_SESSIONS)

    def cut(self, session: str, exists: Callable[[Any], object]) -> str:
        """Drop the prompts at the end whose rows are gone, and return the id of the first."""
        trail, first = self.kept.get(session, {}), ""
        while trail and not exists(next(reversed(trail.values()))):
            first, _ = trail.popitem()
        return first


class Tree:
    """A file whose entries name their parents. It is gone through again only if it branches, and once in a read."""

    def __init__(self, parser: Callable[[], Parser], id: str, parent: str) -> None:
        self.parser, self.id, self.parent = parser, id, parent
        self.deeds: dict[str, str] = {}  # an entry: the last speech or call on the way to it

    def go_back(self, out: Recorder, entry: Json) -> None:
        """Take back all that is not on the way to an entry's parent."""
        if not self.deeds:
            self._map()
        if (deed := self.deeds.get(string(entry, self.parent))) is not None:
            out.undo(after=deed, prompts=0 if deed else EVERY_PROMPT)

    def _map(self) -> None:
        self.deeds[""] = ""
        parser = self.parser()
        for entry in parser.entries():
            with suppress(*MISSHAPEN):
                parser.feed(entry)
            deed = last_deed(parser.transcript.records) or self.deeds.get(string(entry, self.parent))
            if deed is not None and string(entry, self.id):
                self.deeds[entry[self.id]] = deed
            parser.transcript.records.clear()
