"""What one block is made of, as it is put together. Fast zone."""

from __future__ import annotations

from deja.evidence.entry import Entry
from deja.evidence.fitting import Room
from deja.text.english.periods import date


class Offer:
    def __init__(self, budget: int) -> None:
        self.room, self._budget = Room(budget), budget
        self.entries: list[Entry] = []
        self.kinds: list[str] = []  # what each is, in words for the user
        self.keys: list[int] = []  # for `Seen.shown`
        self.left_out: list[tuple[Entry, str]] = []  # and why

    @property
    def used(self) -> int:
        return self._budget - self.room.left

    def add(self, kind: str, entry: Entry, keys: list[int] | None = None) -> bool:
        """Take an entry if it fits. `keys` are any that it has beside those of its lines."""
        if entry.citation and entry.citation.rejected:
            self.leave(entry, "was rejected")
            return False
        if not self.room.take(entry):
            self.leave(entry, "does not fit")
            return False
        self.entries.append(entry)
        self.kinds.append(kind)
        self.keys += [*(keys or ()), *(line.key for line in entry.lines)]
        return True

    def extend(self, other: Offer) -> None:
        for kind, entry in zip(other.kinds, other.entries, strict=True):
            self.add(kind, entry)

    def leave(self, entry: Entry, why: str) -> None:
        self.left_out.append((entry, why))

    def summary(self) -> str:
        counts = {kind: self.kinds.count(kind) for kind in self.kinds if kind}
        return ", ".join(kind if kind.endswith("work") else f"{n} {kind}{'s' * (n > 1)}" for kind, n in counts.items())

    def notice(self) -> str:
        """One short line for the user: what was recalled, and from when. It quotes nothing."""
        sources = [entry.citation for entry in self.entries if entry.citation]
        if not sources:
            return ""
        days = sorted({date(source.time) for source in sources})
        when = days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"
        more = f"deja show {sources[0].id}" if len(sources) == 1 else "deja log"
        return f"deja recalled {self.summary()} from {when} ({more})"
