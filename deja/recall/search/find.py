"""`deja recall`: conversations that match plain words and "quoted phrases"."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

from deja.errors import StoreDamagedError
from deja.index.reader import matching
from deja.recall.matching.plan import Plan
from deja.recall.search import ranking
from deja.recall.search.excerpts import Excerpt, literal_excerpt, passage_excerpts
from deja.records import kinds
from deja.store import ids
from deja.store.reader import Conversation, Stored, slots
from deja.store.scope import STANDS, Scope
from deja.text.terms import terms

TERMS = 32
PHRASE_TURNS = 2000  # that are read to see whether they hold a phrase
SPELLING_CUTOFF = 0.78

_TIME = "SELECT time FROM passages WHERE id = ?"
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
        turns = _turns_holding(scope, phrases, masks)
        holding = {passage: mask for passage, mask in masks.items() if passage >> 8 in turns}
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
    sql = "SELECT id, started FROM conversations WHERE ?1 IN ('', agent) AND ended >= ?2"
    started = dict(scope.store.rows(sql, scope.agent, scope.since))

    def allowed(passage: int) -> bool:
        began = started.get(ids.locate_passage(passage)[1])
        if began is None or not scope.reaches(passage):
            return False
        return bool(began >= scope.since or scope.store.value(_TIME, passage) >= scope.since)

    return allowed


def _turns_holding(scope: Scope, phrases: list[str], masks: ranking.Masks) -> set[int]:
    """Turns (as passage ids without their part) that hold the first phrase, in conversations that hold them all."""
    found: set[int] | None = None
    for phrase in phrases:
        words = terms(phrase)
        passages = matching(scope, words, (0, ids.project_range(ids.LAST_PROJECT)[1]), -1) if words else masks
        turns = sorted({passage >> 8 for passage in passages if passage in masks})[-PHRASE_TURNS:]
        holding = {turn for turn in turns if phrase in _turn_text(scope, turn << 8)}
        conversations = {turn >> 20 for turn in holding}
        found = holding if found is None else {turn for turn in found if turn >> 20 in conversations}
    return found or set()


def _turn_text(scope: Scope, passage: int) -> str:
    _, conversation, turn = ids.locate_passage(passage)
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
    pattern = "%" + re.sub(r"([%_\\])", r"\\\1", text) + "%"
    spoken = (kinds.USER, kinds.AGENT, kinds.RUN, kinds.NOTE)
    where = f"""r.id IN (
        SELECT max(r.id) FROM records r CROSS JOIN places p ON p.id = r.place
        WHERE kind IN ({slots(spoken)}) AND NOT copied AND time >= ?
        AND (text LIKE ? ESCAPE '\\' OR detail LIKE ? ESCAPE '\\')
        AND project IN ({",".join(map(str, scope.allowed()))}) AND {scope.visible("place", "project")} AND {STANDS}
        AND ? IN ('', (SELECT agent FROM conversations WHERE id = r.id >> 36))
        GROUP BY r.id >> 36) ORDER BY time DESC LIMIT ?"""
    records: list[Stored] = scope.records(where, *spoken, scope.since, pattern, pattern, scope.agent, limit)
    return [
        Hit(scope.conversation(r.conversation), r.project, r.turn, r.time, 0, [literal_excerpt(r, text)])
        for r in records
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
    sql = f"""SELECT DISTINCT term FROM frequencies WHERE term >= ?1 AND term < ?1 || char(1114111)
              AND length(term) BETWEEN ?2 - 2 AND ?2 + 2 AND project IN ({",".join(map(str, plan.totals))})"""
    for term in [term.text for term in plan.unknown if len(term.text) > 3][:6]:
        known = [text for initial in dict.fromkeys(term[:2]) for (text,) in scope.store.rows(sql, initial, len(term))]
        found += get_close_matches(term, known, n=1, cutoff=SPELLING_CUTOFF)
    return " ".join(found)
