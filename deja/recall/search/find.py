"""`deja recall`: conversations that match plain words and "quoted phrases"."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

from deja.errors import IndexDamagedError
from deja.index import reader
from deja.recall.matching.plan import Plan
from deja.recall.search import phrases, ranking
from deja.recall.search.candidates import Candidates, Sieve
from deja.recall.search.excerpts import Excerpt, literal_excerpts, passage_excerpts
from deja.recall.search.query import Query
from deja.recall.search.ranking import Group
from deja.semantic import extra
from deja.store import history, ids
from deja.store.log import log
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.terms import terms

if TYPE_CHECKING:
    from deja.recall.search.meaning import Meaning

SCANNED_AT_ONCE = 100  # conversations
SPELLING_CUTOFF = 0.78


@dataclass(eq=False, repr=False)
class Hit:
    conversation: Conversation
    project: int
    turn: int
    time: int
    score: float
    _excerpts: Callable[[], list[Excerpt]]
    group: Group | None = None  # none for a match of literal text
    repeats: list[str] = field(default_factory=list)  # the ids of the other runs of its script

    @property
    def passage(self) -> int:
        """The best, or 0 for a match of literal text."""
        return self.group.passages[0].passage.id if self.group else 0

    @cached_property
    def excerpts(self) -> list[Excerpt]:
        return self._excerpts()


@dataclass(eq=False, repr=False)
class Results:
    query: Query
    hits: list[Hit] = field(default_factory=list)
    corrected: str = ""  # the query as it was respelled, if nothing matched it as typed
    relaxed: bool = False  # no conversation holds the quoted phrases, but these hold the words around them
    words_only: bool = False  # the semantic extra is installed, and does not work

    def remarks(self) -> list[str]:
        """How the query was bent to find anything."""
        found = [f"nothing matches as typed; showing results for {self.corrected}"] if self.corrected else []
        found += ["search by meaning is broken, so this went by words; run `deja install --semantic`"] * self.words_only
        return found + ["no conversation holds the quoted phrase; showing matches for the words"] * self.relaxed


def search(
    scope: Scope, text: str, limit: int = 10, *, file: str = "", typing: bool = False, meaning: bool = False
) -> Results:
    """Ranked words first; for what has no words (`c++`, `why?`), the literal text; then a close spelling.

    `file` keeps the conversations that read or edited a path. While someone is `typing`, the last word may be
    unfinished, and nothing slow is tried. `meaning` uses the semantic extra, where it is installed.
    """
    with scope.store.snapshot():  # or an update between two queries could pass for a damaged index
        sieve, query = Sieve(scope, file), Query(scope, text, typing)
        meaning = meaning and extra.is_wanted(scope.store.home) and _is_english(text)
        results = _ranked(sieve, query, limit, meaning and bool(query.words))
        if results.hits or typing:
            return results
        results.hits = _by_literal(sieve, text, limit)
        if results.hits or phrases.quoted_in(text):
            return results
        if respelled := _respelled(scope, query.plan):
            results = _ranked(sieve, Query(scope, respelled), limit, meaning=False)
            results.corrected = _as_written(results) or respelled
        return _ranked(sieve, query, limit, meaning) if meaning and not (results.hits or query.words) else results


def _ranked(sieve: Sieve, query: Query, limit: int, meaning: bool) -> Results:
    results, candidates = Results(query), Candidates(sieve, query, limit)
    if query.own and not any(each.passages for each in candidates.lists):
        raise IndexDamagedError
    if quoted := phrases.quoted_in(query.text):
        turns = phrases.turns_holding(sieve, candidates, quoted)
        # Quotes in a sentence, or in a pasted error, are often just punctuation.
        results.relaxed = not turns and len(terms(phrases.PHRASE.sub("", query.text))) > 1
        sieve.turns = None if results.relaxed else turns
    models = _meaning(sieve, query.text) if meaning else None
    results.words_only = meaning and not models
    scorer, by_words = ranking.Scorer(sieve, candidates), candidates.best(sieve, limit)
    scored = models.scored(scorer, by_words) if models else scorer.scored(by_words)
    results.hits = [_hit(sieve, query, group, quoted) for group in ranking.ranked(sieve, candidates, scored)[:limit]]
    results.relaxed &= bool(results.hits)
    return results


def _is_english(text: str) -> bool:
    """As far as its letters tell. The models know no other language, and find all foreign text alike."""
    letters = list(filter(str.isalpha, text[:1000]))
    return sum(map(str.isascii, letters)) > 0.9 * len(letters)


def _meaning(sieve: Sieve, text: str) -> Meaning | None:
    try:
        from deja.recall.search.meaning import Meaning

        return Meaning(sieve, text)
    except Exception as error:  # a library is gone, or a model is damaged: their errors have no common base
        log(sieve.scope.store.home, "meaning", error)
        return None


def _hit(sieve: Sieve, query: Query, group: Group, quoted: list[str]) -> Hit:
    best = group.passages[0]
    project, conversation, turn = ids.locate_passage(best.passage.id)
    excerpts = partial(passage_excerpts, sieve.scope, query, best.passage, quoted)
    runs = [ids.conversation_of(other.passages[0].passage.id) for other in group.repeats]
    runs += [unread for each in (group, *group.repeats) for unread in each.unread]
    repeats = [sieve.outlines[run].short for run in runs]
    whole = sieve.scope.conversation(conversation)
    return Hit(whole, project, turn, best.passage.time, best.score, excerpts, group, repeats)


def _by_literal(sieve: Sieve, query: str, limit: int) -> list[Hit]:
    """A scan of the archive, for text that the index has no term for. It ends when nothing newer can be left."""
    scope, text = sieve.scope, query.strip().strip('"“”').replace("\0", "")
    words = text if phrases.quoted_in(query) else text.replace(" ", "")
    if not 0 < len(text) < 300 or (words.isascii() and words.isalpha() and terms(text)):  # the index has answered
        return []
    records: list[Stored] = []
    latest = sieve.newest_first()
    for start in range(0, len(latest), SCANNED_AT_ONCE):
        if len(records) >= limit and records[limit - 1].time >= sieve.ended[latest[start]]:
            break
        found = history.holding_text(scope, text, latest[start : start + SCANNED_AT_ONCE])
        records += [r for r in found if scope.offers(ids.passage_id(r.project, r.conversation, r.turn))]
        records.sort(key=lambda record: -record.time)
    return [
        Hit(scope.conversation(r.conversation), r.project, r.turn, r.time, 0, partial(literal_excerpts, r, text))
        for r in records[:limit]
    ]


def _as_written(results: Results) -> str:
    """The matched words as the best hit spells them, since the index only knows their stems."""
    excerpts = results.hits[0].excerpts if results.hits else []
    return " ".join(dict.fromkeys(e.text[start:end].lower() for e in excerpts for start, end in e.highlights))


def _respelled(scope: Scope, plan: Plan) -> str:
    """The closest terms that history knows, in place of those that it does not."""
    from difflib import get_close_matches

    found = []
    for term in [term.text for term in plan.unknown if len(term.text) > 3][:6]:
        known = [
            text for c in dict.fromkeys(term[:2]) for text in reader.terms_like(scope, c, len(term), plan.projects)
        ]
        found += get_close_matches(term, known, n=1, cutoff=SPELLING_CUTOFF)
    return " ".join(found)
