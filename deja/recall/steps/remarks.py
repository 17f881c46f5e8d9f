"""The steps of some turns, and what the agent said between them as the ingester judged it."""

from __future__ import annotations

from deja.index import units
from deja.records import kinds
from deja.store import ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.english.vocabulary import COMMON, GENERIC, listed
from deja.text.safe import clipped, quoted
from deja.text.terms import terms

STEPS = f"kind IN ('{kinds.USER}', '{kinds.BRIEF}', '{kinds.AGENT}', '{kinds.RUN}', '{kinds.EDIT}')"
COMMAND_BYTES = 300


class Remark:
    """A bundle of the agent's words, which is quoted whole or not at all."""

    def __init__(self, record: Stored, start: int, end: int, flags: int, words: str) -> None:
        self.record, self.start, self.flags = record, start, flags
        self.text = quoted(record.text[start:end].replace("**", "")).lstrip("#").lstrip()
        self.terms = set(words.split())
        self.value = 0.0


def steps(scope: Scope, first: int, last: int, limit: int = -1) -> list[Stored]:
    """What was asked, said, run and edited between two records, both included."""
    return scope.records(f"r.id BETWEEN ? AND ? AND {STEPS} ORDER BY r.id LIMIT ?", first, last, limit)


def remarks(scope: Scope, project: int, records: list[Stored]) -> list[Remark]:
    """The bundles in the agent's messages among some records of one conversation, in order."""
    said = {record.id: record for record in records if record.kind == kinds.AGENT}
    if not said:
        return []
    conversation, first, _ = ids.locate_record(min(said))
    low = ids.passage_id(project, conversation, first)
    high = ids.passage_id(project, conversation, ids.locate_record(max(said))[1], ids.LAST_PART)
    found = []
    for passage, packed, words in scope.store.rows(
        "SELECT id, units, terms FROM passages WHERE id BETWEEN ? AND ?", low, high
    ):
        numbers, turn = units.unpacked(packed), ids.locate_passage(passage)[2]
        for unit, line in enumerate(words.split("\n")):
            position, start, end, flags = numbers[4 * unit : 4 * unit + 4]
            if flags & units.ROLE == units.AGENT and (record := said.get(ids.record_id(conversation, turn, position))):
                found.append(Remark(record, start, end, flags, line))
    return found


def best(found: list[Remark], budget: int) -> list[str]:
    """The most valuable that fit a budget of bytes, in the order in which they were said."""
    chosen: list[Remark] = []
    for remark in sorted(found, key=lambda remark: -remark.value):
        size = len(remark.text.encode()) + 1
        repeats = any(len(remark.terms & other.terms) >= 0.8 * len(remark.terms) for other in chosen)
        if remark.value > 0 and size <= budget and not (repeats or remark.flags & (units.EMPTY | units.DISPROVED)):
            chosen.append(remark)
            budget -= size
    return [remark.text for remark in sorted(chosen, key=lambda remark: (remark.record.id, remark.start))]


def subject(text: str) -> set[str]:
    """The terms of a text that say what it is about."""
    return {term for term in terms(text) if not (term.isdigit() or listed(term, GENERIC) or listed(term, COMMON))}


def one_line(command: str, limit: int = COMMAND_BYTES) -> str:
    """A command for quoting. Of a script, only the first line: joined up, the rest would read as its arguments.

    What follows a quoted here-document does belong to that line.
    """
    first, *rest = command.strip().replace("\\\n", " ").split("\n")
    ending = rest[-1].strip() if rest and "$(" in first and rest[-1].strip().startswith(")") else ""
    return clipped(quoted(f"{first} … {ending}" if rest else first), limit)
