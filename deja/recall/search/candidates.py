"""From the lists of passages that hold each word, to the few that are worth reading."""

from __future__ import annotations

import os
from collections import Counter, defaultdict

from deja.index import postings, reader
from deja.index.postings import Postings
from deja.recall.search.query import Query
from deja.store import history, ids, sifting
from deja.store.repos import find_repository
from deja.store.scope import Scope
from deja.text.terms import terms

POSTINGS, WHILE_TYPING = 20_000, 8000  # beyond these, a word is looked for only beside the rarest one
EVERYWHERE = 8000  # passages. A word in more says so little that the latest of them will do.
PASSAGES = 150  # that are read, and then one of each further conversation that is needed
OF_ONE = 12  # conversation
RUNS = 24  # of one script
NEAR, AROUND = 0.4, 0.5  # what a near word counts for, and a word elsewhere in the conversation


class Sieve:
    """Which passages the scope and the filters let through."""

    def __init__(self, scope: Scope, file: str = "") -> None:
        self.scope = scope
        self.outlines = sifting.Outlines(scope)
        self.ended = sifting.ends(scope)  # of the conversations that pass
        if file:
            self.ended = {each: self.ended[each] for each in _touching(scope, file) & self.ended.keys()}
        self.turns: set[int] | None = None  # the keys of the only turns that are wanted
        self._scripts: dict[int, str] = {}

    def admits(self, passage: int) -> bool:
        conversation, since = ids.conversation_of(passage), self.scope.since
        if conversation not in self.ended or not self.scope.offers(passage):
            return False
        if self.turns is not None and ids.turn_key(passage) not in self.turns:
            return False
        return not since or self.outlines[conversation].started >= since or reader.time_of(self.scope, passage) >= since

    def newest_first(self) -> list[int]:
        return sorted(self.ended, key=self.ended.__getitem__, reverse=True)

    def script(self, conversation: int) -> str:
        """For a conversation of one turn, its prompt without numbers: what the runs of one script have in common."""
        if conversation not in self._scripts:
            outline = self.outlines[conversation]
            prompt = sifting.opening(self.scope, conversation) if outline.turns == 1 and not outline.is_notes else ""
            self._scripts[conversation] = " ".join(filter(str.isalpha, terms(prompt)))
        return self._scripts[conversation]


class Candidates:
    def __init__(self, sieve: Sieve, query: Query, limit: int) -> None:
        self.query = query
        self.lists = _lists(sieve.scope, query, _latest(sieve, query, limit))  # for each of the query's words
        self.conversations = [each.conversations() for each in self.lists]
        self.unread: dict[int, list[int]] = {}  # by the passage of a script's run that was read: more runs like it

    def mask(self, span: tuple[int, int]) -> int:
        """The words in a range of one conversation's passages."""
        conversation = ids.conversation_of(span[0])
        words = enumerate(zip(self.lists, self.conversations, strict=True))
        return sum([1 << i for i, (listed, holding) in words if conversation in holding and listed.count(span)])

    def best(self, sieve: Sieve, limit: int) -> list[int]:
        """Enough passages for `limit` hits. Neither a long conversation nor a script's runs can take all the places."""
        rough = self._rough(sieve)
        found: list[int] = []
        taken: Counter[int] = Counter()
        runs: dict[tuple[int, str, float], list[int]] = defaultdict(list)
        places, hits = PASSAGES, limit + max(5, limit // 4)
        for passage in sorted(rough, key=rough.__getitem__, reverse=True):
            project, conversation, _ = ids.locate_passage(passage)
            is_note = sieve.outlines[conversation].is_notes
            if (taken[conversation] >= (OF_ONE if places > 0 else 1) and not is_note) or not sieve.admits(passage):
                continue
            script = "" if taken[conversation] else sieve.script(conversation)
            alike = runs[project, script, round(rough[passage], 3)] if script else []
            if len(alike) >= RUNS:
                self.unread.setdefault(alike[0], []).append(conversation)
                taken[conversation] = OF_ONE
                continue
            found.append(passage)
            places -= not alike
            hits -= is_note or not (alike or taken[conversation])
            taken[conversation] += 1
            alike.append(passage)
            if places <= 0 and hits <= 0:
                break
        return found

    def _rough(self, sieve: Sieve) -> dict[int, float]:
        """The weight of the words in and around each passage. Among equals, the newest is a trace heavier."""
        of_passage: dict[int, float] = {}
        of_conversation: dict[int, float] = defaultdict(float)
        for word, listed, conversations in zip(self.query.words, self.lists, self.conversations, strict=True):
            weight = word.weight * (NEAR if word.stands_for else 1)
            held = dict.fromkeys(listed.passages, weight)
            for passage in held.keys() & of_passage.keys():
                held[passage] += of_passage[passage]
            of_passage.update(held)
            for conversation in conversations if word.suffices else ():
                of_conversation[conversation] += AROUND * weight
        ended = sieve.ended
        around = {c: weight + ended[c] / 1e16 for c, weight in of_conversation.items() if c in ended}
        return postings.with_conversations(dict(reversed(of_passage.items())), around)


def _latest(sieve: Sieve, query: Query, limit: int) -> bytes:
    """If even the rarest word is everywhere, the notes and the latest conversations that hold enough of it."""
    rarest, scope = min(query.own, key=lambda word: word.passages, default=None), sieve.scope
    if not rarest or rarest.passages <= EVERYWHERE or query.plan.period or any(mark in query.text for mark in '"“'):
        return b""
    count = history.count(scope) * (EVERYWHERE // 2) // rarest.passages
    latest = postings.chosen(sieve.newest_first()[:count] + sifting.of_notes(scope))
    found = Postings(scope, [rarest.text], query.plan.projects, latest)
    return latest if len(found.passages) > EVERYWHERE // 8 and len(found.conversations()) > 2 * limit else b""


def _lists(scope: Scope, query: Query, among: bytes) -> list[Postings]:
    found, left = {}, WHILE_TYPING if query.typing else POSTINGS
    rarest_first = sorted(query.words, key=lambda word: (bool(word.stands_for), word.passages))
    for word in rarest_first:
        left -= word.passages
        needed = [word.text] if left >= 0 else [word.text, rarest_first[0].text]
        found[word] = Postings(scope, needed, query.plan.projects, among)
    return [found[word] for word in query.words]


def _touching(scope: Scope, file: str) -> set[int]:
    """A path stands for itself in every checkout of this project. A bare one also stands for any that ends so."""
    path = os.path.normpath(os.path.join(scope.cwd, os.path.expanduser(file)))
    paths = {path}
    ours, theirs = find_repository(scope.cwd), find_repository(path)
    if ours and theirs and ours.common == theirs.common and scope.project is not None:
        inside = path.removeprefix(theirs.checkout)
        paths |= {folder + inside for folder in history.folders(scope, scope.project) if inside and _is_top(folder)}
    bare = not (os.path.isabs(file) or file.startswith(("./", "../", "~")) or file in (".", ".."))
    return sifting.touching(scope, paths, os.path.normpath(file) if bare else "")


def _is_top(folder: str) -> bool:
    """Whether a folder is a checkout, or may have been one before it was deleted."""
    repository = find_repository(folder)
    return not (repository and os.path.isdir(folder)) or repository.checkout == folder
