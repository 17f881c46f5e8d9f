"""Find every rule's anchors in one pass, and run the rules only there.

A rule looks at a bounded window around its anchor. It may read further only through text that it then masks, and the
scan jumps over that text, so the whole takes linear time.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

MASK = "[redacted]"
Span = tuple[int, int]
Ends = dict[str, dict[str, list[str]]]  # anchors, by what they spell from their pivot on and by their gate

# `re` skips quickly to the next character that can begin a match, so each anchor is entered at the first of these
# that it holds. They are few and, in prose and code, rare.
_PIVOTS = "kwjzq@#_-p:hcg9b"
_LONG_SPAN = 256
_MOST_PASSES = 8
_MOST_REPEATED = 16  # secrets of one text that are also looked for elsewhere in it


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
    def __init__(self, rules: Sequence[Rule], unanchored: Callable[[str], list[Span]]) -> None:
        self.rules = rules
        self.unanchored = unanchored  # is given the text in which the rules find nothing more
        # By the pivot and its neighbour: the anchor, the pivot's offset in it, its rule and the rule's gate.
        self._entries: dict[str, list[tuple[str, int, Rule, Lazy]]] = {}
        usual: list[tuple[str, str]] = []
        unusual: list[tuple[str, str]] = []
        for rule in rules:
            gate = Lazy(rule.gate)
            for anchor in rule.anchors:
                at = _pivot(anchor)
                pair = anchor[at : at + 2] if at < len(anchor) - 1 else anchor[-2:]
                self._entries.setdefault(pair, []).append((anchor, at, rule, gate))
                (usual if anchor[at] in _PIVOTS or not anchor[at].isascii() else unusual).append((anchor, rule.gate))
        self._usual = _searcher(usual)
        # Anchors made of common letters alone would slow the scan more than a substring test for each does.
        self._unusual = _searcher(unusual)
        self._unusual_anchors = tuple({anchor for anchor, _ in unusual})

    def redact(self, text: str) -> str:
        # Masking shortens the text, which can bring another secret within a rule's window.
        passes = 0
        while (spans := self.spans(text) or self.unanchored(text)) and passes < _MOST_PASSES:
            text = _mask_repeats(mask(text, spans), [text[start:end] for start, end in spans[:_MOST_REPEATED]])
            passes += 1
        return text

    def spans(self, text: str) -> list[Span]:
        low = text.lower() if text.isascii() else lower(text)
        hit = self._usual.re.search(low)
        spans = self._run(text, low, self._usual, hit.start()) if hit else []
        for anchor in self._unusual_anchors:
            if anchor in low:
                return spans + self._run(text, low, self._unusual, 0)
        return spans

    def _run(self, text: str, low: str, searcher: Lazy, resume: int) -> list[Span]:
        spans: list[Span] = []
        while hit := searcher.re.search(low, resume):
            at = hit.start()
            resume = at + 1
            for key in (low[at : at + 2], low[at - 1 : at + 1], low[at]):
                for anchor, offset, rule, gate in self._entries.get(key, ()):
                    start = at - offset
                    if start >= 0 and low.startswith(anchor, start) and gate.re.match(low, end := start + len(anchor)):
                        for span in rule.find(text, start, end):
                            spans.append(span)
                            resume = max(resume, span[1] - _LONG_SPAN)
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


def _mask_repeats(text: str, secrets: list[str]) -> str:
    """A secret that one sentence names is as secret in the next. A plain word or number may be there by chance."""
    for secret in secrets:
        if len(secret) >= 6 and secret in text and secret not in MASK and _is_mixed(secret):
            text = (
                re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text)
                if len(secret) < 200
                else text.replace(secret, MASK)
            )
    return text


def _is_mixed(secret: str) -> bool:
    return any(map(str.isalpha, secret)) and any(map(str.isdigit, secret))


def line_before(text: str, position: int, most: int) -> str:
    """At most `most` characters of the line, up to `position`."""
    return text[max(0, position - most) : position].rpartition("\n")[2]


def _pivot(anchor: str) -> int:
    foreign = [char for char in anchor if not char.isascii()]
    return next((anchor.index(char) for char in (*_PIVOTS, *foreign) if char in anchor), 0)


def _searcher(gated: Iterable[tuple[str, str]]) -> Lazy:
    """A pattern that matches at the pivot of each anchor whose gate is open, factored so that it fails early."""
    ends: Ends = {}
    for anchor, gate in gated:
        ends.setdefault(anchor[_pivot(anchor) :], {}).setdefault(gate, []).append(anchor)
    return Lazy("|".join(_branches("", ends)))


def _branches(read: str, ends: Ends) -> Iterator[str]:
    """What may follow the characters that have been read, with one branch for each next character."""
    following = {end[len(read)] for end in ends if end != read}
    for char in sorted(following, key=lambda char: (-_PIVOTS.find(char), char)):
        longer = {end: gates for end, gates in ends.items() if end.startswith(read + char)}
        yield re.escape(char) + _either(_branches(read + char, longer))
    if read in ends:
        yield _arrived(read, ends[read])


def _arrived(end: str, gates: dict[str, list[str]]) -> str:
    """The rest of the anchors that have some end, which lies behind, and their gates."""
    checks = []
    for gate, anchors in gates.items():
        behind = _either(f"(?<={re.escape(anchor)})" for anchor in anchors)
        checks.append(f"(?={gate}){behind}" if len(anchors) > 2 else f"{behind}(?:{gate})")
    before = {anchor.removesuffix(end)[-1:] for anchors in gates.values() for anchor in anchors}
    if len(checks) == 1 or "" in before:
        return _either(checks)
    return f"(?<=[{re.escape(''.join(sorted(before)))}]{re.escape(end)}){_either(checks)}"


def _either(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"
