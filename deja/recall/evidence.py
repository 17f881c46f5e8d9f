"""Around a match, which units are worth quoting: the outcome, rather than the words that matched."""

from __future__ import annotations

from deja.recall import parameters as P
from deja.recall import units
from deja.recall.plan import HOW, WHY, Plan
from deja.recall.rank import Match
from deja.store import ids
from deja.store.reader import Store
from deja.text.safe import quoted

_PREFIXES = {units.USER: "user: ", units.COMMAND: "ran ok: ", units.NOTE: "note: "}
_SPAN = "SELECT substr(text, ?, ?) FROM records WHERE id = ?"


class Quote:
    __slots__ = ("end", "flags", "mask", "match", "record", "role", "start", "terms", "text", "time", "turn", "value")

    def __init__(self, match: Match, turn: int, time: int, numbers: memoryview, terms: str, mask: int) -> None:
        self.match, self.turn, self.time, self.terms, self.mask = match, turn, time, terms, mask
        position, self.start, self.end, self.flags = numbers
        self.record = ids.record_id(match.conversation, turn, position)
        self.role = self.flags & units.ROLE
        self.value = 0.0
        self.text = ""

    def load(self, store: Store) -> str:
        """The line to show. Markdown's emphasis and fences cost bytes and say nothing."""
        if not self.text:
            text = store.value(_SPAN, self.start + 1, self.end - self.start, self.record) or ""
            self.text = _PREFIXES.get(self.role, "") + quoted(text if self.role == units.COMMAND else _unmarked(text))
        return self.text


def quotes(plan: Plan, match: Match) -> list[Quote]:
    """The quotable units around a match, in order, each with its value."""
    matched = plan.weight(match.reach) or 1.0
    links = _links(plan, match, matched)
    found: list[Quote] = []
    anchor = 0
    for passage in match.passages:
        if links[passage.turn] < P.LINKED:
            continue
        lines, masks, numbers = passage.terms.split("\n"), passage.unit_masks(), passage.numbers
        for i, flags in enumerate(numbers[3::4]):
            if (passage.id, i) == match.anchor:
                anchor = len(found)
            if units.is_quotable(flags) and not (flags & units.ROLE == units.USER and plan.repeats(lines[i])):
                found.append(Quote(match, passage.turn, passage.time, numbers[4 * i : 4 * i + 4], lines[i], masks[i]))
    before = record = place = 0
    for quote in found:
        place = place + 1 if quote.record == record else 0
        value = _worth(plan, quote, place) + P.LINK * (links[quote.turn] - 1)
        value += (P.OWN_WORDS * plan.weight(quote.mask) + P.WORDS_BEFORE * plan.weight(before & ~quote.mask)) / matched
        quote.value, before, record = value, quote.mask, quote.record
    if match.by_error:
        found = found[anchor:]
    return [quote for quote in found if quote.flags & (units.FIX | units.CLOSING)] if match.borrowed else found


def _links(plan: Plan, match: Match, matched: float) -> dict[int, float]:
    """How surely each turn is on the match's subject, up to 1."""
    masks: dict[int, int] = {}
    follow_ups = set()  # turns whose prompt brings no subject of its own: "so what is it then"
    for passage in match.passages:
        if passage.turn not in masks and len(passage.terms.partition("\n")[0].split()) <= P.FOLLOW_UP_TERMS:
            follow_ups.add(passage.turn)
        masks[passage.turn] = masks.get(passage.turn, 0) | passage.mask
    links = dict.fromkeys(masks, 0.0)
    if match.flags & units.ROLE != units.NOTE:  # the notes beside a note are about other things
        for turn, mask in masks.items():
            brief = (1.0 if max(turn, match.turn) in follow_ups else 0.5) if match.is_brief(turn) else 0.0
            links[turn] = min(1.0, max(brief, plan.weight(mask) / matched))
    if match.turn + 2 in links:  # only by way of the turn between
        links[match.turn + 2] *= links.get(match.turn + 1, 0)
    return links | {match.turn: 1.0}


def _worth(plan: Plan, quote: Quote, place: int) -> float:
    """What a unit is worth whatever its words, as the `place`th of its message."""
    flags, role = quote.flags, quote.role
    if role == units.NOTE:
        return 1.0
    worth = -P.LENGTH * (quote.end - quote.start)
    if flags & units.CLOSING or (role == units.USER and plan.intent == WHY):
        worth += P.OPENING / (1 + place / 2)
    if flags & units.FIX:
        worth += P.SIGN
    if flags & (units.LISTED | units.GUESS) or role == units.COMMAND:
        worth -= P.SIGN
    holds_code = flags & units.CODE or role == units.COMMAND
    if plan.intent == WHY:
        worth += (2 * P.SIGN if flags & units.CAUSE else 0) - (P.SIGN if holds_code else 0)
    elif plan.intent == HOW and holds_code:
        worth += 2 * P.SIGN
    return worth


def _unmarked(text: str) -> str:
    lines = []
    fenced = False
    for line in map(str.strip, text.split("\n")):
        if line.startswith("```"):
            fenced = not fenced
            lines.append("`")
        elif fenced:
            lines.append(line.removesuffix("\\"))
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            lines.append(line.lstrip("# ").replace("**", "").rstrip(":") + ":")
        elif line.strip("|-: "):
            pieces = line.split("`")
            pieces[::2] = [piece.replace("**", "") for piece in pieces[::2]]
            lines.append("`".join(pieces))
    return " ".join(lines)
