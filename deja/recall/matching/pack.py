"""Fill a budget with the most valuable bundles, each whole or not at all."""

from __future__ import annotations

from deja.evidence import block
from deja.index import units
from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.recall.matching.quotes import ONLY_WITH_ITS_RULE, Quote, quotes
from deja.store.reader import Conversation
from deja.store.scope import Scope

CONSIDERED = 30
SHORTEST = 50  # bytes, of a quote that is worth looking for room for
ALIKE = 0.75  # of a quote's terms, already said by one that is in, for it to add nothing


class Packed:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.keys: list[int] = []  # checksums of the quotes, for `Seen.shown`
        self.cut: list[tuple[Quote, str]] = []  # what was left out, and why
        self.reason = ""  # why there are no lines


class _Packer:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.chosen: list[Quote] = []
        self._conversations: dict[int, Conversation] = {}
        self._headings: dict[tuple[int, int, bool], str] = {}
        self.used = 0

    def heading(self, quote: Quote) -> str:
        match, entry = quote.match, _entry(quote)
        if entry not in self._headings:
            if match.conversation not in self._conversations:
                self._conversations[match.conversation] = self.scope.conversation(match.conversation)
            self._headings[entry] = block.heading(
                self._conversations[match.conversation], quote.turn, quote.time, match.label
            )
        return self._headings[entry]

    def add(self, bundle: list[Quote], budget: int) -> bool:
        """Take all of a bundle's quotes if they fit."""
        if self.used + sum([len(quote.text) or quote.end - quote.start for quote in bundle]) * 0.9 > budget:
            return False
        entries = {_entry(quote): quote for quote in bundle}
        for quote in self.chosen:
            entries.pop(_entry(quote), None)
        cost = block.size([*map(self.heading, entries.values()), *(quote.load(self.scope) for quote in bundle)])
        if self.used + cost > budget:
            return False
        self.chosen += bundle
        self.used += cost
        return True

    def lines(self) -> list[str]:
        """Notes, then the newest conversation; within one, the order in which things were said; the replaced last."""
        newest: dict[int, int] = {}
        for quote in self.chosen:
            newest[quote.match.conversation] = max(quote.time, newest.get(quote.match.conversation, 0))
        ordered = sorted(
            self.chosen,
            key=lambda q: (q.match.replaced, q.role != units.NOTE, -newest[q.match.conversation], q.record, q.start),
        )
        lines, last = [], None
        for quote in ordered:
            if _entry(quote) != last:
                last = _entry(quote)
                lines.append(self.heading(quote))
            lines.append(quote.text)
        return lines


def pack(scope: Scope, plan: Plan, matches: list[Match], budget: int, shown: set[int]) -> Packed:
    """The lines for some matches, best first. The best bundle may take a whole block, whatever the budget."""
    packed, packer = Packed(), _Packer(scope)
    pool = _pool(scope, plan, matches)
    if not pool or pool[0].value <= ONLY_WITH_ITS_RULE:
        packed.reason = "the match holds no outcome to quote"
        return packed
    if units.checksum(pool[0].load(scope)) in shown:
        packed.keys = [units.checksum(pool[0].text)]
        packed.reason = "this conversation has already been given the evidence"
        return packed
    if not packer.add(_bundle(pool[0], pool, []), max(budget, block.ROOM)):
        source = packer.heading(pool[0])
        packed.lines = [f"{source} has more on this than fits here: deja show {source[1:].split()[0]}"]
        packed.keys = [units.checksum(pool[0].text)]
        return packed
    for quote in pool[1:CONSIDERED] + [quote for quote in pool[CONSIDERED:] if quote.match.replaced]:
        if budget - packer.used < SHORTEST or quote.value <= ONLY_WITH_ITS_RULE:
            break
        if quote in packer.chosen:
            continue
        one_subject = quote.match.is_brief(quote.turn) and quote.match.brief
        if quote.value < pool[0].value - P.FILLER and not (one_subject or quote.match.replaced):
            packed.cut.append((quote, "adds little"))
            continue
        if quote.end - quote.start > budget - packer.used:
            packed.cut.append((quote, "does not fit"))
            continue
        ours = set(quote.terms.split())
        if any(len(ours.intersection(other.terms.split())) >= ALIKE * len(ours) for other in packer.chosen):
            packed.cut.append((quote, "repeats another"))
        elif shown and units.checksum(quote.load(scope)) in shown:
            packed.cut.append((quote, "already shown"))
        elif not packer.add(_bundle(quote, pool, packer.chosen), budget):
            packed.cut.append((quote, "does not fit"))
    packed.lines = packer.lines()
    packed.keys = [units.checksum(quote.text) for quote in packer.chosen]
    return packed


def _entry(quote: Quote) -> tuple[int, int, bool]:
    return quote.match.conversation, quote.turn, quote.match.replaced


def _pool(scope: Scope, plan: Plan, matches: list[Match]) -> list[Quote]:
    """Each quote once, at its best value, the best first. Of what was replaced, only the gist."""
    best: dict[tuple[int, int], Quote] = {}
    outdated = {(match.conversation, match.turn + near) for match in matches if match.replaced for near in (-1, 0, 1)}
    for match in matches:
        found = quotes(plan, match, matches[0].reach)
        if match.lender:
            found = [quote for quote in found if quote.load(scope)]
        if match.replaced:
            found = sorted(found, key=lambda quote: (not quote.flags & (units.RULE | units.CLOSING), -quote.value))[:1]
        for quote in found:
            if not match.replaced and quote.turn != match.turn and (match.conversation, quote.turn) in outdated:
                continue
            quote.value -= P.RUNNER_UP_COST * (1 - match.score / matches[0].score)
            key = (quote.record, quote.start)
            if key not in best or quote.value > best[key].value:
                best[key] = quote
    return sorted(best.values(), key=lambda quote: (quote.match.replaced, -quote.value))


def _bundle(quote: Quote, pool: list[Quote], chosen: list[Quote]) -> list[Quote]:
    """A quote, and for a rule the exceptions that stand apart from it in its turn or the next."""
    if not quote.flags & (units.RULE | units.EXCEPTION):
        return [quote]
    partner = units.EXCEPTION if quote.flags & units.RULE else units.RULE
    return [quote] + [
        other
        for other in pool
        if other.flags & partner
        and other is not quote
        and other not in chosen
        and other.match.conversation == quote.match.conversation
        and (other.record == quote.record or (other.role == units.USER and other.turn == quote.turn + 1))
        and (partner == units.EXCEPTION or other.start < quote.start)
    ]
