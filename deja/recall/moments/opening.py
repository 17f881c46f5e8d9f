"""What a context opens with: pinned notes, the costliest lessons, where the branch stood, and the usual checks."""

from __future__ import annotations

from deja.evidence import block, entry
from deja.evidence.entry import INLINE, Entry, Line, cite
from deja.evidence.fitting import Room
from deja.evidence.offer import Offer
from deja.index.lessons import table
from deja.recall.lessons.current import lessons, told
from deja.recall.lessons.written import Written
from deja.recall.matching.retelling import retelling
from deja.recall.matching.work import Work
from deja.store import history, ids
from deja.store.scope import Scope
from deja.text.markdown import plain
from deja.text.terms import terms

LESSONS = 20  # that are looked at
INSTRUCTIONS = 7  # that are told
FADED = 0.25  # the worth under which a lesson is no longer worth a line
CHECKS = 5
HABIT = 2  # conversations in which a command has worked, to be one of the project's checks
RERUN = 1.5  # runs in each
CHECKS_BYTES = 130


def opening(scope: Scope, agent: str, room: int = block.ROOM) -> Offer:
    """For a new conversation."""
    offer, written = Offer(room), Written(scope.cwd, agent)
    add_pins(scope, offer)
    if scope.store.settings["hook.digest"]:
        return _with_digest(scope, offer, written)
    branch = _branch(scope, offer.room.left // 2)
    offer.room.left -= branch.used + CHECKS_BYTES
    add_lessons(scope, offer, written)
    offer.room.left += branch.used + CHECKS_BYTES
    offer.extend(branch)
    _add_checks(scope, offer, written)
    return offer


def standing(scope: Scope, agent: str, room: int) -> Offer:
    """For a context that has its task already: a subagent's, or one after a compaction. Pins may take all the block."""
    offer = Offer(block.ROOM)
    add_pins(scope, offer)
    offer.room.left -= block.ROOM - room
    add_lessons(scope, offer, Written(scope.cwd, agent))
    offer.room.left += block.ROOM - room
    return offer


def add_pins(scope: Scope, offer: Offer) -> None:
    files = history.note_files(scope, [scope.project or ids.EVERYWHERE, ids.EVERYWHERE])
    pins = [(file, note) for file in files if file.session[:1] != "/" for note in history.pinned_notes(scope, file.id)]
    for file, note in pins:
        line, source = Line(entry.NOTE, plain(note.text)), cite(file, note.turn, note.time)
        if line.key in scope.seen.shown:
            continue
        if not offer.add("pinned note", Entry(source, [line], INLINE)):
            pointer = Line(entry.PLAIN, "", remark=f"a pinned note does not fit here: deja show {source.id}")
            offer.add("pinned note", Entry(source, [pointer], INLINE), [line.key])


def add_lessons(scope: Scope, offer: Offer, written: Written) -> None:
    instructions = 0
    for one in told(scope, [lesson for lesson in lessons(scope) if lesson.worth >= FADED][:LESSONS]):
        is_instruction = one.lesson.kind == table.INSTRUCTION
        if one.key in scope.seen.shown:
            offer.leave(one.entry(), "already shown")
        elif written.says(one):
            offer.leave(one.entry(), "the agent's instruction files say it")
        elif is_instruction and instructions == INSTRUCTIONS:
            offer.leave(one.entry(), "costlier instructions came first")
        elif offer.add("lesson", one.entry(), [one.key]):
            instructions += is_instruction


def _with_digest(scope: Scope, offer: Offer, written: Written) -> Offer:
    """The project's digest takes what the lessons leave of half the block."""
    from deja.recall.digest.project import project_digest

    offer.room.left -= block.ROOM // 2
    add_lessons(scope, offer, written)
    offer.room.left += block.ROOM // 2
    digest = project_digest(scope, offer.room.left)
    for point in digest.entries():
        offer.add("digest line" if point.citation else "", point, digest.keys())
    return offer


def _branch(scope: Scope, room: int) -> Offer:
    """What was last asked on the current branch, how that ended, and what it left open."""
    offer = Offer(room)
    talks = history.on_branch(scope, scope.project, scope.branch) if scope.project and scope.branch else []
    if not (talks := [talk for talk in talks if talk.id not in scope.seen.live]):
        return offer
    from deja.recall.digest.progress import progress
    from deja.recall.digest.stretches import Stretch, loaded

    if points := progress(scope, loaded(scope, [Stretch(talk, scope.project or 0) for talk in talks])):
        source, asked = points[0].source, Line(entry.USER, points[0].line.text)
        source.label, lines = f"last on branch {scope.branch}", [point.line for point in points[1:]]
        short, _, turn = source.id.partition(":")
        talk = next(talk.id for talk in talks if talk.short == short)
        work = Work(scope, ids.turn_key(ids.passage_id(scope.project or 0, talk, int(turn))))
        left = Room(room, source, asked)
        lines = list(filter(left.take, lines))
        said = [set(terms(line.text)) for line in lines]
        more = [line for line in retelling(scope, None, work, left, said).lines if line.role == entry.PLAIN]
        offer.add("this branch's last work", Entry(source, [asked, *more, *lines]))
    return offer


def _add_checks(scope: Scope, offer: Offer, written: Written) -> None:
    """The commands with which work is usually checked here, which every new conversation would have to find again."""
    from deja.recall.digest.sections import commands
    from deja.recall.how.find import working_commands

    found = [one for one in working_commands(scope, 20) if len(one.conversations) >= HABIT and not one.failed_since]
    habits = [
        one for one in found if one.successes >= RERUN * len(one.conversations)
    ]  # a check is run again; a release is not
    for point in commands(scope, habits)[:CHECKS]:
        if point.line.text not in written.text and point.key not in scope.seen.shown:
            line = Line(entry.RAN, point.line.text, remark=point.line.remark)
            offer.add("usual command", Entry(point.source, [line], INLINE))
