"""Judge each record by what came after it: which failures went away, what fixed them, and which guesses were wrong."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from deja.index import units
from deja.records import kinds
from deja.records.record import Record
from deja.shell.outcomes import failed, resolution, same_error
from deja.shell.pastes import pasted_errors
from deja.text.english import sentences

REACH = 2  # turns before and after a turn that can change its verdicts

Turn = list[tuple[int, Record]]  # records, other than usage, with their positions

_STEPS = (kinds.USER, kinds.AGENT, kinds.RUN, kinds.EDIT)


def verdicts(turns: dict[int, Turn]) -> dict[int, int]:
    """Unit flags for records, by `id(record)`."""
    flags: dict[int, int] = {}
    steps = {number: [record for _, record in turn if record.kind in _STEPS] for number, turn in turns.items()}

    def mark(records: Sequence[Record], flag: int) -> None:
        for record in records:
            flags[id(record)] = flags.get(id(record), 0) | flag

    for number, own in steps.items():
        said = _said(own)
        mark(said[-1:], units.CLOSING)
        following = steps.get(number + 1, [])
        if own and following and _contradicts(own[0], following[0]):
            mark(said, units.DISPROVED)
        for earlier, later in pairwise(said):
            if sentences.retracts(later.text):
                mark([earlier], units.DISPROVED)
        failures = [i for i, step in enumerate(own) if step.detail and failed(step)]
        ahead = [step for turn in range(number, number + REACH + 1) for step in steps.get(turn, [])] if failures else []
        for i in failures:
            last, success = resolution(ahead, i)
            mark(_said(ahead[i:last]), units.DISPROVED)
            if success is not None:
                after = _said(ahead[success : success + 3])[:1]
                mark([own[i], ahead[success], *_said(ahead[last:success]), *after], units.FIX)
    return flags


def _said(steps: Sequence[Record]) -> list[Record]:
    return [step for step in steps if step.kind == kinds.AGENT and step.tool not in kinds.ASIDES]


def _contradicts(prompt: Record, following: Record) -> bool:
    """Whether the user's next message rejects a turn's work, or pastes its error again."""
    if following.kind != kinds.USER:
        return False
    if sentences.rejects(following.text):
        return True
    pasted = pasted_errors(following.text[:2000]) if ":" in prompt.text and ":" in following.text else []
    return bool(pasted) and same_error(prompt.text[:2000], "\n".join(pasted))
