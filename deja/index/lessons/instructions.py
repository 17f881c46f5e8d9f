"""Instructions that the user has given in several conversations, in nearly the same words."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from deja.index.lessons import table
from deja.index.lessons.table import Lesson
from deja.index.units import checksum
from deja.shell.pastes import pasted_errors
from deja.store.reader import Stored
from deja.text.english import orders
from deja.text.terms import whole_terms

LONGEST_PROMPT = 700  # a longer one is a plan or a paste, whose orders hold for that task only
FEWEST_TERMS, MOST_TERMS = 2, 12
ALIKE = 0.66  # the share of their terms that two wordings of one instruction have in common
HABIT = 4  # conversations, from which it need not be worded as a rule
RESENT = 600  # seconds
REQUEST = 0.5  # what one counts for that is not worded as a rule

_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\w))+[?]?")
_EXTENSION = re.compile(r"(?<=\w)\.\w{1,4}\b")
_BREAK = re.compile(r"[,;]| - | (?:and|then|but) ")
_FILLER, _NO_ORDER, _NORM = map(re.compile, (orders.FILLER, orders.NO_ORDER, orders.NORM))
_ABSOLUTE, _RULED_OUT = re.compile(orders.ABSOLUTE, re.IGNORECASE), re.compile(orders.RULED_OUT)


@dataclass
class Clause:
    said: Stored
    start: int
    end: int
    terms: frozenset[str]
    ruled_out: frozenset[str]  # of its terms
    is_norm: bool  # it is worded as a rule
    is_task: bool  # it is what a conversation was opened for, which may reverse an instruction but makes none


def instructions(prompts: list[Stored], weight: Callable[[int], float]) -> Iterator[Lesson]:
    clauses = [clause for prompt in sorted(prompts, key=lambda prompt: prompt.time) for clause in _clauses(prompt)]
    holders: dict[str, list[int]] = defaultdict(list)
    for number, clause in enumerate(clauses):
        for term in clause.terms:
            holders[term].append(number)
    wordings = {terms: _alike(terms, clauses, holders) for terms in dict.fromkeys(clause.terms for clause in clauses)}
    told: list[frozenset[str]] = []
    for terms, group in sorted(wordings.items(), key=lambda item: (-len(_each(item[1])), -len(item[0]))):
        if len(each := _each(_since_last_reversal(group))) < 2:
            continue
        counts = Counter(term for clause in each for term in clause.terms)
        core = frozenset(term for term in terms if 2 * counts[term] > len(each))
        own = core if any(_ABSOLUTE.search(c.said.text, c.start, c.end) for c in each) else core - orders.ERRANDS
        stated = sum(clause.is_norm for clause in each) > 1 or len(each) >= HABIT
        if not stated or not own or any(_overlaps(own, other) for other in told):
            continue
        told.append(own)
        shown = min(
            reversed(_since_last_reversal(group)),
            key=lambda clause: (len(core - clause.terms), not clause.is_norm, max(1, len(clause.terms - core))),
        )
        key = checksum(" ".join(sorted(core, key=lambda term: (-counts[term], term))[:FEWEST_TERMS]))
        lesson = Lesson(table.INSTRUCTION, key, {table.WORDS: (shown.said.id, shown.start, shown.end)})
        lesson.sources, lesson.calls = [clause.said.id for clause in reversed(each)], len(each) - 1
        lesson.worth = sum(weight(c.said.time) * (1 if c.is_norm else REQUEST) for c in each) ** 0.7
        yield lesson


def _overlaps(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _clauses(prompt: Stored) -> Iterator[Clause]:
    """Each sentence of a prompt that may be an order, and each part of one."""
    text = prompt.text
    if len(text) > LONGEST_PROMPT or text.startswith("/") or "```" in text or pasted_errors(text):
        return
    for sentence in _SENTENCE.finditer(text):
        breaks = list(_BREAK.finditer(text, *sentence.span()))
        starts, ends = [sentence.start(), *(b.end() for b in breaks)], [*(b.start() for b in breaks), sentence.end()]
        for start, end in dict.fromkeys([sentence.span(), *zip(starts, ends, strict=True)]):
            lower = text[start:end].lower().replace("’", "'")
            filler = _FILLER.match(lower)
            order = lower[filler.end() if filler else 0 :]
            terms = whole_terms(_EXTENSION.sub("", order))
            if FEWEST_TERMS <= len(terms) <= MOST_TERMS and _may_order(order, start == sentence.start()):
                ruled_out = terms & whole_terms(" ".join(_RULED_OUT.findall(order)))
                is_norm = bool(_NORM.search(order))
                is_task = prompt.turn <= 1 and not (is_norm or sentence.start())
                yield Clause(prompt, end - len(order), end - order.endswith("?"), terms, ruled_out, is_norm, is_task)


def _may_order(words: str, opens_sentence: bool) -> bool:
    """Two words after a comma are as likely the end of a list."""
    is_whole = opens_sentence or words.count(" ") > 1 or _NORM.match(words) or "." in words
    return bool(is_whole) and not (words.isascii() and _NO_ORDER.match(words)) and "://" not in words


def _alike(terms: frozenset[str], clauses: list[Clause], holders: dict[str, list[int]]) -> list[Clause]:
    shared = Counter(chain.from_iterable(holders[term][-300:] for term in terms))
    found = sorted(pair for pair in shared.items() if pair[1] >= FEWEST_TERMS)
    return [clauses[n] for n, count in found if 2 * count >= ALIKE * (len(clauses[n].terms) + len(terms))]


def _since_last_reversal(group: list[Clause]) -> list[Clause]:
    """Once the user says otherwise, what they said before no longer counts."""
    last = [clause for clause in group if clause.said is group[-1].said]
    turned = [c.said.time for c in group[: -len(last)] if any(_disagree(c, latest) for latest in last)]
    return [clause for clause in group if clause.said.time > max(turned, default=-1) and not clause.is_task]


def _disagree(one: Clause, other: Clause) -> bool:
    ours, theirs = one.ruled_out & other.terms, other.ruled_out & one.terms
    return bool(ours or theirs) and ours.isdisjoint(theirs)


def _each(group: list[Clause]) -> list[Clause]:
    """One for each conversation. A prompt that is sent again word for word, at once, is the same request."""
    found: dict[int, Clause] = {}
    sent: dict[str, int] = {}  # when each prompt that counts was last sent
    for clause in group:
        said = clause.said
        if said.time - sent.get(said.text, said.time - RESENT) >= RESENT:
            found[said.conversation], sent[said.text] = clause, said.time
    return sorted(found.values(), key=lambda clause: clause.said.time)
