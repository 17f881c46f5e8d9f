"""Around a match, which units are worth quoting: the outcome, rather than the words that matched."""

from __future__ import annotations

import math

from deja.evidence import entry
from deja.evidence.entry import Line
from deja.index import reader, units
from deja.index.passage import Passage, Unit
from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan, Weights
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
        self.before = self.after = 0  # the plan's terms in the units beside it in its message
        self.place = 0  # in its message
        self.is_fix = False  # it ended the failure that was asked about
        self.value = 0.0  # the log of the odds that it holds the answer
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


def quotes(plan: Plan, match: Match) -> list[Quote]:
    """The units that may be quoted around a match, in order."""
    brief = set(filter(match.is_brief, match.episode()))
    found = _quotable(plan, match, match.episode())
    for i in range(1, len(found)):
        before, quote = found[i - 1], found[i]
        if before.unit.record == quote.unit.record:
            quote.place, quote.before, before.after = before.place + 1, before.mask, quote.mask
    kept: list[Quote] = []
    for quote in found:
        unit = quote.unit
        quote.is_fix = bool(match.went_away and unit.flags & units.FIX and len(kept) < FIX_UNITS)
        if match.lender and unit.role == units.COMMAND:
            quote.is_fix = unit.record in match.lender.commands
        if quote.is_fix or quote.reverses or _belongs(plan, quote, unit.turn in brief):
            kept.append(quote)
        elif unit.flags & units.EXCEPTION:
            quote.value = ONLY_WITH_ITS_RULE
            kept.append(quote)
    return kept


def appraise(plan: Plan, pool: list[Quote], best: Match) -> None:
    """Give each quote its value. A word that most of them have tells none from the others."""
    masks = [quote.mask for quote in pool]
    holders = [sum([mask >> i & 1 for mask in masks]) for i in range(len(plan.terms))]
    telling = Weights(
        [t.weight * math.log((len(pool) + 1) / (n + 0.5)) for t, n in zip(plan.terms, holders, strict=True)]
    )
    top = max([telling[mask] for mask in masks], default=0) or 1.0
    count, asked = best.reach.bit_count() or 1, plan.weight(plan.asked) or 1.0
    for quote in pool:
        if quote.value > ONLY_WITH_ITS_RULE:
            mask = best.reach if quote.reverses else quote.mask
            words = P.BY_COUNT * mask.bit_count() / count + P.ASKED * plan.weight(mask & plan.asked) / asked
            words += (
                P.TELLING * min(top, telling[mask]) + P.CARRY * (telling[quote.before] + telling[quote.after])
            ) / top
            quote.value = words + P.RANK * quote.match.score / best.score + _worth(plan, quote)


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


def _belongs(plan: Plan, quote: Quote, brief: bool) -> bool:
    """Whether a unit may be quoted at all. Among the many of a long turn, their values decide."""
    match, flags = quote.match, quote.unit.flags
    if match.lender:
        return quote.unit.role == units.AGENT and bool(flags & (units.FIX | units.CLOSING | units.CAUSE))
    if match.by_error and not brief and quote.unit.role == units.USER:  # the rest of the paste
        return False
    if flags == units.USER and match.concluded and _only_names_the_subject(plan, quote):
        return False
    if plan.weight(quote.mask) >= P.ON_SUBJECT * (plan.weight(match.reach) or 1):
        return True
    if match.went_away and not brief and quote.unit.turn == match.turn:  # it ends with the task that the error held up
        return bool(flags & units.FIX)
    if quote.unit.role == units.COMMAND:
        return brief and (plan.intent.kind == HOW or bool(flags & units.FIX))
    if quote.mask or quote.before or flags & units.CAUSE or match.by_error or match.brief:
        return True
    return not (match.concluded or any(match.verdict))  # other sentences of the outcome are on the subject


def _only_names_the_subject(plan: Plan, quote: Quote) -> bool:
    """Whether a user's words just set the agent going, as "Read the billing docs" does."""
    others = [term for term in quote.unit.terms.split() if term not in plan.all]
    return len(others) <= ERRAND_TERMS and all(map(is_ordinary, others))


def _worth(plan: Plan, quote: Quote) -> float:
    """What a unit is worth whatever its words."""
    unit, match = quote.unit, quote.match
    flags, intent = unit.flags, plan.intent.kind
    if unit.role == units.NOTE:
        return 8 * P.SIGN
    signs = bool(flags & units.CLOSING) + bool(flags & units.CODE) + bool(flags & units.FIX) + 2 * quote.is_fix
    signs += bool(flags & units.CAUSE and match.by_error) + (unit.role == units.COMMAND and intent == HOW)
    signs -= (unit.role == units.USER) + (
        unit.place == match.anchor and not match.brief
    )  # it mostly restates the question
    slight = (
        (unit.turn >= match.turn)
        + bool(flags & units.CAUSE and intent == WHY)
        - bool(flags & (units.LISTED | units.GUESS))
    )
    return float(P.SIGN * (signs + slight / 2 - math.log(1 + quote.place) + 0.8 * math.log(1 + min(unit.length, 600))))
