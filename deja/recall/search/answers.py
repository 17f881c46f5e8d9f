"""A search as an agent gets it: pages of the quotes that are most likely to hold the answer, under their turns."""

from __future__ import annotations

from deja.evidence import paging
from deja.evidence.entry import Citation, Entry, Line, cite
from deja.evidence.fitting import Room
from deja.index import units
from deja.recall.search.excerpts import REPLACED_NOTE
from deja.recall.search.find import Hit, Results
from deja.recall.search.precedence import Precedence, precedence
from deja.recall.search.query import Query
from deja.recall.search.quotes import Quote, by_turn, quotes
from deja.recall.search.ranking import Group
from deja.store import ids
from deja.store.scope import Scope

FACT_FLOOR, ANALYSIS_FLOOR = 4.0, 7.0  # how far below the best value a quote is still given
QUOTES = 120  # the most, over all pages
ALIKE = 0.9  # of a quote's terms, already said by one that is in, for it to add nothing
POINTED = 0.8  # of the best score, for a hit with nothing to quote to be named all the same


def answer(scope: Scope, results: Results, budget: int, paged: bool = True) -> list[list[Entry]]:
    """An item for each turn, in the order of pages of some budget in tokens. A larger one takes weaker quotes."""
    with scope.store.snapshot():
        groups = [hit.group for hit in results.hits if hit.group]
        floor = ANALYSIS_FLOOR if budget > paging.DEPTHS["fact"] else FACT_FLOOR
        found, order = _chosen(scope, results.query, groups, floor) if groups else ([], Precedence())
        pages = _Pages(scope, order, paging.room(budget, results.remarks(), paged))
        items = [[entry] for entry in pages.filled(found)]
        quoted = {ids.locate_turn(quote.turn)[1] for quote in found}
        hits = [hit for hit in results.hits if hit.score >= POINTED * results.hits[0].score]
        unquoted = [hit for hit in hits if not items or (hit.conversation.id not in quoted and not _is_quotable(hit))]
        named = [[_unquoted(scope, hit)] for hit in unquoted]
        return named[:1] + items + named[1:] if unquoted[:1] == hits[:1] else items + named


def _chosen(scope: Scope, query: Query, groups: list[Group], floor: float) -> tuple[list[Quote], Precedence]:
    """The quotes that are worth giving, in the order in which they get room."""
    repeats = [each for group in groups for repeat in group.repeats for each in repeat.passages]
    turns, repeated = by_turn([each for group in groups for each in group.passages]), by_turn(repeats)
    order = precedence(scope, query, [held[0] for held in turns.values()])
    needed: dict[int, list[int]] = {key: [] for key in (*order.whole, *order.decided, *repeated)}
    needed |= {ids.turn_key(passage): [passage] for passage, _ in order.verdicts}
    found = quotes(scope, query, turns | repeated, needed)
    verdicts = [quote for quote in found if any(unit.place in order.verdicts for unit in quote.units)]
    kept = [quote for quote in found[:QUOTES] if quote.value >= found[0].value - floor]
    kept += [quote for quote in found if quote.turn in order.whole]
    kept = sorted(verdicts + kept, key=lambda quote: (quote.turn in repeated, order.is_outdated(quote.turn)))
    return _distinct(kept), order


class _Pages:
    def __init__(self, scope: Scope, order: Precedence, room: int) -> None:
        self.scope, self.order, self.room = scope, order, room
        self._citations: dict[int, Citation] = {}

    def filled(self, waiting: list[Quote]) -> list[Entry]:
        """The entries of one page after another."""
        entries: list[Entry] = []
        while waiting:
            page = self._page(waiting)
            waiting = [quote for quote in waiting if quote not in page]
            for turn in self._in_order(list(dict.fromkeys(quote.turn for quote in page))):
                own = sorted((q for q in page if q.turn == turn), key=lambda quote: quote.units[0].place)
                entries.append(Entry(self._citation(own[0]), [quote.line(self.scope) for quote in own]))
        return entries

    def _page(self, waiting: list[Quote]) -> list[Quote]:
        """The best that fit, each with its partners. If the very best does not, it alone, for `paging` to point to."""
        room = Room(self.room, measure=paging.weight)
        page: list[Quote] = []
        for quote in waiting:
            bundle = [each for each in (quote, *quote.partners) if each not in page]
            if page and sum(unit.length for each in bundle for unit in each.units) * 0.8 > room.left:
                continue
            headings = {each.turn: self._citation(each) for each in bundle if all(each.turn != q.turn for q in page)}
            if room.take(*headings.values(), *(each.line(self.scope) for each in bundle)):
                page += bundle
            elif not page:
                return bundle
        return page

    def _in_order(self, turns: list[int]) -> list[int]:
        """Notes, then decisions from the newest; the rest by worth; the outdated last. Neighbours read as they came."""
        places = {turn: place for place, turn in enumerate(turns)}
        exchanges = [turn for turn in sorted(turns) if turn in self.order.whole and turn - 1 in places]
        for turn in exchanges + exchanges[::-1]:
            places[turn] = places[turn - 1] = min(places[turn], places[turn - 1])
        decided, is_outdated = self.order.decided, self.order.is_outdated
        return sorted(turns, key=lambda turn: (is_outdated(turn), -decided.get(turn, 0), places[turn], turn))

    def _citation(self, quote: Quote) -> Citation:
        if quote.turn not in self._citations:
            project, conversation, turn = ids.locate_turn(quote.turn)
            source = self.scope.conversation(conversation)
            label = _label(self.scope, project, "replaced" * (quote.turn in self.order.replaced))
            self._citations[quote.turn] = cite(source, turn, quote.units[0].time, label)
        return self._citations[quote.turn]


def _distinct(found: list[Quote]) -> list[Quote]:
    kept: dict[Quote, set[str]] = {}
    for quote in found:
        ours = set(quote.terms.split())
        if all(len(ours & theirs) < ALIKE * len(ours) for theirs in kept.values()):
            kept[quote] = ours
    return list(kept)


def _is_quotable(hit: Hit) -> bool:
    passages = hit.group.passages if hit.group else []
    return any(units.is_quotable(flags) for each in passages for flags in each.passage.flags)


def _label(scope: Scope, project: int, mark: str = "") -> str:
    elsewhere = "" if project in scope.projects else f"project {scope.store.project(project).name}"
    return ", ".join(filter(None, (mark, elsewhere)))


def _unquoted(scope: Scope, hit: Hit) -> Entry:
    """For a match in a title, an edit, an error or literal text: its excerpts if they are whole, or a pointer."""
    citation = cite(hit.conversation, hit.turn, hit.time, _label(scope, hit.project))
    if hit.excerpts and hit.excerpts[0].kind == REPLACED_NOTE:
        return Entry(citation, [], remark="a replaced note matches; it no longer holds")
    if hit.excerpts and not any("…" in (excerpt.text[:1], excerpt.text[-1:]) for excerpt in hit.excerpts):
        return Entry(citation, [Line(excerpt.kind, excerpt.text) for excerpt in hit.excerpts])
    return Entry(citation, [], remark=f"{paging.INSUFFICIENT}: what matches is too long to quote; show it by its id")
