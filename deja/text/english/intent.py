"""What kind of help a prompt asks for, from its wording. People often give the setting first and drop the "?"."""

from __future__ import annotations

from deja.text.phrases import holds_any

WHY, HOW, FACT, TASK = "why", "how", "fact", "task"

_ASKS_WHY = frozenset("why reason rationale warum wieso pourquoi почему зачем".split())
_ASKS_CAUSE = frozenset("cause caused made behind purpose happen happened".split())
_RECALLS = frozenset("remind remember recall explain tell".split())
_LOOKS_BACK = frozenset("again remind remember recall earlier previously anymore wieder опять".split())
_GOES_ON = frozenset("and but also so ok okay yes yeah no now then well hmm".split())  # replies to the agent
_POINTS = frozenset("this these here now".split())
# What makes a question of the clause that it opens: by itself, before a verb, or before a subject.
_ASKS = frozenset("what whats who how hows remind anything wie welche comment quel quelle как что где какой".split())
_VERBS = frozenset("am are can could did didn didnt do does has have is s should was were will would".split())
_BEFORE_VERB = frozenset(("when", "where", "wheres", "why"))
_SUBJECTS = frozenset("i we they there".split())
_INVERTED = frozenset("are did didn didnt does has is should was were".split())  # these open no order
_REQUESTS = ("can you", "could you", "would you", "will you", "can we", "could we", "shall we", "please", "pls")
_ABOUT_US = (" do we ", " did we ", " t we ", " didnt we ", " have we ", " are we ", " what was ", " how do i ")
_HOW_TO = ("how do ", "how to ", "how can ", "how did ", "command", " run ", " steps", "怎么", "如何")
_CLAUSES = str.maketrans(".,;:!?\n'\"()", "\n" * 7 + " " * 4)


class Intent:
    def __init__(self, prompt: str) -> None:
        said = (prompt if len(prompt) < 600 else f"{prompt[:300]}\n{prompt[-300:]}").lower()
        clauses = said.translate(_CLAUSES)
        words = self.words = clauses.split()
        spaced = f" {' '.join(words)} "
        about_us = holds_any(spaced, _ABOUT_US)
        self.kind = _kind(said, words, about_us or any(_is_question(clause.split()) for clause in clauses.split("\n")))
        self.looks_back = about_us or self.kind == WHY or not _LOOKS_BACK.isdisjoint(words)
        self.goes_on = bool(words) and words[0] in _GOES_ON
        self.points = self.goes_on or not _POINTS.isdisjoint(words)  # at something in the live conversation


def _kind(said: str, words: list[str], asks: bool) -> str:
    asks = asks or words[:1] in (["which"], ["remember"], ["recall"])
    if not asks and holds_any(said, _REQUESTS) and _RECALLS.isdisjoint(words):
        return TASK
    if not _ASKS_WHY.isdisjoint(words) or "为什么" in said or "なぜ" in said:
        return WHY
    if not (asks or "？" in said or any(word.endswith("?") for word in said.split())):
        return TASK
    if not _ASKS_CAUSE.isdisjoint(words):
        return WHY
    return HOW if holds_any(said, _HOW_TO) else FACT


def _is_question(clause: list[str]) -> bool:
    if clause and clause[0] in _GOES_ON:
        clause = clause[1:]
    first, second = [*clause[:2], "", ""][:2]
    if first in _ASKS or (first in _BEFORE_VERB and second in _VERBS):
        return True
    if first == "do" and "or" in clause:
        return True
    if first in ("can", "could") and second == "we":  # a polite order
        return False
    return first in _VERBS and (second in _SUBJECTS or (first in _INVERTED and bool(second)))
