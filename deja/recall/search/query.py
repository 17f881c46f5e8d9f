"""What is searched for: the query's own terms, and words that may stand in for them."""

from __future__ import annotations

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from deja.index import postings, reader
from deja.recall.matching.plan import Plan, Term
from deja.store.scope import Scope
from deja.text.english.near import neighbours
from deja.text.terms import terms

TERMS = 32
LEAST_KIND = 0.5  # what a generic word weighs here: someone who searches by hand chose each word
K1, B = 1.2, 0.9  # BM25's saturation and length normalisation
NEAR_TERMS, NEAR_KIND = 12, 0.3  # the heaviest terms that get near words, unless they are generic
NEAR_WORDS, NEAR_COSINE = 3, 0.5  # for each of them
SAME_COSINE = 0.72  # a word this near is reason enough to list a conversation
COMPLETIONS = 6
PAIRED = 2000  # characters of a query in which the order of words counts


class Word(NamedTuple):
    text: str
    weight: float
    kind: float  # what it weighs before its rarity is known
    passages: int  # that hold it
    stands_for: str = ""  # a term of the query, unless it is one
    suffices: bool = True


class Query:
    """`own` and `near` are the words that history knows. Sets of them are bit masks, over `words`."""

    def __init__(self, scope: Scope, text: str, typing: bool = False) -> None:
        """While someone is `typing`, the last word may be unfinished."""
        self.text, self.typing = text, typing
        self.plan = plan = Plan(scope, text, scope.allowed(), scope.now, TERMS)
        self.passages = sum(plan.totals.values())
        asked = sorted(plan.all.values(), key=lambda term: -term.weight)
        self.own = [_own(term) for term in asked if term.passages][:TERMS]
        self.near = self._completions(scope) if typing else []
        self.near += self._near(scope, [term for term in asked if term.kind >= NEAR_KIND][:NEAR_TERMS])
        self.words = self.own + self.near
        self._needles = [(f" {word.text} ", 1 << i) for i, word in enumerate(self.words)]
        self._bits = {word.text: 1 << i for i, word in enumerate(self.own)}
        self._usual = sum(word.weight for word in self.own) / (len(self.own) or 1)
        weights = {word.text: word.weight for word in self.own}
        self._pairs = {
            f" {one} {two} ": min(weights[one], weights[two])
            for one, two in pairwise(terms(text[:PAIRED]))
            if one != two and one in weights and two in weights
        }
        self.weight, self.near_weight = cache(self._weight), cache(self._near_weight)

    def mask(self, terms: str) -> int:
        """Which of the words are among some terms that stand between spaces."""
        return sum([bit for needle, bit in self._needles if needle in terms])

    def bm25(self, terms: str, mask: int, relative_length: float, b: float = B) -> float:
        own = zip(self.own, self._needles, strict=False)
        return sum([w.weight * saturated(terms.count(n), relative_length, b) for w, (n, bit) in own if mask & bit])

    def by_count(self, mask: int) -> float:
        """The weight of its own words in a mask, as if all weighed the same."""
        return self._usual * (mask % (1 << len(self.own))).bit_count()

    def in_order(self, terms: str) -> float:
        """The weight of the pairs of words that follow each other here as they do in the query."""
        return sum([weight for pair, weight in self._pairs.items() if pair in terms])

    def _weight(self, mask: int) -> float:
        return sum([word.weight for i, word in enumerate(self.own) if mask >> i & 1])

    def _near_weight(self, mask: int) -> float:
        """Of each term that a mask lacks, the best stand-in that it has."""
        best: dict[str, float] = {}
        for i, word in enumerate(self.near, len(self.own)):
            if mask >> i & 1 and not mask & self._bits.get(word.stands_for, 0):
                best[word.stands_for] = max(word.weight, best.get(word.stands_for, 0))
        return sum(best.values())

    def _near(self, scope: Scope, asked: list[Term]) -> list[Word]:
        close = {term: [pair for pair in neighbours(term.text) if pair[1] >= NEAR_COSINE] for term in asked}
        stems = {stem for pairs in close.values() for stem, _ in pairs}
        known = reader.frequencies(scope, sorted(stems - self.plan.all.keys()), self.plan.projects)
        found = []
        for term, pairs in close.items():
            for stem, cosine in [pair for pair in pairs if pair[0] in known][:NEAR_WORDS]:
                found.append(self._stand_in(term.text, _own(term), stem, known.pop(stem), cosine))
        return found

    def _completions(self, scope: Scope) -> list[Word]:
        start = self.text.rpartition(" ")[2].casefold()
        if len(start) < 2 or not start.isalnum():
            return []
        last = "".join(terms(start)[:1])
        model = _own(self.plan.all[last]) if last in self.plan.all else Word(start, 1, 1, 0)
        found = postings.completions(scope, start, self.plan.projects, COMPLETIONS)
        if not (found or model.passages):  # it has run into an ending that the stem lacks: "migrati"
            found = reader.frequencies(scope, [start[:-n] for n in (1, 2, 3) if len(start) > n + 3], self.plan.projects)
        return [self._stand_in(last, model, stem, n, 1) for stem, n in found.items() if stem not in self.plan.all]

    def _stand_in(self, term: str, model: Word, stem: str, passages: int, cosine: float) -> Word:
        rarity = 1 - math.log(passages) / math.log(self.passages + 30)
        weight = cosine * min(model.weight, model.kind * rarity)
        return Word(stem, weight, model.kind, passages, term, cosine >= SAME_COSINE)


def saturated(count: float, relative_length: float, b: float = B) -> float:
    return count * (K1 + 1) / (count + K1 * (1 - b + b * relative_length)) if count else 0.0


def _own(term: Term) -> Word:
    kind = max(term.kind, LEAST_KIND)
    return Word(term.text, term.weight * kind / term.kind, kind, term.passages)
