"""Words in double quotes, which have to stand together."""

from __future__ import annotations

import re
import unicodedata

from deja.index.postings import Postings
from deja.recall.search.candidates import Candidates, Sieve
from deja.store import ids
from deja.store.scope import Scope
from deja.text.terms import terms

TURNS = 2000  # the newest, that are read to see whether they hold a phrase
PHRASE = re.compile(r'(?<!\w)["“]([^"“”]{1,300})["”](?!\w)')

_UNWRITTEN = str.maketrans("ı", "i", "`\u0640")


def quoted_in(text: str) -> list[str]:
    return [_plain(phrase) for phrase in PHRASE.findall(text)]


def turns_holding(sieve: Sieve, candidates: Candidates, phrases: list[str]) -> set[int]:
    """The keys of the turns that hold the first phrase, in conversations that hold them all."""
    found: set[int] | None = None
    for phrase in phrases:
        words = terms(phrase)
        lists = [Postings(sieve.scope, words, candidates.query.plan.projects)] if words else candidates.lists
        keys = {ids.turn_key(passage) for each in lists for passage in each.passages if sieve.admits(passage)}
        turns = sorted(keys, key=lambda key: (sieve.outlines[ids.locate_turn(key)[1]].ended, key))[-TURNS:]
        holding = {turn for turn in turns if phrase in _turn_text(sieve.scope, *ids.locate_turn(turn)[1:])}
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
