"""Words in double quotes, which have to stand together."""

from __future__ import annotations

import re
import unicodedata

from deja.index.postings import Postings
from deja.recall.search.candidates import Candidates, Sieve
from deja.store import ids, sifting
from deja.store.scope import Scope
from deja.text.terms import terms

TURNS, WHILE_TYPING = 2000, 100  # the newest, that are read to see whether they hold a phrase
PHRASE = re.compile(r'(?<!\w)["“]([^"“”]{1,300})["”](?!\w)')

_UNWRITTEN = str.maketrans("ı", "i", "\u0640")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


def quoted_in(text: str) -> list[str]:
    return [_plain(phrase) for phrase in PHRASE.findall(text)]


def turns_holding(sieve: Sieve, candidates: Candidates, phrases: list[str]) -> set[int]:
    """The keys of the turns that hold the first phrase, in conversations that hold them all."""
    found: set[int] | None = None
    most = WHILE_TYPING if candidates.query.typing else TURNS
    for phrase in phrases:
        words = terms(phrase)
        lists = [Postings(sieve.scope, words, candidates.query.plan.projects)] if words else candidates.lists
        keys = {ids.turn_key(passage) for each in lists for passage in each.passages if sieve.admits(passage)}
        turns = sorted(keys, key=lambda key: (sieve.ended[ids.locate_turn(key)[1]], key))[-most:]
        holding = {turn for turn in turns if _holds(sieve.scope, turn, phrase)}
        conversations = {ids.locate_turn(turn)[:2] for turn in holding}
        found = holding if found is None else {turn for turn in found if ids.locate_turn(turn)[:2] in conversations}
    return found or set()


def _holds(scope: Scope, key: int, phrase: str) -> bool:
    """Most of a turn's texts lack one of the words, which is quicker to tell than whether they have the phrase."""
    _, conversation, turn = ids.locate_turn(key)
    texts = sifting.texts(scope, conversation, turn) + ([] if turn else [scope.conversation(conversation).title])
    longest = max(phrase.split(), key=len, default="")
    return any(phrase in _plain(text) for text in texts if not text.isascii() or longest in _unmarked(text.lower()))


def _plain(text: str) -> str:
    """Text as phrases are compared: without case, Markdown or marks on letters."""
    return " ".join(_unmarked(_BEYOND_ASCII.sub(_letters, text.casefold())).split())


def _unmarked(text: str) -> str:
    return text.replace("`", "").replace("**", "")


def _letters(run: re.Match[str]) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", run[0]) if not unicodedata.combining(c)).translate(
        _UNWRITTEN
    )
