"""When the agent first opens a file: the earlier change to it that it should know of, if there is one."""

from __future__ import annotations

from deja.evidence.fitting import Room
from deja.evidence.offer import Offer
from deja.index import units
from deja.recall.matching.retelling import retelling
from deja.recall.matching.work import Work
from deja.recall.steps.files import UNDONE, Change, Checkouts
from deja.records import kinds
from deja.store import history, ids
from deja.store.scope import Scope
from deja.system.files import size_of
from deja.text.terms import terms

LOOKED_AT = 6
FEW_FILES = 2  # in a turn, for its reasons to be about each
BUSY = 5  # turns. In a file that more have edited, no one change bears on just any task.
OPENING_UNITS = 3  # of a last message, which say what the turn was about
ROOM = 520
_MATTERS = units.CAUSE | units.RULE | units.REVERSAL


def file_history(scope: Scope, path: str, turns: list[int]) -> Offer:
    """Of some turns, one that bears on the present task; or else the last that changed just this file for a reason."""
    offer = Offer(ROOM)
    name = "".join(terms(path.rpartition("/")[2])[:1])
    on_task = [turn for turn in scope.seen.related if turn in turns]
    checkouts = Checkouts(scope, scope.project or 0, scope.cwd)
    for turn in list(dict.fromkeys(on_task + turns))[:LOOKED_AT]:
        work = Work(scope, turn)
        if work.key in scope.seen.shown:
            break
        edits = history.latest(scope, ids.record_range(work.conversation, work.turn, work.turn), (kinds.EDIT,), 200)
        own = [edit for edit in edits if edit.made and checkouts.locate(edit)[1] == checkouts.split(path)[1]]
        if not own or (size_of(path) > 0 and all(Change(edit, checkouts).state == UNDONE for edit in own[-3:])):
            continue
        alone = len({edit.target for edit in edits}) <= FEW_FILES
        if turn in on_task or (len(turns) <= BUSY and _has_reason(work, name, alone)):
            told = retelling(scope, None, work, Room(ROOM), [], name)
            if told.lines:
                offer.add("earlier change", told, [work.key])
                break
    return offer


def _has_reason(work: Work, name: str, alone: bool) -> bool:
    """Whether a turn ended on a cause, a rule or a reversal that is about a file."""
    ends = [
        (flags, line)
        for passage in work.passages
        for flags, line in zip(passage.flags, passage.lines, strict=True)
        if flags & units.CLOSING and units.is_quotable(flags)
    ]
    return any(
        flags & _MATTERS and ((f" {name} " in line and not flags & units.LISTED) or (alone and i < OPENING_UNITS))
        for i, (flags, line) in enumerate(ends)
    )
