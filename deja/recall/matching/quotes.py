"""Around a match, which units are worth quoting: the outcome, rather than the words that matched."""

from __future__ import annotations

import math

from deja.index import units
from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.store import ids
from deja.store.scope import Scope
from deja.text.english.intent import HOW, WHY
from deja.text.english.vocabulary import is_ordinary
from deja.text.safe import quoted

ONLY_WITH_ITS_RULE = -100.0  # the value of an exception that is not worth quoting by itself
FIX_UNITS = 4  # after a failure, that are taken for its fix rather than for a later one's
ERRAND_TERMS = 3  # beyond the prompt's, in a user's sentence that tells nothing

_PREFIXES = {units.USER: "user: ", units.COMMAND: "ran ok: ", units.NOTE: "note: "}
_SPAN = "SELECT substr(text, ?, ?) FROM records WHERE id = ?"


class Quote:
    def __init__(self, match: Match, turn: int, time: int, numbers: memoryview, terms: str, mask: int) -> None:
        self.match, self.turn, self.time, self.terms, self.mask = match, turn, time, terms, mask
        position, self.start, self.end, self.flags = numbers
        self.record = ids.record_id(match.conversation, turn, position)
        self.role = self.flags & units.ROLE
        self.reverses = False  # it is the sentence that undoes an earlier match
        self.value = 0.0
        self.text = ""

    def load(self, scope: Scope) -> str:
        """The line to show. Markdown's emphasis and fences cost bytes and say nothing."""
        if not self.text:
            text = scope.store.value(_SPAN, self.start + 1, self.end - self.start, self.record) or ""
            text = text if self.role == units.COMMAND else _unmarked(text)
            if lender := self.match.lender:
                text = lender.ran(text.partition("\n")[0]) if self.role == units.COMMAND else lender.said(text)
            self.text = text and _PREFIXES.get(self.role, "") + quoted(text)
        return self.text


def quotes(plan: Plan, match: Match, reach: int) -> list[Quote]:
    """The units worth quoting around a match, in order, each with its value. `reach` is that of the best match."""
    matched, count = plan.weight(reach) or 1.0, reach.bit_count() or 1
    brief = set(filter(match.is_brief, match.episode()))
    kept: list[Quote] = []
    record = place = 0
    words = 0.0
    for quote in _quotable(plan, match, match.episode()):
        place, before = (place + 1, words) if quote.record == record else (0, 0.0)
        record = quote.record
        words = plan.weight(quote.mask) / matched
        held = 1.0 if quote.reverses else P.BY_COUNT * quote.mask.bit_count() / count + (1 - P.BY_COUNT) * words
        quote.value = held + P.CARRY * before + _worth(plan, quote, place)
        fixes = match.went_away and quote.flags & units.FIX and len(kept) < FIX_UNITS
        if match.lender and quote.role == units.COMMAND:
            fixes = quote.record in match.lender.commands
        if fixes:
            quote.value += 2 * P.SIGN
        if fixes or quote.reverses or _belongs(plan, quote, words, bool(before), quote.turn in brief):
            kept.append(quote)
        elif quote.flags & units.EXCEPTION:
            quote.value = ONLY_WITH_ITS_RULE
            kept.append(quote)
    return kept


def _quotable(plan: Plan, match: Match, turns: set[int]) -> list[Quote]:
    """The quotable units of some turns; for an error, only those after it. The prompt is not quoted to itself."""
    found = []
    for passage in match.passages:
        if passage.turn in turns:
            lines, masks, numbers = passage.terms.split("\n"), passage.unit_masks(), passage.numbers
            for i, flags in enumerate(numbers[3::4]):
                if not units.is_quotable(flags) or (match.by_error and _precedes(passage.id, i, match)):
                    continue
                if flags & units.ROLE != units.USER or not plan.repeats(lines[i]):
                    quote = Quote(match, passage.turn, passage.time, numbers[4 * i : 4 * i + 4], lines[i], masks[i])
                    quote.reverses = (passage.id, i) == match.verdict
                    found.append(quote)
    return found


def _precedes(passage: int, unit: int, match: Match) -> bool:
    """A pasted error is listed after the rest of its message, which may well explain it."""
    return (passage, unit) < match.anchor if match.went_away else passage >> 8 < match.anchor[0] >> 8


def _belongs(plan: Plan, quote: Quote, words: float, follows: bool, brief: bool) -> bool:
    """Whether a unit may be quoted at all. Among the many of a long turn, their values decide."""
    match, flags = quote.match, quote.flags
    if match.lender:
        return quote.role == units.AGENT and bool(flags & (units.FIX | units.CLOSING | units.CAUSE))
    if match.by_error and not brief and quote.role == units.USER:  # the rest of the paste
        return False
    if flags == units.USER and match.concluded and _only_names_the_subject(plan, quote):
        return False
    if words >= P.ON_SUBJECT:
        return True
    if match.went_away and not brief and quote.turn == match.turn:  # it ends with the task that the error held up
        return bool(flags & units.FIX)
    if quote.role == units.COMMAND:
        return brief and (plan.intent.kind == HOW or bool(flags & units.FIX))
    if quote.mask or follows or flags & units.CAUSE or match.by_error or match.brief:
        return True
    return not (match.concluded or any(match.verdict))  # other sentences of the outcome are on the subject


def _only_names_the_subject(plan: Plan, quote: Quote) -> bool:
    """Whether a user's words just set the agent going, as "Read the billing docs" does."""
    others = [term for term in quote.terms.split() if term not in plan.all]
    return len(others) <= ERRAND_TERMS and all(map(is_ordinary, others))


def _worth(plan: Plan, quote: Quote, place: int) -> float:
    """What a unit is worth whatever its words, as the `place`th of its message."""
    flags, role, intent = quote.flags, quote.role, plan.intent.kind
    if role == units.NOTE:
        return 1.0
    signs = (quote.turn == quote.match.turn) + bool(flags & units.CLOSING) - math.log(1 + place)
    signs -= bool(flags & (units.LISTED | units.GUESS))
    if role == units.USER:
        signs += 1 if intent == WHY else -1
    elif role == units.COMMAND:
        signs += 1 if intent == HOW else -1
    if flags & units.CAUSE and (intent == WHY or quote.match.by_error):
        signs += 1
    if flags & units.CODE and intent != WHY:
        signs += 1
    return P.SIGN * signs - P.LENGTH * min(quote.end - quote.start, 500)  # what is needed stays needed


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
