"""A digest's lines, and how a budget is shared among its sections."""

from __future__ import annotations

from deja.evidence import block
from deja.text.english.periods import date

TARGET = 2100  # bytes: about 550 tokens with the frame
NOTES_EXTRA = 800  # that standing notes may add, since people wrote them in order to be read

NOTES, FINDINGS, PROGRESS, DECISIONS, COMMANDS, ERRORS, FILES = range(7)
# For each: its key in JSON, its heading, its share of the page, and its most lines.
SECTIONS = (
    ("notes", "Notes:", 0.25, 30),
    ("findings", "Findings:", 0.4, 6),
    ("in_progress", "Last in progress:", 0.22, 3),
    ("decisions", "Recent decisions:", 0.4, 8),
    ("commands", "Commands that work:", 0.15, 6),
    ("errors", "Recurring errors:", 0.13, 3),
    ("files", "Most edited:", 0.1, 5),
)


class Line:
    """Text that has been through `quoted`, and where it comes from."""

    def __init__(self, source: str, time: int, text: str, dated: bool = False, remark: str = "") -> None:
        self.source, self.time, self.text = source, time, text + remark
        self.quote = text  # as the prompt hook would quote it
        self.shown = f"[{source} {date(time)}] {self.text}" if dated else f"[{source}] {self.text}"


class Digest:
    def __init__(self, subject: str, title: str, candidates: dict[int, list[Line]], budget: int) -> None:
        """`candidates` are each section's lines, best first. A line goes in whole or not at all."""
        self.subject, self.title = subject, title
        self.sections: dict[int, list[Line]] = {section: [] for section in sorted(candidates)}
        self.notes_left_out = 0
        self._candidates = candidates
        room = budget - block.size([title, self._more_notes(999)] if candidates.get(NOTES) else [title])
        shares = sum(SECTIONS[section][2] for section, lines in candidates.items() if lines)
        left = room - sum(
            self._fill(section, int(room * SECTIONS[section][2] / (shares or 1))) for section in self.sections
        )
        for section in sorted(self.sections, key=lambda section: (section != NOTES, bool(self.sections[section]))):
            left -= self._fill(section, left)
        if NOTES in self.sections:
            self._fill(NOTES, left + NOTES_EXTRA * (budget == TARGET))
            self.notes_left_out = len(candidates[NOTES]) - len(self.sections[NOTES])

    def lines(self) -> list[str]:
        """The page, or nothing if there is nothing to say."""
        found = []
        for section, lines in self.sections.items():
            found += [SECTIONS[section][1], *(line.shown for line in lines)] if lines else []
            found += [self._more_notes(self.notes_left_out)] if section == NOTES and self.notes_left_out else []
        return [self.title, *found] if found else []

    def _fill(self, section: int, room: int) -> int:
        """Add what fits. Returns the bytes used."""
        chosen, candidates = self.sections[section], self._candidates[section]
        _, heading, _, most = SECTIONS[section]
        used = 0
        for line in candidates:
            cost = block.size([line.shown] if chosen else [heading, line.shown])
            if line not in chosen and len(chosen) < most:
                if used + cost <= room:
                    chosen.append(line)
                    used += cost
                elif section == PROGRESS:  # an outcome means nothing without what was asked
                    break
        chosen.sort(key=(lambda line: -line.time) if section in (FINDINGS, DECISIONS) else candidates.index)
        return used

    @staticmethod
    def _more_notes(count: int) -> str:
        return f"({count} more: deja notes list)"
