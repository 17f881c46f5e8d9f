"""Error signatures: what stays the same when an error comes again with other paths, line numbers and ids."""

from __future__ import annotations

from deja.text.stems import stem
from deja.text.vocabulary import COMMON, GENERIC, STOP, listed

MAX_LINE = 400  # characters of a line that count: the message comes first, and dumps of data after
MAX_WORDS = 24

_CUES = (
    *"error exception fail fatal panic denied refused cannot can't couldn't invalid unable undefined".split(),
    *"unexpected unknown unresolved unrecognized killed segmentation abort timeout exceeded rejected err!".split(),
    *("not found", "no such", "could not", "timed out", "out of memory", "not permitted", "already in use"),
)
# Lines that mention an error without stating one: stack frames, tallies and hints.
_FRAMES = ("at ", 'file "', "traceback", "raise ", "throw ", "note:", "help:", "hint:", "exit code", "exit status")
# What all errors say. A signature needs words beyond these.
_BOILERPLATE = frozenset(
    stem(word)
    for word in """abort assert assertion assertionerror denied err exception exited failed fatal got non panic
    panicked permission stderr stdout thread traceback uncaught undefined unexpected""".split()
)
_SPACES = str.maketrans("\"'`()[]{}<>,;:=!?*|\\#$&", " " * 23)


def error_lines(text: str) -> list[str]:
    """The lines that state an error. A line that ends in a colon brings the next with it."""
    found: list[str] = []
    continued = False
    for line in text.split("\n"):
        line = line.strip()
        lower = line[:MAX_LINE].lower()
        states_error = any(map(lower.__contains__, _CUES)) and not lower.startswith(_FRAMES)
        if line and (states_error or continued):
            found.append(line)
        continued = states_error and line.endswith(":")
    return found


def signature(line: str) -> list[str]:
    """An error line's stable words, in order."""
    kept = []
    previous = ""
    for token in line[:MAX_LINE].translate(_SPACES).split():
        token = token.strip(".-_")
        lower = token.lower()
        if len(token) > 1 and lower not in STOP and not _varies(token, previous):
            kept.append(stem(lower))
        previous = lower
    return kept[:MAX_WORDS]


def telling(words: list[str]) -> set[str]:
    """The words of a signature that set it apart from other errors."""
    return {word for word in words if not (word in _BOILERPLATE or listed(word, GENERIC) or listed(word, COMMON))}


def pairs(words: list[str]) -> list[str]:
    """Neighbouring words, by which the index finds a signature."""
    return [f"{words[i]} {words[i + 1]}" for i in range(len(words) - 1)]


def likeness(asked: list[str], stored: list[str]) -> float:
    """How far two signatures are one error, from 0 to 1.

    Either may have a prefix of its own (a logger's, a test's name, the user's remark), so the comparison starts at
    the first pair of words that they share. A different name after that point makes it a different error.
    """
    shared = set(pairs(asked)).intersection(pairs(stored))
    if not shared:
        return 0.0
    left, right = (words[next(i for i, p in enumerate(pairs(words)) if p in shared) :] for words in (asked, stored))
    distinct = telling(left), telling(right)
    both = distinct[0] & distinct[1]
    if not both or len(both) + len(shared) < 4:  # too little to tell one error from another
        return 0.0
    fewer = min(len(distinct[0]), len(distinct[1]))
    within = len(both) / max(len(telling(asked)), 1)
    return len(both) / fewer * min(1.0, 0.5 + within)


def _varies(token: str, previous: str) -> bool:
    """Paths, addresses, counts and ids vary. Codes such as E0502, 42P05 and HTTP 401 do not."""
    if token.isalpha():
        return False
    if "/" in token or "@" in token:
        return True
    if token.isdigit():
        return previous not in ("http", "status", "errno", "sqlstate")
    if any(map(str.isdigit, token)):
        return not (token.isalnum() and token.isupper() and len(token) < 9 and not token.endswith(("B", "Z")))
    name, _, extension = token.rpartition(".")
    return bool(name) and len(extension) < 5 and extension.islower()
