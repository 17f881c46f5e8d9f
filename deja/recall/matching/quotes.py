"""Around a match, which units are worth quoting: the outcome, rather than the words that matched."""

from __future__ import annotations

import math

from deja.evidence import entry
from deja.evidence.entry import Line
from deja.index import reader, units
from deja.index.passage import Passage, Unit
from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.store.scope import Scope
from deja.text.english.intent import HOW, WHY
from deja.text.english.vocabulary import is_ordinary
from deja.text.markdown import plain

ONLY_WITH_ITS_RULE = -100.0  # the value of an exception that is not worth quoting by itself
FIX_UNITS = 4  # after a failure, that are taken for its fix rather than for a later one's
ERRAND_TERMS = 3  # beyond the prompt's, in a user's sentence that tells nothing

_ROLES = {units.USER: entry.USER, units.COMMAND: entry.RAN, units.NOTE: entry.NOTE}


class Quote:
    """A unit that a match may be answered with."""

    def __init__(self, match: Match, unit: Unit, mask: int) -> None:
        self.match, self.unit, self.mask = match, unit, mask
        self.reverses = unit.place == match.verdict  # it is the sentence that undoes an earlier match
        self.value = 0.0
        self._line: Line | None = None

    def line(self, scope: Scope) -> Line:
        """Its text is empty if it is another project's, and nothing of it may cross."""
        if self._line is None:
            role, text = self.unit.role, reader.text(scope, self.unit)
            text = text if role == units.COMMAND else plain(text)
            if lender := self.match.lender:
                text = lender.ran(text.partition("\n")[0]) if role == units.COMMAND else lender.said(text)
            self._line = Line(_ROLES.get(role, entry.PLAIN), text)
        return self._line


def quotes(plan: Plan, match: Match, reach: int) -> list[Quote]:
    """The units worth quoting around a match, in order, each with its value. `reach` is that of the best match."""
    matched, count = plan.weight(reach) or 1.0, reach.bit_count() or 1
    brief = set(filter(match.is_brief, match.episode()))
    kept: list[Quote] = []
    record = place = 0
    words = 0.0
    for quote in _quotable(plan, match, match.episode()):
        place, before = (place + 1, words) if quote.unit.record == record else (0, 0.0)
        record = quote.unit.record
        words = plan.weight(quote.mask) / matched
        held = 1.0 if quote.reverses else P.BY_COUNT * quote.mask.bit_count() / count + (1 - P.BY_COUNT) * words
        quote.value = held + P.CARRY * before + _worth(plan, quote, place)
        fixes = match.went_away and quote.unit.flags & units.FIX and len(kept) < FIX_UNITS
        if match.lender and quote.unit.role == units.COMMAND:
            fixes = quote.unit.record in match.lender.commands
        if fixes:
            quote.value += 2 * P.SIGN
        if fixes or quote.reverses or _belongs(plan, quote, words, bool(before), quote.unit.turn in brief):
            kept.append(quote)
        elif quote.unit.flags & units.EXCEPTION:
            quote.value = ONLY_WITH_ITS_RULE
            kept.append(quote)
    return kept


def _quotable(plan: Plan, match: Match, turns: set[int]) -> list[Quote]:
    """The quotable units of some turns; for an error, only those after it. The prompt is not quoted to itself."""
    found = []
    for passage in match.passages:
        if passage.turn in turns:
            for i, flags in enumerate(passage.flags):
                if not units.is_quotable(flags) or (match.by_error and _precedes(passage, i, match)):
                    continue
                if flags & units.ROLE != units.USER or not plan.repeats(passage.lines[i]):
                    found.append(Quote(match, passage.unit(i), plan.in_units(passage)[i]))
    return found


def _precedes(passage: Passage, unit: int, match: Match) -> bool:
    """A pasted error is listed after the rest of its message, which may well explain it."""
    return (passage.id, unit) < match.anchor if match.went_away else passage.turn < match.turn


def _belongs(plan: Plan, quote: Quote, words: float, follows: bool, brief: bool) -> bool:
    """Whether a unit may be quoted at all. Among the many of a long turn, their values decide."""
    match, flags = quote.match, quote.unit.flags
    if match.lender:
        return quote.unit.role == units.AGENT and bool(flags & (units.FIX | units.CLOSING | units.CAUSE))
    if match.by_error and not brief and quote.unit.role == units.USER:  # the rest of the paste
        return False
    if flags == units.USER and match.concluded and _only_names_the_subject(plan, quote):
        return False
    if words >= P.ON_SUBJECT:
        return True
    if match.went_away and not brief and quote.unit.turn == match.turn:  # it ends with the task that the error held up
        return bool(flags & units.FIX)
    if quote.unit.role == units.COMMAND:
        return brief and (plan.intent.kind == HOW or bool(flags & units.FIX))
    if quote.mask or follows or flags & units.CAUSE or match.by_error or match.brief:
        return True
    return not (match.concluded or any(match.verdict))  # other sentences of the outcome are on the subject


def _only_names_the_subject(plan: Plan, quote: Quote) -> bool:
    """Whether a user's words just set the agent going, as "Read the billing docs" does."""
    others = [term for term in quote.unit.terms.split() if term not in plan.all]
    return len(others) <= ERRAND_TERMS and all(map(is_ordinary, others))


def _worth(plan: Plan, quote: Quote, place: int) -> float:
    """What a unit is worth whatever its words, as the `place`th of its message."""
    flags, role, intent = quote.unit.flags, quote.unit.role, plan.intent.kind
    if role == units.NOTE:
        return 1.0
    signs: float = (quote.unit.turn == quote.match.turn) + bool(flags & units.CLOSING) - math.log(1 + place)
    signs -= bool(flags & (units.LISTED | units.GUESS))
    if role == units.USER:
        signs += 1 if intent == WHY else -1
    elif role == units.COMMAND:
        signs += 1 if intent == HOW else -1
    if flags & units.CAUSE and (intent == WHY or quote.match.by_error):
        signs += 1
    if flags & units.CODE and intent != WHY:
        signs += 1
    return P.SIGN * signs - P.LENGTH * min(quote.unit.length, 500)  # what is needed stays needed
