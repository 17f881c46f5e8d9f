"""Find earlier occurrences of the errors in a text, in any project that may be borrowed from."""

from __future__ import annotations

from deja.index import reader, units
from deja.shell import signatures
from deja.shell.faults import error_lines, names_test
from deja.shell.likeness import ONE_ERROR, PORTABLE, Comparison
from deja.store import ids
from deja.store.scope import Scope

LINES = 6  # of a paste's errors: the first and the last few
LINES_READ = 60  # at each end of a long log
PAIRS = 48
PASSAGES_PER_PAIR = 24
CHECKED = 10


class Occurrence:
    """An earlier error that is the same as one that was asked about."""

    def __init__(self, passage: int, unit: int, record: int, flags: int, line: str, likeness: float, time: int) -> None:
        self.passage, self.unit = passage, unit
        self.project, self.conversation, self.turn = ids.locate_passage(passage)
        self.record = record  # a failed command, or a message
        self.pasted = flags & units.ROLE != units.ERROR  # it stands in a message,
        self.quoted = flags & units.ROLE == units.AGENT  # and that is the agent's
        self.went_away = bool(flags & units.FIX)  # the failed command worked later
        self.line = line
        self.likeness = likeness
        self.time = time
        self.evidence = 0.0  # the weight of the words that the two share
        self.coverage = 0.0  # the share of the asked errors that came then too


def occurrences(scope: Scope, text: str, lines: list[str] | None = None, checked: int = CHECKED) -> list[Occurrence]:
    """The most alike first; then this project's, those that went away, and the newest.

    Another project's are among them only if the error is of a kind that has the same cause everywhere.
    """
    asked = asked_signatures(error_lines(text) if lines is None else lines)
    compared: dict[str, list[Comparison]] = {}  # an error that keeps coming is judged once
    found = [
        occurrence
        for passage in _sharing_pairs(scope, asked)[:checked]
        if (occurrence := _best_in(scope, passage, asked, not scope.owns(*ids.locate_passage(passage)[:2]), compared))
    ]
    return sorted(found, key=lambda o: (-round(o.likeness, 1), o.project != scope.project, not o.went_away, -o.time))


def unasked(scope: Scope, found: list[Occurrence]) -> list[Occurrence]:
    """Those that may be brought up without anyone asking."""
    return [one for one in found if scope.owns(one.project, one.conversation) or scope.lends_unasked(one.project)]


def asked_signatures(lines: list[str]) -> list[list[str]]:
    """The signatures of some error lines that are worth looking for."""
    lines = list(dict.fromkeys(lines))
    distinct = {
        tuple(signatures.signature(line)): line for line in lines[:LINES_READ] + lines[LINES_READ:][-LINES_READ:]
    }
    specific = [(list(words), line) for words, line in distinct.items() if signatures.telling(list(words))]
    # One test fails for many reasons, so its name counts only where no reason is given.
    asked = [words for words, line in specific if not names_test(line)] or [words for words, _ in specific]
    return asked[: LINES // 2] + asked[LINES // 2 :][-LINES // 2 :]


def _sharing_pairs(scope: Scope, asked: list[list[str]]) -> list[int]:
    """Passages by the share of one asked error's pairs that they hold."""
    votes: dict[int, float] = {}
    for words in asked:
        pairs = sorted(
            set(signatures.pairs(words)), key=lambda pair: (-sum(map(signatures.weight, pair.split())), pair)
        )[: PAIRS // len(asked)]
        counts: dict[int, int] = {}
        for mark in map(units.error_mark, pairs):
            marked = reader.marked(scope, mark, PASSAGES_PER_PAIR)
            if len(marked) == PASSAGES_PER_PAIR and scope.project:  # other projects must not crowd this one out
                marked += reader.marked(scope, mark, PASSAGES_PER_PAIR, scope.project)
            for passage in set(marked):
                counts[passage] = counts.get(passage, 0) + 1
        for passage, count in counts.items():
            if count > 1 or len(pairs) < 5:
                bonus = 1.2 if ids.locate_passage(passage)[0] == scope.project else 1.0
                votes[passage] = votes.get(passage, 0) + bonus * count / (len(pairs) + 1)
    return sorted(filter(scope.offers, votes), key=lambda passage: (-votes[passage], -passage))


def _best_in(
    scope: Scope, passage: int, asked: list[list[str]], foreign: bool, compared: dict[str, list[Comparison]]
) -> Occurrence | None:
    found: list[Occurrence] = []
    matched: dict[int, set[int]] = {}  # by record: which of the asked errors it has
    rivalled: dict[int, set[int]] = {}  # and which it has about something else
    for unit in [unit for loaded in reader.passages(scope, [passage]) for unit in loaded.units()]:
        if unit.role != units.ERROR and not unit.flags & units.FAULT:
            continue
        line = reader.text(scope, unit)
        if line not in compared:
            stored = signatures.signature(line)
            compared[line] = [Comparison(words, stored) for words in asked]
        for n, comparison in enumerate(compared[line]):
            if comparison.rivals:
                rivalled.setdefault(unit.record, set()).add(n)
            elif comparison.likeness >= ONE_ERROR:
                matched.setdefault(unit.record, set()).add(n)
                if comparison.portable or not foreign:
                    found.append(Occurrence(*unit.place, unit.record, unit.flags, line, comparison.likeness, unit.time))
                    found[-1].evidence = comparison.evidence
    for occurrence in sorted(found, key=lambda o: (-round(o.evidence * o.likeness, 1), -o.unit)):
        same = matched[occurrence.record]
        # A shared heading such as "Unsupported argument" is no match if the lines below name different things.
        if occurrence.evidence >= PORTABLE or not rivalled.get(occurrence.record, same) - same:
            occurrence.coverage = len(same) / len(asked)
            return occurrence
    return None
