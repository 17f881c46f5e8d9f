"""Around a match, which units are worth quoting: the outcome, rather than the words that matched."""

from __future__ import annotations

from deja.recall import units
from deja.recall.plan import HOW, WHY, Plan
from deja.recall.rank import Match
from deja.store import ids
from deja.store.reader import Store
from deja.text.safe import clipped, quoted

# What a unit is worth before its words are looked at.
_ROLE_WORTH = {units.NOTE: 2.0, units.AGENT: 0.7, units.USER: 0.45, units.COMMAND: 0.25, units.ERROR: 0.0}
_PREFIXES = {units.USER: "user: ", units.COMMAND: "ran ok: ", units.ERROR: "error: ", units.NOTE: "note: "}
# How much of its worth a unit keeps, by its turn's distance from the match. Outcomes follow their questions.
_BY_TURN = {-1: 0.4, 0: 1.0, 1: 0.55, 2: 0.25}


class Quote:
    def __init__(self, match: Match, turn: int, numbers: memoryview, terms: str, mask: int, time: int) -> None:
        self.match, self.turn, self.terms, self.mask, self.time = match, turn, terms, mask, time
        position, self.start, self.end, self.flags = numbers
        self.record = ids.record_id(match.conversation, turn, position)
        self.role = self.flags & units.ROLE
        self.value = 0.0
        self.text = ""

    def load(self, store: Store) -> str:
        """The line to show."""
        if not self.text:
            column = "detail" if self.role == units.ERROR else "text"
            sql = f"SELECT substr({column}, ?, ?) FROM records WHERE id = ?"
            text = quoted(
                (store.value(sql, self.start + 1, self.end - self.start, self.record) or "").replace("**", "")
            )
            text = text.lstrip("#").lstrip()
            self.text = _PREFIXES.get(self.role, "") + (clipped(text, 160) if self.role == units.ERROR else text)
        return self.text


def quotes(plan: Plan, match: Match) -> list[Quote]:
    """The quotable units around a match, in order, each with its value."""
    found: list[Quote] = []
    anchor = 0
    for passage in match.passages:
        lines, masks = passage.terms.split("\n"), passage.unit_masks()
        for i, flags in enumerate(passage.numbers[3::4]):
            if (passage.id, i) == match.anchor:
                anchor = len(found)
            if flags & units.ROLE not in (units.OTHER, units.ERROR) and not flags & (units.EMPTY | units.DISPROVED):
                numbers = passage.numbers[4 * i : 4 * i + 4]
                found.append(Quote(match, passage.turn, numbers, lines[i], masks[i], passage.time))
    matched = plan.weight(match.reach) or 1.0
    first_of = {quote.record: i for i, quote in reversed(list(enumerate(found)))}
    for i, quote in enumerate(found):
        distance = i - anchor if i >= anchor else 2 * (anchor - i)
        opens = 0.25 / (1 + i - first_of[quote.record]) if quote.flags & (units.CLOSING | units.FIX) else 0
        place = _BY_TURN[quote.turn - match.turn] * (0.15 + opens + 0.5 / (1 + distance / 2))
        quote.value = _worth(plan, quote) * (place + plan.weight(quote.mask) / matched)
    return found


def _worth(plan: Plan, quote: Quote) -> float:
    flags = quote.flags
    worth = _ROLE_WORTH[quote.role]
    if flags & (units.CLOSING | units.FIX):
        worth += 0.3
    if flags & units.CAUSE:
        worth += 0.5 if plan.intent == WHY else 0.25
    if flags & (units.RULE | units.EXCEPTION):
        worth += 0.25
    if flags & units.CODE or quote.role == units.COMMAND:
        worth += 0.4 if plan.intent == HOW else 0.1
    if flags & units.GUESS and not flags & (units.CLOSING | units.FIX):
        worth *= 0.3
    if quote.terms.count(" ") < 5 and not flags & units.CODE and quote.role != units.NOTE:
        worth *= 0.4
    return worth
