"""Score passages for a query: by their own words, by the turns around them, and by their conversation as a whole."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from deja.index import reader, units
from deja.index.passage import Passage
from deja.recall.search.candidates import NEAR, Candidates, Sieve
from deja.recall.search.query import Query, saturated
from deja.store import history, ids

# What each sign adds to a score. They are rounded from a fit of the log odds that a conversation is the one that was
# asked for. Those of words are for a weight as great as that of the words in the best passage.
OWN = 2.0  # the passage's BM25
BY_COUNT = 2.3  # the number of words in it, whatever they weigh
IN_ORDER = 3.1  # pairs of words as the query has them
NEAR_WORDS, NEAR_AROUND = 2.0, 1.7  # stand-ins for missing words: in it, and in its turn and those on either side
ASKED = 0.8  # the words at the start of its turn
WHOLE = 2.8  # the conversation's BM25, taking its passages for occurrences
CLOSING = 0.5  # it has some of the turn's last message
PERIOD = 3.7  # it lies in the period that the query names
PASTE = 0.7  # against, for the log of how far into one long prompt it lies: a pasted transcript has every word
# Factors, which are chosen rather than fitted.
HERE = 1.04  # the current project's come first among equals
NOTE, SUBAGENT = 1.3, 0.95
REPLACED, REJECTED = 0.3, 0.5  # a note that a later one replaced; a turn that the user marked as wrong

WHOLE_B = 0.5
LEAST_RUNS = 3  # of one prompt, for it to be a script's
LONGEST = 2000  # passages of a conversation that are counted


@dataclass(eq=False, repr=False)
class Scored:
    passage: Passage
    mask: int  # the query's words in it
    score: float


@dataclass(eq=False, repr=False)
class Group:
    """A conversation's passages, best first. Each note is a group by itself."""

    passages: list[Scored]
    repeats: list[Group] = field(default_factory=list)  # other runs of its script, which match in the same way
    unread: list[int] = field(default_factory=list)  # the conversations of yet more


class Scorer:
    def __init__(self, sieve: Sieve, candidates: Candidates) -> None:
        self.scope, self.sieve, self.candidates, self.query = sieve.scope, sieve, candidates, candidates.query
        total = history.count(self.scope) or 1
        self.usual_passages = self.query.passages / total
        self.usual_length = reader.usual_length(self.scope)
        self.whole_weights = [
            word.kind * math.log(1 + (total - len(holding) + 0.5) / (len(holding) + 0.5)) / math.log(1 + total)
            for word, holding in zip(self.query.own, candidates.conversations, strict=False)
        ]
        self._whole, self._turn = cache(self._conversation_bm25), cache(self._turn_signs)

    def scored(self, numbers: list[int]) -> list[Scored]:
        found = [Scored(each, self.query.mask(each.terms), 0) for each in reader.passages(self.scope, numbers)]
        scale = heaviest(self.query, found)
        for each in found:
            each.score = self.standing(each.passage) * max(0.1, self._words(each) / scale + self._signs(each.passage))
        return found

    def _words(self, scored: Scored) -> float:
        query, terms, mask = self.query, scored.passage.terms, scored.mask
        project, conversation, turn = ids.locate_passage(scored.passage.id)
        score = OWN * query.bm25(terms, mask, len(terms) / self.usual_length) + BY_COUNT * query.by_count(mask)
        score += IN_ORDER * query.in_order(terms) + NEAR_WORDS * query.near_weight(mask)
        if self.sieve.outlines[conversation].is_notes:  # the notes beside a note are about other things
            return score + (ASKED + WHOLE) * query.weight(mask) + NEAR_AROUND * query.near_weight(mask)
        return score + self._turn(project, conversation, turn) + WHOLE * self._whole(project, conversation)

    def _signs(self, passage: Passage) -> float:
        period = self.query.plan.period
        score = PERIOD * period.closeness(passage.time) if period else 0.0
        if any(flags & units.ROLE in (units.AGENT, units.COMMAND, units.NOTE) for flags in passage.flags):
            return score + CLOSING * any(flags & units.CLOSING for flags in passage.flags)
        return score if passage.is_title else score - PASTE * math.log(1 + passage.id - first_of_turn(passage.id))

    def standing(self, passage: Passage) -> float:
        """A factor for where it was said, and by whom."""
        project, conversation, turn = ids.locate_passage(passage.id)
        factor = HERE if self.scope.owns(project, conversation) else 1.0
        factor *= REJECTED if turn in self.scope.rejected.get(conversation, ()) else 1.0
        if passage.flags[0] & units.ROLE == units.NOTE:
            return factor * (REPLACED if passage.flags[0] & units.DISPROVED else NOTE)
        return factor * (SUBAGENT if self.sieve.outlines[conversation].is_subagent else 1.0)

    def _turn_signs(self, project: int, conversation: int, turn: int) -> float:
        first = ids.passage_id(project, conversation, turn)
        asked = self.candidates.mask((first, first))
        around = self.candidates.mask(ids.passage_range(project, conversation, max(0, turn - 1), turn + 1))
        return ASKED * self.query.weight(asked) + NEAR_AROUND * self.query.near_weight(around)

    def _conversation_bm25(self, project: int, conversation: int) -> float:
        span = ids.passage_range(project, conversation)
        length = reader.count(self.scope, project, conversation, LONGEST) / self.usual_passages
        listed = zip(self.whole_weights, self.candidates.lists, strict=False)
        return sum([weight * saturated(each.count(span), length, WHOLE_B) for weight, each in listed])


def first_of_turn(passage: int) -> int:
    return ids.passage_id(*ids.locate_passage(passage))


def heaviest(query: Query, scored: list[Scored]) -> float:
    """The most weight that any of some passages holds."""
    return max((query.weight(each.mask) + NEAR * query.near_weight(each.mask) for each in scored), default=0) or 1.0


def ranked(sieve: Sieve, candidates: Candidates, scored: list[Scored]) -> list[Group]:
    """Best first, and of equals the newest. The runs of a script that nothing in the query tells apart are one."""
    groups: dict[int, Group] = {}
    for each in sorted(scored, key=lambda each: (round(each.score, 6), each.passage.time), reverse=True):
        conversation = ids.conversation_of(each.passage.id)
        key = each.passage.id if sieve.outlines[conversation].is_notes else conversation
        groups.setdefault(key, Group([])).passages.append(each)
        groups[key].unread += candidates.unread.get(each.passage.id, ())
    runs: dict[tuple[int, str, float], list[Group]] = defaultdict(list)
    for group in groups.values():
        project, conversation, _ = ids.locate_passage(group.passages[0].passage.id)
        if script := sieve.script(conversation):
            held = candidates.mask(ids.passage_range(project, conversation))
            runs[project, script, candidates.query.weight(held)].append(group)
    for best, *others in runs.values():
        best.repeats = others if len(others) + 1 >= LEAST_RUNS else []
    folded = {id(other) for group in groups.values() for other in group.repeats}
    return [group for group in groups.values() if id(group) not in folded]
