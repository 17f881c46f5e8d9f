"""The candidate lines of each section but the decisions and the progress, best first."""

from __future__ import annotations

from deja.evidence import entry
from deja.evidence.entry import Citation, Line, cite
from deja.recall.digest.decisions import covers
from deja.recall.digest.page import Point
from deja.recall.digest.recurring import Recurring
from deja.recall.digest.stretches import Stretch
from deja.recall.fix.find import Fix
from deja.recall.steps.files import Checkouts
from deja.recall.steps.remarks import contrasted, one_line
from deja.recall.steps.runs import Invocation, job_of
from deja.shell.commands import untrimmed, working_steps
from deja.store import history, ids
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.system.files import size_of
from deja.text.markdown import plain
from deja.text.phrases import holds_any
from deja.text.safe import clipped, quoted, unforged

NOTES = 200  # read, of each project
LONGEST_COMMAND = 140
HABIT = 10  # conversations, among which an error that came twice may be chance
LONGEST_REASON = 150
_NOT_THE_PROJECTS = frozenset(("git", "gh", "curl", "sed", "perl", "open"))  # known to all, or run for once
_INLINE = frozenset(("-c", "-e", "-p"))  # an interpreter's flags for a script
_BOOKKEEPING = ("changelog", "package-lock", "package.json", ".lock", "go.sum")


def source(scope: Scope, record: Stored) -> Citation:
    return cite(scope.conversation(record.conversation), record.turn, record.time)


def standing_notes(scope: Scope, files: list[Conversation]) -> list[Point]:
    """The notes that still hold in some files: in each, the newest first."""
    found: list[Point] = []
    for file in files[:50]:
        found += [note_point(file, note) for note in history.standing_notes(scope, file.id, NOTES - len(found))]
    return found


def note_point(file: Conversation, note: Stored) -> Point:
    """A note under its headings, without which "port 5433" might be anyone's. Its project's name is no news."""
    where = note.target if note.project == ids.EVERYWHERE else note.target.partition(" > ")[2]
    where = where if unforged(f"{where}:") == f"{where}:" else f"about {where}"  # a subject may be called "user"
    text = plain(note.text)
    line = Line(entry.PLAIN, f"{clipped(quoted(where), 80)}: {text}" if where else text)
    return Point(cite(file, note.turn, note.time), line, quoting=Line(entry.NOTE, text))


def commands(scope: Scope, found: list[Invocation]) -> list[Point]:
    """One invocation for each job. Where the project has habits, what ran in one conversation only is left out."""
    usable = [one for one in found if len(one.command) <= LONGEST_COMMAND and not one.is_elsewhere]
    jobs: dict[tuple[str, ...], Invocation] = {}
    for one in usable:
        words = next(reversed(working_steps(one.command)), None)
        wrapped = any(one.command.endswith(f" {other.command}") for other in jobs.values())
        if words and not wrapped and _NOT_THE_PROJECTS.isdisjoint(words[:2]) and _INLINE.isdisjoint(words[1:2]):
            jobs.setdefault(job_of(one.command), one)
    habits = [one for one in jobs.values() if len(one.conversations) > 1]
    lines = []
    for one in habits if len(habits) > 2 else jobs.values():
        where = f" (in {clipped(quoted(one.directory), 60)})" if one.directory else ""
        line = Line(entry.PLAIN, one.command, remark=where + " (failed since)" * one.failed_since)
        lines.append(Point(source(scope, one.last), line, quoting=one.line()))
    return lines


def errors(scope: Scope, found: list[Recurring], conversations: int) -> list[Point]:
    """Each with its remedy. That an error keeps coming is no news to anyone, unless something is known to end it."""
    lines = []
    for error in [error for error in found if error.conversations > 2 or conversations < HABIT]:
        if (fix := error.fix) and fix.episode.proof and fix.is_clear() and (remedy := _remedy(fix)):
            remark = f" ({error.conversations} conversations; {remedy})"
            where = cite(fix.conversation, fix.turn, error.runs[0].time)
            lines.append(Point(where, Line(entry.PLAIN, _without_folders(error.line), 130, remark)))
    return lines


def _remedy(fix: Fix) -> str:
    reason = next((said for said in fix.explanation if len(said) <= LONGEST_REASON), "")
    if len(fix.commands) == 1 and not (fix.files or fix.instead_of):
        return f"went away after: {one_line(_without_folders(fix.commands[-1]), 80)}"
    if fix.instead_of:
        before, after = untrimmed(fix.instead_of), untrimmed(fix.verified_by)
        if max(len(before), len(after)) <= 60 or not reason:
            return "failed: {}, worked: {}".format(*contrasted(before, after, 70))
    return reason or (f"fixed in {clipped(quoted(', '.join(fix.files)), 80)}" if fix.files else "")


def _without_folders(line: str) -> str:
    return " ".join(f"…/{'/'.join(word.split('/')[-2:])}" if word.count("/") > 4 else word for word in line.split())


def files(scope: Scope, stretches: list[Stretch], topic: set[str] | None = None) -> list[Point]:
    """By the conversations that edited them. One that has gone from a checkout that is still there is left out.

    With a topic, only edits that name it count.
    """
    edited: dict[str, list[Stored]] = {}
    paths: dict[str, tuple[str, str]] = {}
    checkouts = {project: Checkouts(scope, project) for project in {stretch.project for stretch in stretches}}
    for stretch in stretches:
        for step in reversed(stretch.steps):
            if step.made and (not topic or covers(f"{step.target.rpartition('/')[2]} {step.text}", topic, 0.5)):
                root, path = paths.get(step.target) or paths.setdefault(
                    step.target, checkouts[stretch.project].locate(step)
                )
                if root and not holds_any(path.lower(), _BOOKKEEPING):
                    edited.setdefault(path, []).append(step)
    lines = []
    for path, edits in sorted(
        edited.items(), key=lambda item: (-len({e.conversation for e in item[1]}), -len(item[1]))
    )[:12]:
        root, count = paths[edits[0].target][0], len({edit.conversation for edit in edits})
        if not topic and count < 2 + (len(stretches) >= HABIT):
            break
        if size_of(f"{root}/{path}") >= 0 or size_of(f"{root}/{path}".rpartition("/")[0]) < 0:
            lines.append(Point(source(scope, edits[0]), Line(entry.PLAIN, path, 120)))
    return lines
