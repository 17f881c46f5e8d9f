"""Fill a budget with the most valuable bundles, each whole or not at all."""

from __future__ import annotations

import math

from deja.evidence import block
from deja.evidence.entry import Citation, Entry, cite
from deja.evidence.fitting import Room
from deja.index import units
from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.recall.matching.quotes import ONLY_WITH_ITS_RULE, Quote, appraise, quotes
from deja.store.scope import Scope

CONSIDERED = 30
LINE = 30  # bytes that a quote is charged beside its own, so that scraps do not crowd in
SHORTEST = 50  # bytes, of a quote that is worth looking for room for
ALIKE = 0.75  # of a quote's terms, already said by one that is in, for it to add nothing


class Packed:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.keys: list[int] = []  # for `Seen.shown`
        self.cut: list[tuple[Quote, str]] = []  # what was left out, and why
        self.reason = ""  # why there are no entries


class _Packer:
    def __init__(self, scope: Scope, budget: int) -> None:
        self.scope, self.room = scope, Room(budget)
        self.chosen: list[Quote] = []
        self._citations: dict[tuple[int, int, bool], Citation] = {}

    def citation(self, quote: Quote) -> Citation:
        if _source(quote) not in self._citations:
            conversation = self.scope.conversation(quote.match.conversation)
            self._citations[_source(quote)] = cite(conversation, quote.unit.turn, quote.unit.time, quote.match.label)
        return self._citations[_source(quote)]

    def add(self, bundle: list[Quote]) -> bool:
        """Take all of a bundle's quotes if they fit."""
        if sum([quote.unit.length for quote in bundle]) * 0.9 > self.room.left and self.chosen:
            return False
        cited = set(map(_source, self.chosen))
        headings = dict.fromkeys([self.citation(quote) for quote in bundle if _source(quote) not in cited])
        fits = self.room.take(*headings, *(quote.line(self.scope) for quote in bundle))
        self.chosen += bundle if fits else []
        return fits

    def entries(self) -> list[Entry]:
        """Notes, then what holds the likeliest answer, and the replaced last; within one, the order of saying.

        Brief turns each come to a conclusion, which may differ: among them the newest leads.
        """
        lead: dict[int, float] = {}
        by_time = self.chosen[0].match.brief or any(quote.match.is_later for quote in self.chosen)
        for quote in self.chosen:
            lead[quote.match.conversation] = max(
                quote.unit.time if by_time else quote.value, lead.get(quote.match.conversation, -math.inf)
            )

        def order(quote: Quote) -> tuple[float, ...]:
            match, unit = quote.match, quote.unit
            return match.replaced, unit.role != units.NOTE, -lead[match.conversation], unit.record, unit.start

        found: list[Entry] = []
        for quote in sorted(self.chosen, key=order):
            if not found or found[-1].citation is not self.citation(quote):
                found.append(Entry(self.citation(quote), []))
            found[-1].lines.append(quote.line(self.scope))
        return found


def pack(scope: Scope, plan: Plan, matches: list[Match], budget: int, shown: set[int]) -> Packed:
    """The entries for some matches, best first. The best bundle may take a whole block, whatever the budget."""
    packed, packer = Packed(), _Packer(scope, max(budget, block.ROOM))
    pool = _pool(scope, plan, matches)
    if not matches[0].brief:  # a long turn has other things to say than one that cannot fit
        pool = [q for q in pool if q.unit.length < block.ROOM or q.unit.flags & units.RULE] or pool
    if not pool or pool[0].value <= ONLY_WITH_ITS_RULE:
        packed.reason = "the match holds no outcome to quote"
        return packed
    packed.keys = [pool[0].line(scope).key]
    if packed.keys[0] in shown:
        packed.reason = "this conversation has already been given the evidence"
        return packed
    if not packer.add(_bundle(pool[0], pool, [])):
        source = packer.citation(pool[0])
        packed.entries = [Entry(source, [], remark=f"has more on this than fits here: deja show {source.id}")]
        return packed
    packer.room.left -= max(0, block.ROOM - budget)
    odds = {quote: math.exp(quote.value - pool[0].value) for quote in pool}
    least = P.FILLER * sum(odds.values())
    density = {quote: odds[quote] / (quote.unit.length + LINE) for quote in pool}
    rest = sorted(pool[1:], key=lambda quote: (not quote.match.is_note, quote.match.replaced, -density[quote]))
    for quote in rest[:CONSIDERED] + [quote for quote in rest[CONSIDERED:] if quote.match.replaced]:
        if packer.room.left < SHORTEST:
            break
        if quote in packer.chosen or quote.value <= ONLY_WITH_ITS_RULE:
            continue
        one_subject = quote.match.is_brief(quote.unit.turn) and quote.match.brief
        ours = set(quote.unit.terms.split())
        if density[quote] < least and not (one_subject or quote.match.replaced or quote.reverses):
            packed.cut.append((quote, "adds little"))
        elif quote.unit.length > packer.room.left:
            packed.cut.append((quote, "does not fit"))
        elif any(len(ours.intersection(other.unit.terms.split())) >= ALIKE * len(ours) for other in packer.chosen):
            packed.cut.append((quote, "repeats another"))
        elif shown and quote.line(scope).key in shown:
            packed.cut.append((quote, "already shown"))
        elif not packer.add(_bundle(quote, pool, packer.chosen)):
            packed.cut.append((quote, "does not fit"))
    packed.entries = packer.entries()
    packed.keys = [quote.line(scope).key for quote in packer.chosen]
    return packed


def _source(quote: Quote) -> tuple[int, int, bool]:
    return quote.match.conversation, quote.unit.turn, quote.match.replaced


def _pool(scope: Scope, plan: Plan, matches: list[Match]) -> list[Quote]:
    """Each quote once, at its best value, the best first. Of what was replaced, only the gist."""
    best: dict[tuple[int, int], Quote] = {}
    outdated = {(match.conversation, match.turn + near) for match in matches if match.replaced for near in (-1, 0, 1)}
    for match in matches:
        for quote in quotes(plan, match):
            gone = (
                not match.replaced
                and quote.unit.turn != match.turn
                and (match.conversation, quote.unit.turn) in outdated
            )
            if not gone and (not match.lender or quote.line(scope).text):
                key = (quote.unit.record, quote.unit.start)
                if key not in best or (quote.reverses, match.score) > (best[key].reverses, best[key].match.score):
                    best[key] = quote
    pool = list(best.values())
    appraise(plan, pool, matches[0])
    pool.sort(key=lambda quote: (quote.match.replaced, -quote.value))
    replaced = sorted(
        [q for q in pool if q.match.replaced], key=lambda q: not q.unit.flags & (units.RULE | units.CLOSING)
    )
    gists = {quote.match: quote for quote in reversed(replaced)}
    return [quote for quote in pool if not quote.match.replaced or gists[quote.match] is quote]


def _bundle(quote: Quote, pool: list[Quote], chosen: list[Quote]) -> list[Quote]:
    """A quote, and for a rule the exceptions that stand apart from it in its turn or the next."""
    if not quote.unit.flags & (units.RULE | units.EXCEPTION):
        return [quote]
    partner = units.EXCEPTION if quote.unit.flags & units.RULE else units.RULE
    return [quote] + [
        other
        for other in pool
        if other.unit.flags & partner
        and other is not quote
        and other not in chosen
        and other.match.conversation == quote.match.conversation
        and (
            other.unit.record == quote.unit.record
            or (other.unit.role == units.USER and other.unit.turn == quote.unit.turn + 1)
        )
        and (partner == units.EXCEPTION or other.unit.start < quote.unit.start)
    ]
