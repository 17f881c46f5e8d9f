"""All that machines share besides conversations. It is small, and is taken first, since it says what to leave out."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, field

import orjson

from deja.archive.note_counts import Sheet, mark
from deja.archive.ties import Tie
from deja.records.record import Json
from deja.store.keys import record_key
from deja.store.rulings import Ruling
from deja.store.tombstones import parsed, spelled

KEYS_A_LINE = 1000


@dataclass
class Facts:
    keys: set[int] = field(default_factory=set)  # tombstones
    removed: dict[int, int] = field(default_factory=dict)  # the counts of notes that are gone, by id
    rulings: list[Ruling] = field(default_factory=list)
    ties: list[Tie] = field(default_factory=list)
    notes: list[Json] = field(default_factory=list)  # an entry for each file

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def take(self, entry: Json) -> None:
        """Add what an entry that has been checked holds, if anything."""
        if entry["type"] == "header":
            for note, count in entry["removed_notes"]:
                self.removed[parsed(note)] = max(count, self.removed.get(parsed(note), 0))
            self.rulings += [(kind, parsed(key), count) for kind, key, count in entry["rulings"]]
            self.ties += map(Tie.decoded, entry["ties"])
        elif entry["type"] == "forgotten":
            self.keys.update(map(parsed, entry["keys"]))
        elif entry["type"] == "note":
            self.notes.append(entry)

    def add(self, other: Facts) -> None:
        self.keys |= other.keys
        self.removed |= {note: max(count, self.removed.get(note, 0)) for note, count in other.removed.items()}
        self.rulings += other.rulings
        self.ties += other.ties
        self.notes += other.notes

    def opening(self, header: Json) -> Iterator[Json]:
        """The entries that come before the conversations. What is newer than the format rides on the header."""
        more = {
            "removed_notes": [(spelled(note), count) for note, count in sorted(self.removed.items())],
            "rulings": [(kind, spelled(key), count) for kind, key, count in self.rulings],
            "ties": [tie.encoded() for tie in self.ties],
        }
        yield header | {name: value for name, value in more.items() if value}
        keys = list(map(spelled, sorted(self.keys)))
        for start in range(0, len(keys), KEYS_A_LINE):
            yield {"type": "forgotten", "keys": keys[start : start + KEYS_A_LINE]}

    def digests(self) -> set[int]:
        """A number for each, which is the same on every machine that has it."""
        counted = map(_digest, (*self.removed.items(), *self.rulings))
        return {*self.keys, *counted, *(tie.id for tie in self.ties), *(parsed(note["digest"]) for note in self.notes)}

    def only(self, wanted: Container[int]) -> Facts:
        return Facts(
            {key for key in self.keys if key in wanted},
            dict(pair for pair in self.removed.items() if _digest(pair) in wanted),
            [ruling for ruling in self.rulings if _digest(ruling) in wanted],
            [tie for tie in self.ties if tie.id in wanted],
            [note for note in self.notes if parsed(note["digest"]) in wanted],
        )


def note_entry(sheet: Sheet, counts: dict[int, int], turns: object, isolations: list[str]) -> Json:
    digest = _digest((sorted(mark(note, counts[note]) for note in set(sheet.ids)), isolations))
    repeated = [(spelled(note), counts[note]) for note in dict.fromkeys(sheet.ids) if counts[note] > 1]
    entry = {"type": "note", "path": sheet.file.session, "text": sheet.text, "turns": turns, "counts": repeated}
    return entry | {"digest": spelled(digest)} | ({"isolated": isolations} if isolations else {})


def _digest(value: object) -> int:
    return record_key("fact", orjson.dumps(value).decode())
