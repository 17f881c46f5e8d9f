"""What the semantic extra adds to a search: passages that are near in meaning, and a closer reading of the best."""

from __future__ import annotations

from collections import Counter
from functools import cache
from pathlib import Path

from deja.index import reader, vectors
from deja.index.passage import Passage
from deja.recall.search.candidates import Sieve
from deja.recall.search.ranking import Scored, Scorer
from deja.semantic import extra
from deja.semantic.networks import DIMENSIONS, Embedder, Reranker
from deja.semantic.texts import pieces
from deja.store import ids
from deja.text.terms import terms

NEAREST, LEAST_COSINE = 40, 0.3  # passages that are added to those that words found
USUAL = 200  # the place of the cosine that counts for nothing
RERANKED, OF_ONE = 10, 3  # passages, and those of one conversation. Reranking the quotes too found no more answers.
UNRELATED = -10.5  # the reranker's score under which a passage without any of the words is dropped
QUERY, BRIEF, CONTEXT = 300, 300, 200  # characters: of the query; of a text that needs context; and of that

# What each adds to a score. They are rounded from a fit, as those for words are.
COSINE, READING = 8.0, 0.35


class Meaning:
    def __init__(self, sieve: Sieve, text: str) -> None:
        self.sieve, self.scope, self.text = sieve, sieve.scope, text
        home = self.scope.store.home
        self._embedder, self._reranker = _networks(Path(extra.models(home)))
        self._vector = self._embedder.vectors([text[: 4 * QUERY]])[0]
        rows = vectors.of_projects(home, self.scope.allowed())
        self._rows = {row[0]: row for row in rows if ids.conversation_of(row[0]) in sieve.ended}
        cosines = self._embedder.cosines(self._vector, [row[2] for row in self._rows.values()])
        self._cosines = dict(sorted(zip(self._rows, cosines, strict=True), key=lambda pair: -pair[1]))

    def scored(self, scorer: Scorer, by_words: list[int]) -> list[Scored]:
        """The passages that words found and those that meaning finds, each scored by both."""
        nearest = [number for number in list(self._cosines)[:USUAL] if self._cosines[number] >= LEAST_COSINE]
        admitted = {each.id for each in reader.passages(self.scope, nearest) if self._holds(each)}
        nearest = [number for number in nearest if number in admitted and self.sieve.admits(number)][:NEAREST]
        found = scorer.scored(list({*by_words, *nearest}))
        usual = max([0, *list(self._cosines.values())[USUAL : USUAL + 1]])
        known = {each.passage.id: self._cosines[each.passage.id] for each in found if self._holds(each.passage)}
        # What is not embedded yet, or has no speech, is taken to be as near as what is.
        middling = sorted(known.values())[len(known) // 2] if known else usual
        for each in found:
            each.score += scorer.standing(each.passage) * COSINE * max(0, known.get(each.passage.id, middling) - usual)
        read = self._read(sorted(found, key=lambda each: -each.score))
        for each in found:
            if each.passage.id in read:
                gain = read[each.passage.id] - min(*read.values(), UNRELATED)
                each.score += scorer.standing(each.passage) * READING * gain
        kept = {*by_words, *(number for number, odds in read.items() if odds > UNRELATED)}
        return [each for each in found if each.passage.id in kept or each.mask]

    def _holds(self, passage: Passage) -> bool:
        """Whether it has vectors, and they were made of what it says now."""
        return passage.id in self._rows and self._rows[passage.id][1] == vectors.checksum(passage.terms)

    def _read(self, ranked: list[Scored]) -> dict[int, float]:
        texts: dict[int, str] = {}
        taken: Counter[int] = Counter()
        for each in ranked:
            conversation = ids.conversation_of(each.passage.id)
            taken[conversation] += not self.sieve.outlines[conversation].is_notes
            if taken[conversation] <= OF_ONE and len(texts) < RERANKED and (text := self._gist(each.passage)):
                texts[each.passage.id] = text
        return dict(zip(texts, self._reranker.scores(self.text[:QUERY], [*texts.values()]), strict=True))

    def _gist(self, passage: Passage) -> str:
        """Its piece that is nearest to the query. A brief one follows on from the turn before."""
        own = pieces(self.scope, passage)
        if not own:
            return ""
        data = self._rows[passage.id][2] if self._holds(passage) else b""
        if len(data) == len(own) * DIMENSIONS:
            each = [data[start : start + DIMENSIONS] for start in range(0, len(data), DIMENSIONS)]
            text = max(zip(self._embedder.cosines(self._vector, each), own, strict=True))[1]
        else:
            text = max(own, key=lambda piece: len(set(terms(piece)).intersection(terms(self.text[:QUERY]))))
        project, conversation, turn = ids.locate_passage(passage.id)
        if len(text) >= BRIEF or turn < 2 or self.sieve.outlines[conversation].is_notes:
            return text
        before = reader.gist(self.scope, ids.passage_range(project, conversation, turn - 1, turn - 1), 1, latest=True)
        return " ".join([*(piece[-CONTEXT:] for one in before for piece in pieces(self.scope, one)[-1:]), text])


@cache
def _networks(models: Path) -> tuple[Embedder, Reranker]:
    """A server loads them once."""
    return Embedder(models, threads=2), Reranker(models, threads=2)
