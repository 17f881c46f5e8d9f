"""The flags that a unit earns by its wording. Structure decides first; these only refine it."""

from __future__ import annotations

from collections.abc import Iterable

from deja.index import units
from deja.text.english import cues

_CUES = {
    units.CAUSE: cues.CAUSE,
    units.RULE: cues.RULE,
    units.EXCEPTION: cues.EXCEPTION,
    units.REVERSAL: cues.REVERSAL,
    units.GUESS: cues.GUESS,
    units.CHANGE: cues.CHANGE,
}


def _by_longest_word() -> dict[bytes, list[tuple[str, int]]]:
    """Cues by their longest word, so that one set intersection finds the few that are worth searching for."""
    index: dict[bytes, list[tuple[str, int]]] = {}
    for flag, listed in _CUES.items():
        for cue in map(str.strip, listed.split(",")):
            word = max(cue.replace("'", " ").split(), key=len)
            for spelling in {word, word.title(), word.upper(), f"{word}."}:
                index.setdefault(spelling.encode(), []).append((cue, flag))
    return index


_INDEX = _by_longest_word()
_TRIGGERS = frozenset(_INDEX)


def flags_for(text: str, tokens: Iterable[bytes]) -> int:
    """The flags that a unit's wording earns."""
    flags = units.CAUSE if ", so " in text else 0
    triggers = _TRIGGERS.intersection(tokens)
    lower = text.lower() if triggers else ""
    for token in triggers:
        for cue, flag in _INDEX[token]:
            if cue in lower:
                flags |= flag
    return flags
