"""`deja recall`: conversations that match plain words and "quoted phrases"."""

from __future__ import annotations

import re
import time
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

from deja import kinds
from deja.errors import StoreDamagedError
from deja.lookup import ranking
from deja.lookup.excerpts import Excerpt, literal_excerpt, passage_excerpts
from deja.recall.plan import Plan
from deja.recall.search import matching
from deja.store import ids
from deja.store.reader import Conversation, Store, Stored, slots
from deja.text.terms import terms

TERMS = 32
PHRASE_TURNS = 2000  # that are read to see whether they hold a phrase
SPELLING_CUTOFF = 0.78

_PHRASE = re.compile(r'(?<!\w)["“]([^"“”]{1,300})["”](?!\w)')


@dataclass
class Query:
    text: str
    projects: list[int]  # see `references.searchable_projects`
    agent: str = ""
    since: int = 0
    limit: int = 10  # conversations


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


def search(store: Store, query: Query) -> Results:
    """Ranked words first; for what has no words (`c++`, `why?`), the literal text; then a close spelling."""
    with store.snapshot():  # or an update between two queries could pass for a damaged index
        results = _by_words(store, query, query.text)
        if not results.hits:
            results.hits = _by_literal(store, query)
        if not results.hits and not _PHRASE.search(query.text) and (respelled := _respelled(store, results.plan)):
            results = _by_words(store, query, respelled)
            results.corrected = _as_written(results) or respelled
    return results


def _by_words(store: Store, query: Query, text: str) -> Results:
    plan = Plan(store, text, query.projects, time.time(), TERMS)
    results = Results(plan)
    allowed = _filter(store, query)
    masks = ranking.postings(store, plan, allowed)
    if not masks and not (query.agent or query.since) and plan.terms:
        raise StoreDamagedError("the search index is damaged; run `deja doctor --repair`")
    phrases = [_plain(phrase) for phrase in _PHRASE.findall(text)]
    if phrases and masks:
        turns = _turns_holding(store, phrases, masks)
        holding = {passage: mask for passage, mask in masks.items() if passage >> 8 in turns}
        # Quotes in a sentence, or in a pasted error, are often just punctuation.
        results.relaxed = not holding and len(terms(_PHRASE.sub("", text))) > 1
        masks = masks if results.relaxed else holding
    for score, passage in ranking.ranked(store, plan, masks, query.limit)[: query.limit]:
        project, conversation, turn = ids.locate_passage(passage)
        moment, excerpts = passage_excerpts(store, plan, passage, phrases)
        results.hits.append(Hit(store.conversation(conversation), project, turn, moment, score, excerpts, passage))
    return results


def _filter(store: Store, query: Query) -> Callable[[int], bool]:
    """Which passages the flags allow."""
    if not (query.agent or query.since):
        return lambda passage: True
    sql = "SELECT id, started FROM conversations WHERE ?1 IN ('', agent) AND ended >= ?2"
    started = dict(store.rows(sql, query.agent, query.since))

    def allowed(passage: int) -> bool:
        began = started.get(ids.locate_passage(passage)[1])
        return began is not None and (
            began >= query.since or store.value("SELECT time FROM passages WHERE id = ?", passage) >= query.since
        )

    return allowed


def _turns_holding(store: Store, phrases: list[str], masks: ranking.Masks) -> set[int]:
    """Turns (as passage ids without their part) that hold the first phrase, in conversations that hold them all."""
    found: set[int] | None = None
    for phrase in phrases:
        words = terms(phrase)
        passages = matching(store, words, (0, ids.project_range(ids.LAST_PROJECT)[1]), -1) if words else masks
        turns = sorted({passage >> 8 for passage in passages if passage in masks})[-PHRASE_TURNS:]
        holding = {turn for turn in turns if phrase in _turn_text(store, turn << 8)}
        conversations = {turn >> 20 for turn in holding}
        found = holding if found is None else {turn for turn in found if turn >> 20 in conversations}
    return found or set()


def _turn_text(store: Store, passage: int) -> str:
    _, conversation, turn = ids.locate_passage(passage)
    sql = "SELECT group_concat(text || ' | ' || target || ' | ' || detail, ' | ') FROM records WHERE id BETWEEN ? AND ?"
    title = "" if turn else store.conversation(conversation).title
    return _plain(f"{title} {store.value(sql, *ids.record_range(conversation, turn, turn)) or ''}")


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("`", "").replace("**", "").split())


def _by_literal(store: Store, query: Query) -> list[Hit]:
    """A scan of the archive, for text that the index has no term for."""
    text = query.text.strip().strip('"“”').replace("\0", "")
    if not 0 < len(text) < 300 or (text.isascii() and terms(text) and len(text.split()) == 1 and text.isalpha()):
        return []
    pattern = "%" + re.sub(r"([%_\\])", r"\\\1", text) + "%"
    spoken = (kinds.USER, kinds.AGENT, kinds.RUN, kinds.NOTE)
    where = f"""r.id IN (
        SELECT max(r.id) FROM records r CROSS JOIN places p ON p.id = r.place
        WHERE kind IN ({slots(spoken)}) AND NOT copied AND time >= ?
        AND (text LIKE ? ESCAPE '\\' OR detail LIKE ? ESCAPE '\\')
        AND project IN ({",".join(map(str, query.projects))}) AND {store.visible("place")}
        AND ? IN ('', (SELECT agent FROM conversations WHERE id = r.id >> 36))
        GROUP BY r.id >> 36) ORDER BY time DESC LIMIT ?"""
    records: list[Stored] = store.records(where, *spoken, query.since, pattern, pattern, query.agent, query.limit)
    return [
        Hit(store.conversation(r.conversation), r.project, r.turn, r.time, 0, [literal_excerpt(r, text)])
        for r in records
    ]


def _as_written(results: Results) -> str:
    """The matched words as the best hit spells them, since the index only knows their stems."""
    excerpts = results.hits[0].excerpts if results.hits else []
    return " ".join(dict.fromkeys(e.text[start:end].lower() for e in excerpts for start, end in e.highlights))


def _respelled(store: Store, plan: Plan) -> str:
    """The closest terms that history knows, in place of those that it does not."""
    from difflib import get_close_matches

    found = []
    sql = f"""SELECT DISTINCT term FROM frequencies WHERE term >= ?1 AND term < ?1 || char(1114111)
              AND length(term) BETWEEN ?2 - 2 AND ?2 + 2 AND project IN ({",".join(map(str, plan.totals))})"""
    for term in [term.text for term in plan.unknown if len(term.text) > 3][:6]:
        known = [text for initial in dict.fromkeys(term[:2]) for (text,) in store.rows(sql, initial, len(term))]
        found += get_close_matches(term, known, n=1, cutoff=SPELLING_CUTOFF)
    return " ".join(found)
