"""Find error text word for word, where it has no signature or was pasted deep inside a log."""

from __future__ import annotations

from deja.index import reader, units
from deja.recall.matching.occurrences import Occurrence
from deja.recall.steps.remarks import turn_steps
from deja.records import kinds
from deja.shell.faults import names_test
from deja.shell.outcomes import failed
from deja.shell.signatures import MARKS, VALUE, signature, weight
from deja.store import ids
from deja.store.scope import Scope
from deja.text.terms import terms

LINES = 8
MIN_WORDS = 3
TURNS = 20
TAIL = 160  # characters at the end of a line, where a wrapped error has its cause and a signature may not reach


def same_wording(scope: Scope, lines: list[str]) -> list[Occurrence]:
    """This project's pastes and failures that have all the stable words of one of some lines, in order."""
    found: list[Occurrence] = []
    for line in lines[: LINES // 2] + lines[LINES // 2 :][-LINES // 2 :] if scope.project else ():
        words = _stable(line)
        query = list(dict.fromkeys(term for term in terms(line) if term in words))
        if len(words) < MIN_WORDS or not query or not any(map(weight, words)):
            continue
        passages = reader.holding(scope, query, [scope.project or 0], 10 * TURNS)
        for passage in list({ids.turn_key(passage): passage for passage in passages}.values())[-TURNS:]:
            _, conversation, turn = ids.locate_passage(passage)
            if not scope.seen.holds(conversation, turn):
                found += _in_turn(scope, passage, words)
    return sorted(found, key=lambda occurrence: (-occurrence.evidence, -occurrence.time))


def main_error(stated: list[str]) -> list[str]:
    """The error line that says most, if any. The others may be headings that different errors share."""
    lines = [line for line in stated[:100] + stated[100:][-100:] if not names_test(line)]
    return sorted(lines, key=lambda line: sum(map(weight, signature(line))))[-1:]


def _in_turn(scope: Scope, passage: int, words: list[str]) -> list[Occurrence]:
    _, conversation, turn = ids.locate_passage(passage)
    wanted = f" {' '.join(words)} "
    for step in turn_steps(scope, conversation, turn):
        pasted = step.kind == kinds.USER
        for line in (step.text if pasted else step.detail if failed(step) else "").split("\n"):
            if any(wanted in f" {' '.join(_stable(part))} " for part in (line, line[-TAIL:])):
                found = Occurrence(
                    passage, 0, step.id, units.USER if pasted else units.ERROR, line.strip(), 1, step.time
                )
                found.evidence = sum(map(weight, words))
                return [found]
    return []


def _stable(line: str) -> list[str]:
    return [word.lstrip(MARKS) for word in signature(line) if word[0] != VALUE]
