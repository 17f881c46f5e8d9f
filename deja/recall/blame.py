"""The conversations that changed a file, or wrote one of its lines: what changed, and why."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from deja.errors import DejaError
from deja.evidence import block, entry
from deja.evidence.entry import Entry, Line, cite
from deja.evidence.fitting import Room
from deja.index import units
from deja.index.edits import by_turn
from deja.recall.steps.files import GONE, NOTICES, UNDONE, Change, Checkouts, notice
from deja.recall.steps.remarks import best, remarks, turn_steps
from deja.records import edits, kinds
from deja.store import aliases, history, ids, repos
from deja.store.folders import ancestors, real_path
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.safe import clipped, printable, quoted
from deja.text.terms import subject, terms

REASON_BYTES = 500
REQUEST_BYTES = 240
SPANS = 3  # listed in an entry
SHORT_PROMPT = 40  # characters: "yes, do it" is explained by the prompt before it
MAX_FILE = 8 << 20  # bytes, of a file whose lines are traced
NEIGHBOURS = 3  # on each side, which tell whose a line is that several edits wrote
PART_OF_LINE = 8  # characters that an edit has to have put into a line, to count as its writer
CUT_LINE = 30  # characters of a line, where a span ends within it, that stand for all of it

_LINE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?:?")  # compilers add a column


class Revision:
    """The edits that one turn made to a file."""

    def __init__(self, scope: Scope, changes: list[Change], line: str = "") -> None:
        """`line` is the one that was asked about, if any."""
        self._line = edits.essence(line)
        last = changes[-1].record
        self.changes = changes
        self.conversation, self.turn, self.time = scope.conversation(last.conversation), last.turn, last.time
        self.project = scope.store.project(last.project)
        self.borrowed = last.project != scope.project
        turn = turn_steps(scope, last.conversation, last.turn)
        self.request = _request(scope, turn[0])
        self.by_user = turn[0].kind == kinds.USER
        self.reasons = _reasons(scope, turn, changes, line)
        if line and not self.reasons:  # how the turn ended says more than nothing
            self.reasons = _reasons(scope, turn, changes, line, any_ending=True)

    def entry(self) -> Entry:
        label = f"working in project {self.project.name}" if self.borrowed else ""
        citation, changes = cite(self.conversation, self.turn, self.time, label), self.changes
        lines = [Line(entry.USER if self.by_user else entry.BRIEF, self.request, REQUEST_BYTES)] * bool(self.request)
        lines += [Line(entry.PLAIN, reason) for reason in self.reasons]
        count = f"{len(changes)} edits to" if len(changes) > 1 else "edited"
        lines.append(Line(entry.PLAIN, f"{count} {clipped(quoted(changes[0].path), 160)}", remark=notice(changes)))
        undone = "" if changes[-1].state in (UNDONE, GONE) else f" ({NOTICES[UNDONE].partition(', ')[2]})"
        shown = [one for one in changes if one.spans() and (not self._line or self._line in edits.essences(one.new))]
        spans = [Line(entry.PLAIN, one.spans(), remark=undone * (one.state == UNDONE)) for one in shown]
        return Entry(citation, [*lines, *filter(Room(block.ROOM, citation, *lines).take, spans[:SPANS])])


@dataclass
class Traced:
    """A line of a file as it is now."""

    text: str
    judged_by: int  # its own number, or that of the nearest line which has enough text to be traced
    revision: Revision | None


def place(typed: str) -> tuple[str, int | None]:
    """The absolute path and the line, from FILE or FILE:LINE."""
    numbered = None if os.path.lexists(os.path.expanduser(typed)) else _LINE.fullmatch(typed)
    path = os.path.abspath(os.path.expanduser(numbered[1] if numbered else typed))
    if os.path.isdir(path):
        raise DejaError(f"{typed!r} is a directory; give a file")
    return path, int(numbered[2]) if numbered else None


def changes_by_turn(scope: Scope, absolute_path: str) -> Iterator[list[Change]]:
    """The newest first, from every checkout of the file's project, and from work elsewhere that reached into it."""
    path = real_path(absolute_path)
    folder, _, name = path.rpartition("/")
    project = _project(scope, folder)
    if scope.excluded or not name or (project is not None and not scope.allows(project)):
        return
    checkouts = Checkouts(scope, -1 if project is None else project, folder)
    root, within = checkouts.split(path)
    names = list({name, absolute_path.rpartition("/")[2]})  # they differ if the file is a link
    same: dict[tuple[str, str], bool] = {}

    def is_of_the_file(edit: Stored) -> bool:
        if (edit.cwd, edit.target) not in same:
            its_root, its_path = checkouts.locate(edit)
            is_link = real_path(edit.target) == path
            same[edit.cwd, edit.target] = is_link or (its_path == within and bool(its_root) == bool(root))
        return same[edit.cwd, edit.target]

    for made in by_turn(scope, names, project or scope.project or ids.EVERYWHERE):
        if changes := [Change(edit, checkouts) for edit in made if is_of_the_file(edit)]:
            yield changes


def revisions(scope: Scope, absolute_path: str, limit: int) -> list[Revision]:
    """The newest first, without those that the reader has in its context."""
    turns = changes_by_turn(scope, absolute_path)
    unseen = (
        changes for changes in turns if not scope.seen.holds(changes[0].record.conversation, changes[0].record.turn)
    )
    return sorted((Revision(scope, changes) for changes in islice(unseen, limit)), key=lambda revision: -revision.time)


def trace(scope: Scope, absolute_path: str, number: int) -> Traced | None:
    """The last edit that wrote a line, by the line's text. None, with the file unread, if it has no known edit."""
    changes = [change for made in changes_by_turn(scope, absolute_path) for change in made]
    if not changes:
        return None
    changes.sort(key=lambda change: (-change.record.time, -change.record.id))
    lines = _lines(absolute_path)
    if not 1 <= number <= len(lines):
        raise DejaError(f"{absolute_path} has no line {number}; its last is {len(lines)}")
    near = range(max(0, number - 30), min(len(lines), number + 30))
    telling = sorted((n for n in near if edits.essence(lines[n])), key=lambda n: (abs(n + 1 - number), n))
    if not telling:
        return Traced(lines[number - 1], number, None)
    line, *around = (edits.essence(lines[n]) for n in telling[: 2 * NEIGHBOURS + 1])
    writers = [change for change in changes if _wrote(change, line)]
    if not writers and (masked := _as_stored(lines, telling[0])) != line:
        writers = [change for change in changes if _wrote(change, masked)]
    if len(writers) > 1 and sum(edits.essence(other) == line for other in lines) > 1:
        writers.sort(key=lambda change: -sum(_wrote(change, other) for other in around))
    revision = Revision(scope, writers[:1], lines[telling[0]]) if writers else None
    return Traced(lines[number - 1], telling[0] + 1, revision)


def _lines(path: str) -> list[str]:
    if not os.path.isfile(path):
        raise DejaError(f"{path} is gone, so it has no lines; leave the line out to see who edited it")
    if os.path.getsize(path) > MAX_FILE:
        raise DejaError(f"{path} is over {MAX_FILE >> 20} MB, so its lines are not traced; leave the line out")
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(map(printable, file.read().removesuffix("\n").split("\n")))


def _as_stored(lines: list[str], index: int) -> str:
    """The essence of a line that may hold a secret, which the line before it may name."""
    from deja.redact import redact  # slow to import

    return edits.essence(redact("\n".join(lines[max(0, index - 1) : index + 1])).rpartition("\n")[2])


def _wrote(change: Change, line: str) -> bool:
    """Whether an edit added a line, given by its essence. Without fingerprints, its spans tell what they can."""
    if isinstance(change.record.data, dict) and edits.WROTE in change.record.data:
        return edits.fingerprints([line]) in edits.wrote(change.record.data)
    new, old = (list(map(edits.essence, span.split("\n"))) for span in (change.new, change.old))
    if line in new:
        return line not in old
    # An edit may replace just a part of a line. What it took away is then no longer there.
    partial = len(new) == len(old) == 1 and old[0] and old[0] not in line.replace(new[0], "")
    was_cut = len(change.new) >= edits.SPAN and len(new[-1]) >= CUT_LINE
    return bool(partial and len(new[0]) >= PART_OF_LINE and new[0] in line) or (was_cut and line.startswith(new[-1]))


def _project(scope: Scope, folder: str) -> int | None:
    """The project of a file's folder. Outside git, that is the nearest folder above in which work was done."""
    found = aliases.find_project(scope.store.db, folder)
    if found is None and not repos.find_repository(folder):
        return aliases.first_known(scope.store.db, [f"folder:{above}" for above in ancestors(folder)])
    return found


def _request(scope: Scope, opening: Stored) -> str:
    if opening.kind not in kinds.OPENS_TURN:
        return ""
    if len(opening.text) >= SHORT_PROMPT or subject(opening.text) or opening.turn < 2:
        return opening.text
    before = history.record(scope, ids.record_id(opening.conversation, opening.turn - 1))
    return f"{clipped(before.text, REQUEST_BYTES - 2 * SHORT_PROMPT)} … {opening.text}" if before else opening.text


def _reasons(scope: Scope, turn: list[Stored], changes: list[Change], line: str, any_ending: bool = False) -> list[str]:
    """What the agent said right before these edits, and whatever else in the turn is about them."""
    edited = {change.record.id for change in changes}
    leading = {turn[i - 1].id for i, step in enumerate(turn) if i and step.id in edited}
    alone = any_ending or all(step.id in edited for step in turn if step.kind == kinds.EDIT)
    name = set(terms(changes[0].path.rpartition("/")[2])[:1])
    about = subject(" ".join([line, *(f"{change.old} {change.new}" for change in changes[:20])]))
    said = remarks(scope, turn[0].project, turn)
    for remark in said:
        closing = bool(remark.flags & units.CLOSING)
        shared = min(4, len(about & remark.terms))
        if remark.record.id in leading or name & remark.terms or shared > 2 or (alone and closing):
            remark.value = (
                0.2 * shared + 0.5 * closing + 0.5 * bool(name & remark.terms) + 0.3 / (1 + remark.start / 200)
            )
            remark.value += 0.6 * bool(remark.flags & units.CAUSE)
    return best(said, REASON_BYTES)
