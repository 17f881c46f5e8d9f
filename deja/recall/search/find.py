"""`deja recall`: conversations that match plain words and "quoted phrases"."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

from deja.errors import StoreDamagedError
from deja.index import reader
from deja.recall.matching.plan import Plan
from deja.recall.search import ranking
from deja.recall.search.excerpts import Excerpt, literal_excerpt, passage_excerpts
from deja.store import history, ids
from deja.store.reader import Conversation
from deja.store.scope import Scope
from deja.text.terms import terms

TERMS = 32
PHRASE_TURNS = 2000  # that are read to see whether they hold a phrase
SPELLING_CUTOFF = 0.78

_UNWRITTEN = str.maketrans("ı", "i", "`\u0640")
_PHRASE = re.compile(r'(?<!\w)["“]([^"“”]{1,300})["”](?!\w)')


@dataclass
class Hit:
    conversation: Conversation
    project: int
    turn: int
    time: int
    score: float
    excerpts: list[Excerpt]
    passage: int = 0  # 0 for a match of literal text


@dataclass
class Results:
    plan: Plan
    hits: list[Hit] = field(default_factory=list)
    corrected: str = ""  # the query as it was respelled, if nothing matched it as typed
    relaxed: bool = False  # no conversation holds the quoted phrases, but these hold the words around them


def search(scope: Scope, query: str, limit: int = 10) -> Results:
    """Ranked words first; for what has no words (`c++`, `why?`), the literal text; then a close spelling."""
    with scope.store.snapshot():  # or an update between two queries could pass for a damaged index
        results = _by_words(scope, query, limit)
        if not results.hits:
            results.hits = _by_literal(scope, query, limit)
        if not results.hits and not _PHRASE.search(query) and (respelled := _respelled(scope, results.plan)):
            results = _by_words(scope, respelled, limit)
            results.corrected = _as_written(results) or respelled
    return results


def _by_words(scope: Scope, text: str, limit: int) -> Results:
    plan = Plan(scope, text, scope.allowed(), scope.now, TERMS)
    results = Results(plan)
    allowed = _filter(scope)
    masks = ranking.postings(scope, plan, allowed)
    if not masks and not (scope.agent or scope.since or len(scope.projects) > 2) and plan.terms:
        raise StoreDamagedError("the search index is damaged; run `deja doctor --repair`")
    phrases = [_plain(phrase) for phrase in _PHRASE.findall(text)]
    if phrases and masks:
        turns = _turns_holding(scope, plan, phrases, masks)
        holding = {passage: mask for passage, mask in masks.items() if ids.turn_key(passage) in turns}
        # Quotes in a sentence, or in a pasted error, are often just punctuation.
        results.relaxed = not holding and len(terms(_PHRASE.sub("", text))) > 1
        masks = masks if results.relaxed else holding
    for score, passage in ranking.ranked(scope, plan, masks, limit)[:limit]:
        project, conversation, turn = ids.locate_passage(passage)
        moment, excerpts = passage_excerpts(scope, plan, passage, phrases)
        results.hits.append(Hit(scope.conversation(conversation), project, turn, moment, score, excerpts, passage))
    return results


def _filter(scope: Scope) -> Callable[[int], bool]:
    """Which passages the flags allow."""
    if not (scope.agent or scope.since):
        return scope.reaches
    started = history.starts(scope)

    def allowed(passage: int) -> bool:
        began = started.get(ids.locate_passage(passage)[1])
        if began is None or not scope.reaches(passage):
            return False
        return began >= scope.since or reader.time_of(scope, passage) >= scope.since

    return allowed


def _turns_holding(scope: Scope, plan: Plan, phrases: list[str], masks: reader.Masks) -> set[int]:
    """The keys of the turns that hold the first phrase, in conversations that hold them all."""
    found: set[int] | None = None
    for phrase in phrases:
        words = terms(phrase)
        passages = reader.holding(scope, words, plan.projects) if words else masks
        turns = sorted({ids.turn_key(passage) for passage in passages if passage in masks})[-PHRASE_TURNS:]
        holding = {turn for turn in turns if phrase in _turn_text(scope, *ids.locate_turn(turn)[1:])}
        conversations = {ids.locate_turn(turn)[:2] for turn in holding}
        found = holding if found is None else {turn for turn in found if ids.locate_turn(turn)[:2] in conversations}
    return found or set()


def _turn_text(scope: Scope, conversation: int, turn: int) -> str:
    texts = (f"{record.text} | {record.target} | {record.detail}" for record in scope.turns(conversation, turn, turn))
    title = "" if turn else scope.conversation(conversation).title
    return _plain(f"{title} {' | '.join(texts)}")


def _plain(text: str) -> str:
    """Text as phrases are compared: without case, Markdown or marks on letters."""
    text = text.casefold()
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(text.translate(_UNWRITTEN).replace("**", "").split())


def _by_literal(scope: Scope, query: str, limit: int) -> list[Hit]:
    """A scan of the archive, for text that the index has no term for."""
    text = query.strip().strip('"“”').replace("\0", "")
    if not 0 < len(text) < 300 or (text.isascii() and terms(text) and len(text.split()) == 1 and text.isalpha()):
        return []
    return [
        Hit(scope.conversation(r.conversation), r.project, r.turn, r.time, 0, [literal_excerpt(r, text)])
        for r in history.holding_text(scope, text, limit)
        if scope.reaches(ids.passage_id(r.project, r.conversation))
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
