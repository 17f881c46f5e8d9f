"""Turn text into search terms, identically for the index and for queries, in linear time."""

from __future__ import annotations

from deja.text.english.stems import stem
from deja.text.english.vocabulary import COMMON, GENERIC, STOP, listed
from deja.text.memo import remembered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAX_WORD = 64  # longer runs are encoded data, which nobody types into a query
MAX_CACHED = 150_000  # bounds the ingester's memory

_JOINERS = "_-."  # hold an identifier, a flag or a file name together
_BREAKS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) in _JOINERS else 32 for byte in range(256))
# Scripts written without spaces, and Hangul, whose particles attach to the word: indexed as pairs of characters.
_UNSPACED = (
    ("\u0e00", "\u0eff"),
    ("\u1000", "\u109f"),
    ("\u1780", "\u17ff"),
    ("\u3040", "\u309f"),
    ("\u30a0", "\u30ff"),
    ("\u3400", "\u9fff"),
    ("\uac00", "\ud7af"),
    ("\uf900", "\ufaff"),
    ("\U00020000", "\U0003134f"),
)
# Letters that writers use for one another: Turkish dotless i, whose capital is I; alef with a hamza, madda or wasla;
# final yeh and teh marbuta without their dots; Persian yeh and kaf.
_SAME_LETTER = str.maketrans(
    "\u0131\u0622\u0623\u0625\u0671\u0649\u0629\u06cc\u06a9", "i\u0627\u0627\u0627\u0627\u064a\u0647\u064a\u0643"
)
_TATWEEL = "\u0640"

Word = tuple[str, list[str]]  # the term for the whole ("" if it has none), and the terms for its parts


def tokens(text: str) -> list[bytes]:
    """Text split at ASCII spaces and punctuation, which is all that most of it needs."""
    return text.encode(errors="replace").translate(_BREAKS).split()


def words(token: bytes) -> list[Word]:
    """The words in a token: `planStopSet` is ("planstopset", ["plan", "stop", "set"]), `tests` is ("test", [])."""
    if token.isascii():
        found = [_word(token.decode())]
    else:
        found = [_pairs(run) if is_unspaced(run[0]) else _word(run) for run in _runs(token.decode())]
    return [word for word in found if word[0] or word[1]]


@remembered(MAX_CACHED)
def _terms_of(token: bytes) -> str:
    if token.isalpha() and token[1:].islower() and len(token) <= MAX_WORD:  # a plain English word, as most are
        return _term(token.decode())
    return " ".join([term for whole, parts in words(token) for term in (whole, *parts) if term])


def joined(pieces: Iterable[bytes]) -> str:
    """The terms of some tokens in order, between single spaces."""
    return " ".join(filter(None, map(_terms_of, pieces)))


def terms(text: str) -> list[str]:
    return joined(tokens(text)).split()


def whole_terms(text: str) -> frozenset[str]:
    """One term for each word, and none for its parts."""
    return frozenset([whole for token in tokens(text) for whole in _wholes_of(token)])


@remembered(MAX_CACHED)
def _wholes_of(token: bytes) -> list[str]:
    return [whole for whole, _ in words(token) if whole]


def subject(text: str) -> set[str]:
    """The terms of a text that say what it is about."""
    return set(filter(_is_specific, terms(text)))


@remembered(MAX_CACHED)
def _is_specific(term: str) -> bool:
    return not (term.isdigit() or listed(term, GENERIC) or listed(term, COMMON))


def is_unspaced(character: str) -> bool:
    return bool(_script(character))


def _word(word: str) -> Word:
    if len(word) > MAX_WORD:
        return "", [term for piece in _pieces(word) if len(piece) < 24 and (term := _term(piece))]
    bare = word.strip(_JOINERS)
    if bare.isalnum() and (bare[1:].islower() or bare.isupper() or bare.isdigit()):
        parts = [bare]
    else:
        parts = [part for piece in _pieces(bare) for part in _humps(piece)]
    kept = [*filter(None, map(_term, parts))]
    if len(parts) > 1:
        return stem("".join(parts).casefold()), kept
    if word.startswith("--") and parts:
        return "_" + bare.casefold(), kept  # the flag is rarer than the word
    return (kept[0] if kept else ""), []


@remembered(MAX_CACHED)  # identifiers are many, and made of few words
def _term(part: str) -> str:
    lower = part.casefold()
    return "" if lower in STOP or (len(lower) < 2 and lower.isascii()) else stem(lower)


def _pieces(word: str) -> list[str]:
    return word.replace("_", " ").replace("-", " ").replace(".", " ").split()


def _humps(piece: str) -> list[str]:
    """`parseHTTPHeader` as parse, HTTP, Header. A lone letter stays with its neighbour, as in `IDs` and `iOS`."""
    if piece[1:].islower() or piece.isupper():
        return [piece]
    parts, start = [], 0
    for i in range(2, len(piece) - 1):
        hump = piece[i].isupper() and (not piece[i - 1].isupper() or piece[i + 1 : i + 3].islower())
        if hump and i - start > 1 and piece[i + 1 :] != "s":
            parts.append(piece[start:i])
            start = i
    return [*parts, piece[start:]]


def _pairs(run: str) -> Word:
    return (run, []) if len(run) == 1 else ("", [run[i : i + 2] for i in range(len(run) - 1)])


def _runs(token: str) -> list[str]:
    """A non-ASCII token in normal form, split at punctuation and where an unspaced script begins or ends."""
    import unicodedata  # a shared library, which most prompts never need

    kept, script = [], 0
    for character in unicodedata.normalize("NFKC", token).translate(_SAME_LETTER):
        if "\u00c0" <= character < "\u0530" or "\u1e00" <= character < "\u2000":  # Latin, Greek, Cyrillic
            character = unicodedata.normalize("NFD", character)[0]
        elif "\u0590" <= character < "\u0750" and (character == _TATWEEL or unicodedata.category(character) == "Mn"):
            continue  # Hebrew, Arabic and Syriac are mostly written without their marks
        if not (character.isalnum() or character in _JOINERS or unicodedata.category(character) in ("Mn", "Mc")):
            kept.append(" ")
        elif not ("\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f"):
            if _script(character) != script:
                kept.append(" ")
                script = _script(character)
            kept.append(character)
    return "".join(kept).split()


def _script(character: str) -> int:
    """Which of the unspaced scripts a character is in, from 1; 0 for all others."""
    if character < "\u0e00":
        return 0
    return next((n for n, (low, high) in enumerate(_UNSPACED, 1) if low <= character <= high), 0)
