"""Around the best passages, the stretches that could be quoted, each with the odds that it holds the answer."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field

from deja.evidence import entry
from deja.evidence.entry import Line
from deja.index import reader, units
from deja.index.passage import Unit
from deja.recall.search.query import Query
from deja.recall.search.ranking import Scored, first_of_turn, heaviest
from deja.store import ids
from deja.store.scope import Scope
from deja.text.english.intent import HOW
from deja.text.markdown import plain

SIZE = 300  # characters, up to which neighbouring units are quoted together
TURNS = 24  # the best, that are quoted from
FOLLOWED, PRECEDED = 8, 4  # of those, for which the next turn and the one before are too
PASSAGES, GIST = 4, 12  # of a turn: the best, with their neighbours; and those that open or close it

# What each sign adds to a value. They are rounded from a fit of the log odds that a quote holds the answer.
OWN, BY_COUNT = 1.6, 1.0  # its BM25, and the number of words in it
BEFORE, IN_PASSAGE, ASKED = 0.8, 1.4, 0.8  # the words in the quote before it, in its passage, and in the turn's prompt
WORDLESS = 1.6  # against, if it has none
TURN, CONVERSATION = 0.4, 0.34  # for each point of their scores
AFTER = 0.34  # for each point by which the turn before scores better: that one asks, and this one settles it
CLOSING, CODE, CAUSE, TYPED, RUNNABLE = 0.6, 1.1, 0.6, -0.3, 0.8
DEPTH = 0.9  # against, for the log of how far into its message it is
NOTE = 2.0  # chosen rather than fitted: someone wrote it down to be found

Turns = dict[int, list[Scored]]  # the passages of each turn, by its key, both best first

_ROLES = {units.USER: entry.USER, units.COMMAND: entry.RAN, units.NOTE: entry.NOTE}


@dataclass(eq=False)
class Quote:
    """Some units of one message."""

    units: list[Unit]
    flags: int = 0  # those that any of them has
    value: float = 0.0
    partners: list[Quote] = field(default_factory=list)  # a rule's exceptions, or an exception's rule
    _line: Line | None = None

    @property
    def turn(self) -> int:
        """Its key."""
        return ids.turn_key(self.units[0].place[0])

    @property
    def terms(self) -> str:
        return "".join(unit.terms for unit in self.units)

    def has(self, flag: int) -> bool:
        return bool(self.flags & flag)

    def line(self, scope: Scope) -> Line:
        if self._line is None:
            role, texts = self.units[0].role, [reader.text(scope, unit) for unit in self.units]
            text = texts[0] if role == units.COMMAND else plain("\n".join(texts))
            self._line = Line(_ROLES.get(role, entry.PLAIN), text)
        return self._line


def by_turn(scored: list[Scored]) -> Turns:
    turns: Turns = defaultdict(list)
    for each in sorted(scored, key=lambda each: -each.score):
        turns[ids.turn_key(each.passage.id)].append(each)
    return dict(turns)


def quotes(scope: Scope, query: Query, turns: Turns, needed: dict[int, list[int]]) -> list[Quote]:
    """The best first. `needed` are more turns to quote from, each with any passages that have to be read."""
    scale = heaviest(query, [each for held in turns.values() for each in held])
    scores = {key: held[0].score for key, held in turns.items()}
    conversations = {ids.locate_turn(key)[1]: score for key, score in reversed(scores.items())}
    least = min(*scores.values(), max(scores.values()) / 2)
    found: dict[int, list[Quote]] = {}
    for key in dict.fromkeys([*_wanted(turns), *needed]):
        _, conversation, turn = ids.locate_turn(key)
        if scope.seen.holds(conversation, turn):
            continue
        best = needed.get(key, []) + [each.passage.id for each in turns.get(key, ())]
        found[key], score = _of_turn(scope, query, key, best, scale), scores.get(key, least)
        if found[key] and found[key][0].units[0].role == units.NOTE:  # the notes beside it are about other things
            standing = (TURN + CONVERSATION) * score + NOTE
        else:
            standing = TURN * score + CONVERSATION * conversations.get(conversation, least)
            standing += AFTER * max(0, scores.get(key - 1, least) - score)
        for quote in found[key]:
            quote.value += standing
    for key, own in found.items():
        for quote in own:
            if quote.flags & (units.RULE | units.EXCEPTION):
                quote.partners = _partners(quote, own, found.get(key + 1, []))
    return sorted((quote for own in found.values() for quote in own), key=lambda q: (-q.value, -q.units[0].time))


def _wanted(turns: Turns) -> list[int]:
    """The keys of the best turns and of their neighbours."""
    best = list(turns)[:TURNS]
    talk = [key for key in best if turns[key][0].passage.flags[0] & units.ROLE != units.NOTE]
    return [*best, *(key + 1 for key in talk[:FOLLOWED]), *(k - 1 for k in talk[:PRECEDED] if ids.locate_turn(k)[2])]


def _of_turn(scope: Scope, query: Query, key: int, best: list[int], scale: float) -> list[Quote]:
    """A turn's quotes in order, valued without regard to the turn's own score. `best` are some of its passages."""
    project, conversation, turn = ids.locate_turn(key)
    first, last = ids.passage_range(project, conversation, turn, turn)
    beside = {number + step for number in best[:PASSAGES] for step in (-1, 0, 1) if first <= number + step < last}
    passages = {each.id: each for each in reader.gist(scope, (first, last), GIST) + reader.passages(scope, [*beside])}
    found: list[Quote] = []
    asked = ""
    for number in sorted(passages):
        for unit in passages[number].units():
            asked += unit.terms if unit.role == units.USER and number == first_of_turn(number) else ""
            if not units.is_quotable(unit.flags) or (unit.role == units.USER and query.plan.repeats(unit.terms)):
                continue
            if found and found[-1].units[0].record == unit.record and unit.end - found[-1].units[0].start <= SIZE:
                found[-1].units.append(unit)
            else:
                found.append(Quote([unit]))
            found[-1].flags |= unit.flags
    in_passage = {number: query.weight(query.mask(each.terms)) for number, each in passages.items()}
    in_prompt, before = query.weight(query.mask(asked)), 0
    for quote in found:
        opening, terms = quote.units[0], quote.terms
        mask, length = query.mask(terms), sum(unit.length for unit in quote.units)
        words = OWN * query.bm25(terms, mask, length / 400, b=0.5) + BY_COUNT * query.by_count(mask)
        words += BEFORE * query.weight(before & ~mask) + IN_PASSAGE * in_passage[opening.place[0]]
        words += ASKED * in_prompt * (opening.role != units.USER)
        quote.value, before = words / scale - WORDLESS * (not mask) + _signs(query, quote), mask
    return found


def _signs(query: Query, quote: Quote) -> float:
    opening, intent = quote.units[0], query.plan.intent.kind
    runnable = opening.role == units.COMMAND or quote.has(units.CODE)
    value = CLOSING * quote.has(units.CLOSING) + CODE * quote.has(units.CODE) + CAUSE * quote.has(units.CAUSE)
    value += TYPED * (opening.role == units.USER) + RUNNABLE * (runnable and intent == HOW)
    return value - DEPTH * math.log(1 + opening.start / 500)


def _partners(quote: Quote, own: list[Quote], following: list[Quote]) -> list[Quote]:
    """A rule's exceptions may stand apart from it in its message, or in the user's next."""
    message = [other for other in own if other is not quote and other.units[0].record == quote.units[0].record]
    if quote.has(units.RULE):
        replies = [other for other in following if other.units[0].role == units.USER]
        return [other for other in message + replies if other.has(units.EXCEPTION)]
    earlier = [other for other in message if other.units[0].start < quote.units[0].start]
    return [other for other in earlier if other.has(units.RULE)][-1:]
