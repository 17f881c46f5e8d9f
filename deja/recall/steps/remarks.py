"""The steps of some turns, and what the agent said between them as the ingester judged it."""

from __future__ import annotations

from deja.evidence.entry import PLAIN, Line
from deja.evidence.fitting import Room
from deja.index import reader, units
from deja.index.passage import Unit
from deja.records import kinds
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.markdown import plain
from deja.text.safe import clipped, quoted

COMMAND_BYTES = 300


class Remark:
    """A bundle of the agent's words, which is quoted whole or not at all."""

    def __init__(self, record: Stored, unit: Unit) -> None:
        self.record, self.start, self.flags = record, unit.start, unit.flags
        self.text = quoted(plain(record.text[unit.start : unit.end]))
        self.terms = set(unit.terms.split())
        self.value = 0.0


def turn_steps(scope: Scope, conversation: int, turn: int, limit: int = -1) -> list[Stored]:
    """What was asked, said, run and edited in a turn."""
    return history.earliest(scope, ids.record_range(conversation, turn, turn), limit=limit)


def remarks(scope: Scope, project: int, records: list[Stored]) -> list[Remark]:
    """The bundles in the agent's messages among some records of one conversation, in order."""
    said = {record.id: record for record in records if record.kind == kinds.AGENT}
    if not said:
        return []
    first, last = said[min(said)], said[max(said)]
    passages = reader.of_turns(scope, project, first.conversation, first.turn, last.turn)
    found = [one.unit(i) for one in passages for i, flags in enumerate(one.flags) if flags & units.ROLE == units.AGENT]
    return [Remark(said[unit.record], unit) for unit in found if unit.record in said]


def best(found: list[Remark], budget: int) -> list[str]:
    """The most valuable that fit a budget of bytes, in the order in which they were said."""
    chosen: list[Remark] = []
    room = Room(budget)
    for remark in sorted(found, key=lambda remark: -remark.value):
        repeats = any(len(remark.terms & other.terms) >= 0.8 * len(remark.terms) for other in chosen)
        if remark.value > 0 and units.is_quotable(remark.flags) and not repeats and room.take(Line(PLAIN, remark.text)):
            chosen.append(remark)
    return [remark.text for remark in sorted(chosen, key=lambda remark: (remark.record.id, remark.start))]


def one_line(command: str, limit: int = COMMAND_BYTES) -> str:
    """A command for quoting. Of a script, only the first line: joined up, the rest would read as its arguments.

    What follows a quoted here-document does belong to that line.
    """
    first, *rest = command.strip().replace("\\\n", " ").split("\n")
    ending = rest[-1].strip() if rest and "$(" in first and rest[-1].strip().startswith(")") else ""
    return clipped(quoted(f"{first} … {ending}" if rest else first), limit)


def contrasted(before: str, after: str, limit: int) -> tuple[str, str]:
    """Two tries of a command, on one line each. If they are long, what they share gives way to how they differ."""
    lines = one_line(before, 8 * limit), one_line(after, 8 * limit)
    if max(map(len, lines)) > limit:
        first, second = (line.split() for line in lines)
        lines = _differing(first, set(second)), _differing(second, set(first))
    return clipped(lines[0], limit), clipped(lines[1], limit)


def _differing(words: list[str], others: set[str]) -> str:
    kept: list[str] = []
    for i, word in enumerate(words):
        if i < 3 or not others.issuperset(words[i - 1 : i + 2]):
            kept.append(word)
        elif kept[-1] != "…":
            kept.append("…")
    return " ".join(kept)
