"""A small export, held in memory: what one machine hands to another in a sync."""

from __future__ import annotations

import io
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

import orjson
import zstandard

from deja.archive import entries, export_format
from deja.archive.facts import Facts
from deja.archive.note_counts import Sheet, mark
from deja.errors import DejaError
from deja.notes import archiving
from deja.records import kinds
from deja.records.record import Json
from deja.store.keys import conversation_key, labels_key, project_uid
from deja.store.tombstones import bar, parsed

Conversation = tuple[Json, list[Json]]  # its entry, and those of its records

FULL = 4 << 20  # bytes of JSON after which no further conversation is added
LIMIT = 1 << 30  # of one that is read


@dataclass
class Parcel:
    facts: Facts = field(default_factory=Facts)
    projects: dict[str, Json] = field(default_factory=dict)
    conversations: list[Conversation] = field(default_factory=list)
    machine: str = ""  # the name of the one that packed it

    def __bool__(self) -> bool:
        return bool(self.facts or self.conversations)

    @classmethod
    def decoded(cls, data: bytes, name: str) -> Parcel:
        """Checked as an import is. Raises DejaError."""
        try:
            if not 0 <= zstandard.frame_content_size(data) <= LIMIT:
                raise DejaError(f"{name} is larger than {LIMIT >> 20:,} MB; nothing was imported")
            found = list(export_format.read(io.BytesIO(zstandard.decompress(data)), name))
        except zstandard.ZstdError as error:
            raise DejaError(f"{name} is damaged; nothing was imported") from error
        parcel = cls(conversations=list(export_format.conversations(found)), machine=found[0]["machine"])
        for entry in found:
            parcel.facts.take(entry)
            if entry["type"] == "project":
                parcel.projects[entry["id"]] = entry
            elif entry["type"] in ("conversation", "note") and not entry["digest"]:
                raise DejaError(f"{name} holds a {entry['type']} without its digest; nothing was imported")
        return parcel

    def encoded(self) -> bytes:
        used = dict.fromkeys(record["project"] for _, records in self.conversations for record in records)
        found = [*self.facts.opening(entries.header(None) | {"machine": self.machine}), *map(self.projects.get, used)]
        found += [entry for opening, records in self.conversations for entry in (opening, *records)]
        found += [*self.facts.notes, {"type": "end", "lines": len(found) + len(self.facts.notes)}]
        return zstandard.ZstdCompressor(write_checksum=True).compress(b"\n".join(map(orjson.dumps, found)))

    def add(self, other: Parcel) -> None:
        """A project may have been split or merged between the two, so each description keeps an id of its own."""
        self.facts.add(other.facts)
        ids = {}
        for uid, entry in other.projects.items():
            free = uid
            while self.projects.setdefault(free, entry | {"id": free}) != entry | {"id": free}:
                free = project_uid(free)
            ids[uid] = free
        for entry, records in other.conversations:
            self.conversations.append((entry, [record | {"project": ids[record["project"]]} for record in records]))

    def digests(self) -> set[int]:
        return self.facts.digests().union(parsed(entry["digest"]) for entry, _ in self.conversations)

    def only(self, wanted: Set[int]) -> Parcel:
        chosen = [each for each in self.conversations if parsed(each[0]["digest"]) in wanted]
        return Parcel(self.facts.only(wanted), self.projects, chosen, self.machine)

    def contents(self) -> Iterator[tuple[int, list[int], list[int]]]:
        """For each conversation and file of notes: its digest, the keys of its parts, and others that would bar it."""
        for entry, records in self.conversations:
            agent, session = entry["agent"], entry["session"]
            others = [conversation_key(agent, entry["parent"])] * bool(entry["parent"])
            others += [labels_key(agent, session)] * bool(entry["title"] or entry["branch"])
            parts = [conversation_key(agent, session), *(parsed(record["key"]) for record in records)]
            yield parsed(entry["digest"]), parts, others
        for entry in self.facts.notes:
            names = _note_names(entry, Sheet.carried(entry["path"], entry["text"]))
            yield parsed(entry["digest"]), [each[0] for each in names], [key for each in names for key in each[1:]]

    def sifted(self, barred: Set[int]) -> Parcel:
        """Without what some tombstones name. What is left of a conversation or file keeps its digest."""
        facts = Facts(self.facts.keys, self.facts.removed, self.facts.rulings, self.facts.ties)
        for entry in self.facts.notes:
            sheet = Sheet.carried(entry["path"], entry["text"])
            named = zip(sheet.notes, _note_names(entry, sheet), strict=True)
            doomed = [note for note, names in named if not barred.isdisjoint(names)]
            if len(doomed) < len(sheet.notes):
                facts.notes.append(entry | {"text": archiving.without(sheet.document, doomed).decode()})
        kept = [rest for each in self.conversations if (rest := sifted(each, barred))]
        return Parcel(facts, self.projects, kept, self.machine)


def sifted(conversation: Conversation, barred: Set[int]) -> Conversation | None:
    entry, records = conversation
    if barred:
        if bar(barred, entry["agent"], entry["session"], entry["parent"]):
            return None
        if labels_key(entry["agent"], entry["session"]) in barred:
            entry = entry | {"title": "", "branch": "", "named": False}
        records = [record for record in records if parsed(record["key"]) not in barred]
    return (entry, records) if any(record["kind"] not in (kinds.USAGE, kinds.CONTEXT) for record in records) else None


def _note_names(entry: Json, sheet: Sheet) -> list[list[int]]:
    """What would bar each note. The key of its record stays the same if it is saved again, so then it does not."""
    counts = {parsed(note): count for note, count in entry["counts"] or ()}
    return [
        [mark(note, counts[note])] if counts.get(note, 1) > 1 else [note, key]
        for note, key in zip(sheet.ids, sheet.keys, strict=True)
    ]
