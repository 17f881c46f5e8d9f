"""Find every rule's anchors in one pass, and run the rules only there.

A rule looks at a bounded window around its anchor. It may read further only through text that it then masks, and the
scan jumps over that text, so the whole takes linear time.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

MASK = "[redacted]"
Span = tuple[int, int]

# `re` skips quickly to the next character that can begin a match, so each anchor is entered at the first of these
# that it holds. They are few and, in prose and code, rare.
_PIVOTS = "kwjzq_-@|pcug:"
_LONG_SPAN = 256
_MOST_PASSES = 8


class Rule(NamedTuple):
    anchors: Sequence[str]  # lower-case literals
    # A pattern for the lower-cased text after the anchor. It only saves time: `find` must yield nothing where it fails.
    gate: str
    find: Callable[[str, int, int], Iterable[Span]]  # the secrets, given the text and the anchor's start and end


class Lazy:
    """A pattern that is compiled when first used. Most runs need few of them."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def re(self) -> re.Pattern[str]:
        return re.compile(self.source)


class Scanner:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        # By the first two characters from the pivot: the anchor, the pivot's offset in it, and its rule.
        self._entries: dict[str, list[tuple[str, int, Rule, Lazy]]] = {}
        branches: dict[str, dict[str, list[str]]] = {}
        for rule in rules:
            gate = Lazy(rule.gate)
            for anchor in rule.anchors:
                at = _pivot(anchor)
                self._entries.setdefault(anchor[at : at + 2], []).append((anchor, at, rule, gate))
                rest = f"{re.escape(anchor[at + 2 :])}(?<={re.escape(anchor)})(?:{rule.gate})"
                branches.setdefault(anchor[at], {}).setdefault(anchor[at + 1 : at + 2], []).append(rest)
        self._search = re.compile(
            "|".join(
                re.escape(pivot) + _either(re.escape(second) + _either(rests) for second, rests in seconds.items())
                for pivot, seconds in branches.items()
            )
        ).search

    def redact(self, text: str) -> str:
        # Masking shortens the text, which can bring another secret within a rule's window.
        spans = self.spans(text)
        passes = 0
        while spans and passes < _MOST_PASSES:
            text = mask(text, spans)
            spans = self.spans(text)
            passes += 1
        return text

    def spans(self, text: str) -> list[Span]:
        low = lower(text)
        spans: list[Span] = []
        hit = self._search(low)
        while hit:
            at = hit.start()
            resume = at + 1
            for anchor, offset, rule, gate in self._entries[low[at : at + 2]]:
                start = at - offset
                if low.startswith(anchor, start) and gate.re.match(low, end := start + len(anchor)):
                    for span in rule.find(text, start, end):
                        spans.append(span)
                        resume = max(resume, span[1] - _LONG_SPAN)
            hit = self._search(low, resume)
        return spans


def lower(text: str) -> str:
    """Lower case with every offset kept. U+0130 is the one character that lower() turns into two."""
    low = text.lower()
    return low if len(low) == len(text) else text.replace("\u0130", "i").lower()


def mask(text: str, spans: Iterable[Span]) -> str:
    """Replace the spans, with one mask for those that touch or overlap."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += (text[done:start], MASK)
        done = max(done, end)
    return "".join(parts) + text[done:]


def line_before(text: str, position: int, most: int) -> str:
    """At most `most` characters of the line, up to `position`."""
    return text[max(0, position - most) : position].rpartition("\n")[2]


def _pivot(anchor: str) -> int:
    """Where to enter an anchor: never at its last character, since two characters select its entries."""
    body = anchor[:-1]
    foreign = [char for char in body if not char.isascii()]
    return next((body.index(char) for char in (*_PIVOTS, *foreign) if char in body), 0)


def _either(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"
