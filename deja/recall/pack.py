"""Fill a budget with the most valuable whole bundles."""

from __future__ import annotations

from deja.recall import block, units
from deja.recall.evidence import Quote, quotes
from deja.recall.plan import Plan
from deja.recall.rank import Match
from deja.store.reader import Store

HEADING = 32  # bytes, about
WORTHWHILE = 0.25  # of the best quote's value


class Packed:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.keys: list[int] = []
        self.cut: list[tuple[Quote, str]] = []


def pack(store: Store, plan: Plan, matches: list[Match], budget: int, shown: set[int]) -> Packed:
    packed = Packed()
    pool = []
    for match in matches:
        for quote in quotes(plan, match):
            quote.value *= (match.score / matches[0].score) ** 2
            pool.append(quote)
    pool.sort(key=lambda quote: -quote.value / (1 + (quote.end - quote.start) / 1500))
    chosen: list[Quote] = []
    used = 0
    for quote in pool[:40]:
        if quote.value < WORTHWHILE * pool[0].value:
            continue
        if any(_repeats(quote, other) for other in chosen):
            continue
        heading = (
            0
            if any((other.match.conversation, other.turn) == (quote.match.conversation, quote.turn) for other in chosen)
            else HEADING
        )
        if used + heading + quote.end - quote.start > (budget if chosen else block.ROOM):
            continue
        cost = heading + block.size([quote.load(store)])
        if used + cost <= (budget if chosen else block.ROOM):
            chosen.append(quote)
            used += cost
    order = {match.conversation: i for i, match in reversed(list(enumerate(matches)))}
    chosen.sort(key=lambda quote: (order[quote.match.conversation], quote.record, quote.start))
    last = None
    for quote in chosen:
        if (quote.match.conversation, quote.turn) != last:
            last = (quote.match.conversation, quote.turn)
            packed.lines.append(block.heading(store.conversation(last[0]), quote.turn, quote.time, quote.match.label))
        packed.lines.append(quote.text)
        packed.keys.append(units.checksum(quote.text))
    if shown.intersection(packed.keys):
        return Packed()
    return packed


def _repeats(quote: Quote, other: Quote) -> bool:
    ours, theirs = set(quote.terms.split()), set(other.terms.split())
    return len(ours & theirs) >= 0.8 * len(ours)
