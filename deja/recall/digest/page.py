"""A digest's lines, and how a budget is shared among its sections."""

from __future__ import annotations

from deja.evidence.entry import DATED, INLINE, PLAIN, Citation, Entry, Line
from deja.evidence.fitting import Room, size

TARGET = 2100  # bytes: about 550 tokens with the frame
NOTES_EXTRA = 800  # that standing notes may add, since people wrote them in order to be read

NOTES, FINDINGS, PROGRESS, DECISIONS, COMMANDS, ERRORS, FILES = range(7)
# For each: its key in JSON, its heading, its share of the page, and its most lines.
SECTIONS = (
    ("notes", "Notes:", 0.25, 30),
    ("findings", "Findings:", 0.4, 6),
    ("in_progress", "Last in progress:", 0.22, 3),
    ("decisions", "Recent decisions:", 0.4, 6),
    ("commands", "Commands that work:", 0.15, 6),
    ("errors", "Recurring errors:", 0.13, 3),
    ("files", "Most edited:", 0.1, 3),
)


class Point(Entry):
    """One line of a digest."""

    __slots__ = ("key", "line", "source")

    def __init__(self, source: Citation, line: Line, dated: bool = False, quoting: Line | None = None) -> None:
        """`quoting` is the same evidence as the prompt hook would give it, if that is in other words."""
        super().__init__(source, [line], DATED if dated else INLINE)
        self.source, self.line, self.key = source, line, (quoting or line).key


class Digest:
    def __init__(self, subject: str, title: str, candidates: dict[int, list[Point]], budget: int) -> None:
        """`candidates` are each section's points, best first."""
        candidates = {section: standing(points) for section, points in candidates.items()}
        self.subject, self.title = subject, title
        self.sections: dict[int, list[Point]] = {section: [] for section in sorted(candidates)}
        self._candidates = candidates
        room = budget - size(caption(title), *[_more_notes(999)] * bool(candidates.get(NOTES)))
        shares = sum(SECTIONS[section][2] for section, points in candidates.items() if points)
        left = room - sum(
            self._fill(section, int(room * SECTIONS[section][2] / (shares or 1))) for section in self.sections
        )
        for section in sorted(self.sections, key=lambda section: (section != NOTES, bool(self.sections[section]))):
            left -= self._fill(section, left)
        if NOTES in self.sections:
            self._fill(NOTES, left + NOTES_EXTRA * (budget == TARGET))

    def entries(self) -> list[Entry]:
        """The page, or nothing if there is nothing to say."""
        found: list[Entry] = []
        for section, points in self.sections.items():
            found += [caption(SECTIONS[section][1]), *points] if points else []
            if section == NOTES and (left_out := len(self._candidates[NOTES]) - len(points)):
                found.append(_more_notes(left_out))
        return [caption(self.title), *found] if found else []

    def keys(self) -> list[int]:
        return [point.key for points in self.sections.values() for point in points]

    def _fill(self, section: int, budget: int) -> int:
        """Add what fits. Returns the bytes used."""
        chosen, candidates, room = self.sections[section], self._candidates[section], Room(budget)
        _, heading, _, most = SECTIONS[section]
        for point in candidates:
            if point not in chosen and len(chosen) < most:
                if room.take(point, *[caption(heading)] * (not chosen)):
                    chosen.append(point)
                elif section == PROGRESS:  # an outcome means nothing without what was asked
                    break
        chosen.sort(key=(lambda point: -point.source.time) if section in (FINDINGS, DECISIONS) else candidates.index)
        return budget - room.left


def standing(points: list[Point]) -> list[Point]:
    """A digest has no room for what was rejected."""
    return [point for point in points if not point.source.rejected]


def caption(text: str) -> Entry:
    return Entry(None, [Line(PLAIN, "", remark=text)])


def _more_notes(count: int) -> Entry:
    return caption(f"({count} more: deja notes list)")
