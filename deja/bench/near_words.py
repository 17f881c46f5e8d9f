"""Make the table that `deja.text.english.near` reads. It needs the semantic extra, and has to be rerun if stems change.

    python -m deja.bench.near_words MODELS WORDNET MANUAL...

MODELS is semantic/models in the data directory. WORDNET holds Princeton's WordNet 3.0, which only says what
to leave out: names and opposites. Each MANUAL is a folder of HTML, which adds the words of software to the model's own.
The shipped table was made from Debian 12's wordnet-base, debian-handbook (en-US), git-doc, nodejs-doc,
postgresql-doc-15, python-django-doc, python3.11-doc and sqlite3-doc.
"""

from __future__ import annotations

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from deja.semantic.networks import Embedder
from deja.text.english import near
from deja.text.english.periods import MONTHS
from deja.text.terms import terms

NEIGHBOURS, LEAST_COSINE = 16, 0.45
FORMS = 3  # of a stem, whose vectors are averaged
LEAST_MANUALS, LEAST_PAGES = 2, 5  # that use a word which WordNet lacks
SAME_SPELLING = 0.8  # the least cosine between words that the model reads as sharing a piece, which inflates it
SAME_SIDE = 0.75  # the least cosine at which a word counts as another form of an opposite

_NEGATIONS = ("un", "in", "im", "ir", "il", "non", "dis", "de", "mis", "anti", "a")
_OPPOSED = [
    pair.split("/")
    for pair in """in/out up/down over/under en/de en/dis in/ex im/ex in/de pre/post min/max on/off for/back
    sub/super""".split()
]
_QUANTITIES, _TIMES = "23", "28"  # WordNet's files for nouns of those kinds
_PARTS = {"n": "noun", "v": "verb", "a": "adj", "s": "adj", "r": "adv"}

Place = tuple[str, str]  # of a set of synonyms: its file, and its offset there


@dataclass
class Synonyms:
    topic: str
    words: list[str]
    pointers: list[tuple[str, Place]]  # "!" leads to opposites, "&" to similar adjectives, "+" to derived words


def main(models: Path, wordnet: Path, *manuals: Path) -> None:
    senses = dict(_senses(wordnet))
    tokens = orjson.loads((models / "tokenizer.json").read_bytes())["model"]["vocab"]
    forms = _vocabulary(tokens, senses, manuals)
    words = [word for each in forms.values() for word in each]
    embedder = Embedder(models, threads=1)
    of_word = dict(zip(words, embedder.vectors(words), strict=True))
    vectors = np.array([sum(of_word[word] for word in each) for each in forms.values()])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    pieces = {stem: _pieces(each[0], tokens) for stem, each in forms.items()}
    Path(near.TABLE).write_bytes(packed(dict(_nearest(list(forms), vectors, pieces, _opposites(senses)))))


def packed(table: dict[str, list[tuple[str, float]]]) -> bytes:
    stems = sorted(table)
    places = {stem: place for place, stem in enumerate(stems)}
    rows, links = bytearray(len(stems).to_bytes(near.HEADER, "big")), bytearray()
    first_link = near.HEADER + near.ROW * (len(stems) + 1)
    for stem in [*stems, ""]:
        rows += stem.encode().ljust(near.STEM) + (first_link + len(links)).to_bytes(near.ROW - near.STEM, "big")
        for other, cosine in table.get(stem, ()):
            links += places[other].to_bytes(2, "big") + bytes([round(100 * cosine)])
    return bytes(rows + links)


def _senses(wordnet: Path) -> Iterator[tuple[Place, Synonyms]]:
    for part in dict.fromkeys(_PARTS.values()):
        for line in (wordnet / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):
                offset, topic, _, count, *fields = line.partition(" | ")[0].split()
                end = 2 * int(count, 16)
                starts = range(end + 1, end + 1 + 4 * int(fields[end]), 4)
                pointers = [(fields[i], (_PARTS[fields[i + 2]], fields[i + 1])) for i in starts]
                yield (part, offset), Synonyms(topic, [word.partition("(")[0] for word in fields[:end:2]], pointers)


def _stems(words: list[str]) -> set[str]:
    return {stem for word in words if word.isalpha() for stem in terms(word)}


def _vocabulary(
    tokens: dict[str, int], senses: dict[Place, Synonyms], manuals: tuple[Path, ...]
) -> dict[str, list[str]]:
    """Each stem's commonest forms. Numbers and dates are left out: each is near the others, and stands for none."""
    pages: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for manual in manuals:
        own = Counter(word for page in manual.rglob("*.html") if page.is_file() for word in _prose(page))
        pages += own
        spread.update(own.keys())
    english = _stems([word for sense in senses.values() for word in sense.words if word.islower()])
    numbers = [
        sense.words for sense in senses.values() if sense.topic == _QUANTITIES and any(map(str.isdigit, sense.words))
    ]
    dates = [sense.words for sense in senses.values() if sense.topic == _TIMES and sense.words[0].istitle()]
    unwanted = _stems([*MONTHS, *(words[0] for words in numbers + dates)])
    forms = defaultdict(list)
    for word in sorted({*tokens, *pages}, key=lambda word: (-pages[word], tokens.get(word, 0), word)):
        stem = "".join(terms(word)) if word.isascii() and word.isalpha() else ""
        technical = spread[word] >= LEAST_MANUALS and pages[word] >= LEAST_PAGES
        if len(word) > 2 and 1 < len(stem) <= near.STEM and (technical or stem in english):
            forms[stem].append(word)
    return {stem: each[:FORMS] for stem, each in sorted(forms.items()) if stem not in unwanted}


def _prose(page: Path) -> set[str]:
    """The words of a page's paragraphs, without those set as code."""
    paragraphs = " ".join(re.findall(r"<p[ >].*?</p>", page.read_text(errors="replace"), re.DOTALL))
    text = re.sub(r"<code.*?</code>|<[^>]*>|&\w+;", " ", paragraphs, flags=re.DOTALL)
    return set(re.findall(r"\b[a-z]+\b", text.lower()))


def _pieces(word: str, tokens: dict[str, int]) -> set[str]:
    """The tokens that the model reads a word as."""
    found, start = set(), 0
    while start < len(word):
        end = next(end for end in range(len(word), start, -1) if "##" * bool(start) + word[start:end] in tokens)
        found.add(word[start:end])
        start = end
    return found


def _opposites(senses: dict[Place, Synonyms]) -> dict[str, set[str]]:
    """Each stem's. A model puts opposites close together, since they stand in the same sentences."""

    def family(place: Place) -> set[str]:
        related = [place, *(other for kind, other in senses[place].pointers if kind in ("&", "+"))]
        degrees = [word.removesuffix("e") + ending for word in senses[place].words for ending in ("er", "est")]
        return _stems([word for each in related for word in senses[each].words] + degrees * (place[0] == "adj"))

    found: dict[str, set[str]] = defaultdict(set)
    for place, sense in senses.items():
        for other in (other for kind, other in sense.pointers if kind == "!"):
            ours, theirs = family(place), family(other)
            for stem in ours - theirs:
                found[stem] |= theirs - ours
    for sense in senses.values():
        for stem in (synonyms := _stems(sense.words)):
            found[stem] -= synonyms
    return found


def _negates(one: str, two: str) -> bool:
    """By spelling: "unlock" and "lock", "upload" and "download", "stateless" and "stateful"."""
    if one.endswith("less") and two.startswith(one[:-5]):
        return True
    if any(one.startswith(prefix + two[:5]) for prefix in _NEGATIONS):
        return True
    return any(one.startswith(a) and two.startswith(b) and one[len(a) :][:3] == two[len(b) :][:3] for a, b in _OPPOSED)


def _nearest(
    stems: list[str], vectors: np.ndarray, pieces: dict[str, set[str]], opposites: dict[str, set[str]]
) -> Iterator[tuple[str, list[tuple[str, float]]]]:
    places = {stem: place for place, stem in enumerate(stems)}
    opposed = {stem: [places[other] for other in opposites[stem] if other in places] for stem in stems}

    def leans_away(one: str, two: str, cosine: float) -> bool:
        """Whether the second is closer to an opposite of the first than to the first, as "successful" is to "fail"."""
        closest = (vectors[opposed[one]] @ vectors[places[two]]).max(initial=0)
        return _negates(one, two) or closest > max(cosine, SAME_SIDE)

    def is_near(one: str, two: str, cosine: float) -> bool:
        if one == two or leans_away(one, two, cosine) or leans_away(two, one, cosine):
            return False
        derived = len(min(one, two, key=len)) > 3 and (one.startswith(two) or two.startswith(one))
        return derived or cosine >= SAME_SPELLING or pieces[one].isdisjoint(pieces[two])

    for start in range(0, len(stems), 1000):
        for stem, cosines in zip(stems[start:], vectors[start : start + 1000] @ vectors.T, strict=False):
            close = sorted(np.flatnonzero(cosines >= LEAST_COSINE), key=lambda place: -cosines[place])
            found = [(stems[place], float(cosines[place])) for place in close[: 2 * NEIGHBOURS]]
            yield stem, [(other, cosine) for other, cosine in found if is_near(stem, other, cosine)][:NEIGHBOURS]


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
