"""From a prompt to weighted terms."""

from __future__ import annotations

import math

from deja.index import reader
from deja.index.passage import Passage
from deja.recall.matching import parameters as P
from deja.shell.pastes import without_hosts
from deja.store.scope import Scope
from deja.text.english.intent import TASK, Intent
from deja.text.english.near import neighbours
from deja.text.english.periods import find_period
from deja.text.english.vocabulary import COMMON, EVERYDAY, GENERIC, STOP, is_grammar, spellings
from deja.text.terms import is_unspaced, joined, tokens, words

MAX_PROMPT = 200_000  # characters analysed: half from each end of anything longer
LONG_PROMPT = 500  # characters
MANY_TOKENS = 80
MAX_TOKENS = 3000  # distinct ones


class Term:
    def __init__(self, text: str, kind: float) -> None:
        self.text = text
        self.kind = kind  # what the word weighs before its rarity is known
        self.passages = 0  # that hold it
        self.weight = 0.0


class Weights(dict[int, float]):
    """The weight of each mask, worked out when first asked for."""

    def __init__(self, weights: list[float]) -> None:
        super().__init__({0: 0.0} | {1 << i: weight for i, weight in enumerate(weights)})

    def __missing__(self, mask: int) -> float:
        found = self[mask] = self[mask & -mask] + self[mask & mask - 1]
        return found


class Plan:
    """`terms` are the known ones, heaviest first. Sets of them are bit masks, in that order."""

    def __init__(
        self, scope: Scope, prompt: str, projects: list[int], now: float, limit: int = P.TERMS, near: bool = False
    ) -> None:
        if len(prompt) > MAX_PROMPT:
            prompt = f"{prompt[: MAX_PROMPT // 2]}\n{prompt[-MAX_PROMPT // 2 :]}"
        self.prompt = prompt
        self.intent = Intent(prompt)
        self.is_long = len(prompt) > LONG_PROMPT
        self.period = find_period(self.intent.words, now)
        found, names = _terms(without_hosts(prompt), self.period.words if self.period else [])
        self.totals = reader.totals(scope, projects)
        self.projects = list(self.totals)  # those that have any passages
        for text, count in reader.frequencies(scope, list(found), self.projects).items():
            found[text].passages = count
        _weigh(found, names, sum(self.totals.values()))
        self.all = found
        ranked = sorted(found.values(), key=lambda term: -term.weight)
        self.terms = [term for term in ranked if term.passages][:limit]
        self.typed = len(self.terms)  # near words come after these
        self.unknown = [term for term in ranked if not term.passages]
        self.total = sum(term.weight for term in ranked)
        if near and self.intent.kind != TASK and not self.is_long:  # a task names things as the code does
            self.terms += _near_terms(scope, ranked, found, self.projects, sum(self.totals.values()))
        self.needles = [(f" {term.text} ", 1 << i) for i, term in enumerate(self.terms)]
        self.weight = Weights([term.weight for term in self.terms]).__getitem__  # of a mask
        self.in_hand = 0  # the terms that the live conversation has, once candidates have been looked for
        self._asked = -1
        self._in_passages: dict[int, int] = {}
        self._in_units: dict[int, list[int]] = {}

    @property
    def asked(self) -> int:
        """The terms of the prompt's questions, or else of its last sentence. The rest gives the setting."""
        if self._asked < 0:
            sentences = (
                self.prompt[-2000:].strip().replace("? ", "?\n").replace(". ", "\n").replace("! ", "\n").split("\n")
            )
            question = " ".join([sentence for sentence in sentences if "?" in sentence]) or sentences[-1]
            self._asked = self.mask(f" {joined(tokens(question))} ")
        return self._asked

    def mask(self, terms: str) -> int:
        """Which of the plan's terms are among some that stand between spaces."""
        return sum([bit for needle, bit in self.needles if needle in terms])

    def in_passage(self, passage: Passage) -> int:
        if passage.id not in self._in_passages:
            self._in_passages[passage.id] = self.mask(passage.terms)
        return self._in_passages[passage.id]

    def in_units(self, passage: Passage) -> list[int]:
        """The mask of each unit of a passage."""
        masks = self._in_units.get(passage.id)
        if masks is None:
            present, lines = self.in_passage(passage), passage.lines
            masks = self._in_units[passage.id] = [0] * len(lines)
            for needle, bit in self.needles:
                if present & bit:
                    for i, line in enumerate(lines):
                        if needle in line:
                            masks[i] |= bit
        return masks

    def repeats(self, terms: str) -> bool:
        """Whether some terms add nothing to the prompt's own."""
        return all(map(self.all.__contains__, terms.split()))


def _terms(prompt: str, time_words: list[str]) -> tuple[dict[str, Term], list[tuple[str, list[str]]]]:
    """The prompt's distinct terms, and its compound names with their parts."""
    found: dict[str, Term] = {}
    plain: set[str] = set()
    names = []
    distinct = list(dict.fromkeys(tokens(prompt)))
    if len(distinct) > MANY_TOKENS:  # a paste is told by its rare words, and by none of its ids and counts
        distinct = [token for token in distinct if _may_tell(token.decode().lower().strip("."))]
    elif time_words:
        distinct = [token for token in distinct if token.decode().lower().strip(".") not in time_words]
    for token in distinct[:MAX_TOKENS]:
        for whole, parts in words(token):
            for text in parts or [whole]:
                if text not in found:
                    found[text] = Term(text, _kind(text))
            if whole and parts:
                found[whole] = Term(whole, _compound_kind(whole, token))
                names.append((whole, parts))
            else:
                plain.update(parts or [whole])
    return found, [(whole, [part for part in parts if part not in plain]) for whole, parts in names]


def _may_tell(word: str) -> bool:
    singular = word.removesuffix("s")
    ordinary = word in STOP or singular in GENERIC or singular in COMMON or singular in EVERYDAY
    return not (ordinary or len(word) < 3 or _is_serial(word))


def _kind(text: str) -> float:
    """What a term weighs before its rarity is known."""
    if not text.isascii():  # half of the character pairs in unspaced text straddle two words
        return P.GENERIC_WEIGHT if is_grammar(text) else P.COMMON_WEIGHT if is_unspaced(text[0]) else 1.0
    forms = spellings(text)
    if not GENERIC.isdisjoint(forms) or _is_serial(text):
        return P.GENERIC_WEIGHT
    return P.EVERYDAY_WEIGHT if not EVERYDAY.isdisjoint(forms) else 1.0 if COMMON.isdisjoint(forms) else P.COMMON_WEIGHT


def _compound_kind(text: str, token: bytes) -> float:
    """Plain words with hyphens between them are as often English ("one-off") as a name."""
    if _kind(text) == P.GENERIC_WEIGHT:
        return P.GENERIC_WEIGHT
    return 1.0 if token.islower() and all(map(bytes.isalpha, token.rstrip(b".").split(b"-"))) else P.NAME_WEIGHT


def _is_serial(text: str) -> bool:
    """A number, hash or id, which is new each time and so no sign of a new subject."""
    return not text.isalpha() and sum(map(str.isdigit, text)) * 3 > len(text) and (len(text) > 4 or text.isdigit())


def _weigh(found: dict[str, Term], names: list[tuple[str, list[str]]], passages: int) -> None:
    for term in found.values():
        if term.passages and term.kind < P.COMMON_WEIGHT and _is_serial(term.text) and not term.text.isdigit():
            term.kind = P.COMMON_WEIGHT  # "200ms" or a hash is no sign of a new subject, but it is of a known one
        term.weight = term.kind * _rarity(term.passages, passages)
    demoted: set[str] = set()
    for whole, parts in names:
        if found[whole].passages:
            demoted.update(parts)
        else:  # its parts have to stand in for it
            found[whole].weight *= P.PART_WEIGHT
    for part in demoted:
        found[part].weight *= P.PART_WEIGHT


def _near_terms(
    scope: Scope, ranked: list[Term], found: dict[str, Term], projects: list[int], passages: int
) -> list[Term]:
    """Words of the history that mean much the same as the prompt's."""
    offered = [
        (text, cosine * term.kind, term)
        for term in [term for term in ranked if term.kind > P.GENERIC_WEIGHT][: P.NEAR_TERMS]
        for text, cosine in neighbours(term.text)[: P.NEAR_LOOKED]
        if text not in found
    ]
    counts = reader.frequencies(scope, list({text for text, _, _ in offered}), projects) if offered else {}
    near: dict[str, Term] = {}
    taken: list[Term] = []
    for text, closeness, source in offered:
        if text in counts and text not in near and taken.count(source) < P.NEAR_EACH:
            term = near[text] = Term(text, min(_kind(text), P.COMMON_WEIGHT))
            term.passages, term.weight = counts[text], P.NEAR * closeness * _rarity(counts[text], passages)
            taken.append(source)
    return sorted(near.values(), key=lambda term: -term.weight)[: P.NEAR_ALL]


def _rarity(holders: int, passages: int) -> float:
    """From 0 to 1. It is scaled to the history's size, so that one gate holds for all."""
    return 1 - math.log(holders or 1) / math.log(passages + 30)
