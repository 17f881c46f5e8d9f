"""What both ways of syncing have in common."""

from __future__ import annotations

import platform
from collections.abc import Callable
from dataclasses import dataclass, field

from deja.archive.arrival import Imported
from deja.archive.parcel import Parcel
from deja.ingest.run import Progress

# Raise it with any change to the messages, the folder or the entries that an earlier release would misread or refuse.
PROTOCOL = 1

Bars = Callable[[str], Progress]  # gives one for each stage, by its name


def no_bars(_: str) -> Progress:
    return lambda *_: None


def machine_name() -> str:
    return platform.node().partition(".")[0] or "a machine"


@dataclass
class Outcome:
    received: Imported = field(default_factory=Imported)
    sent: int = 0  # conversations
    sent_notes: int = 0  # files
    sent_others: int = 0  # deletions, rulings and ties
    moved: int = 0  # bytes, both ways
    removed_files: int = 0  # from the folder, because they held what was forgotten
    waits_there: bool = False  # deletions wait for a yes on the host
    trouble: str = ""  # what did not stop it, and may pass by itself

    def count(self, parcel: Parcel) -> None:
        self.sent += len(parcel.conversations)
        self.sent_notes += len(parcel.facts.notes)
        facts = parcel.facts
        self.sent_others += bool(facts.keys) + len(facts.removed) + len(facts.rulings) + len(facts.ties)
