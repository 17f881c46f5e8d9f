"""The candidate lines of each section but the decisions and the progress, best first."""

from __future__ import annotations

from deja.evidence import entry
from deja.evidence.entry import Citation, Line, cite
from deja.recall.digest.page import Point
from deja.recall.digest.recurring import Recurring
from deja.recall.digest.stretches import Stretch
from deja.recall.steps.files import Checkouts
from deja.recall.steps.remarks import one_line
from deja.recall.steps.runs import Invocation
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
_NOT_THE_PROJECTS = frozenset(
    ("git", "gh", "curl", "sed", "perl", "open")
)  # everyone knows these, or they were for once
_BOOKKEEPING = ("changelog", "package-lock", ".lock", "go.sum")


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
    usable = [one for one in found if len(one.command) <= LONGEST_COMMAND and not one.directory.startswith(("/", "~"))]
    jobs: dict[tuple[str, ...], Invocation] = {}
    for one in usable:
        words = next(reversed(working_steps(one.command)), None)
        wrapped = any(one.command.endswith(f" {other.command}") for other in jobs.values())
        if words and not wrapped and _NOT_THE_PROJECTS.isdisjoint(words[:2]) and not {"-c", "-e"} & set(words[1:2]):
            tasks = [word for word in words[1:3] if word.replace("-", "").replace(":", "").isalpha() and word[0] != "-"]
            jobs.setdefault((words[0], *[task for task in tasks if task != "run"][:1]), one)
    habits = [one for one in jobs.values() if len(one.conversations) > 1]
    lines = []
    for one in habits if len(habits) > 2 else jobs.values():
        where = f" (in {clipped(quoted(one.directory), 60)})" if one.directory else ""
        line = Line(entry.PLAIN, one.command, remark=where + " (failed since)" * one.failed_since)
        lines.append(Point(source(scope, one.last), line, quoting=one.line()))
    return lines


def errors(scope: Scope, found: list[Recurring], conversations: int) -> list[Point]:
    """Each with its remedy, where that is a command; else the id is that of a turn which fixed it, if any did."""
    lines = []
    for error in [error for error in found if error.conversations > 2 or conversations < HABIT]:
        run, fix = error.runs[0], error.fix
        remedy = "; fixed here" if fix else ""
        if fix and fix.instead_of:
            before, after = (one_line(untrimmed(command), 60) for command in (fix.instead_of, fix.verified_by))
            remedy = f"; failed: {before}, worked: {after}"
        elif fix and fix.commands and not fix.files:
            remedy = f"; went away after: {one_line(fix.commands[-1], 80)}"
        where = cite(fix.conversation, fix.turn, run.time) if fix else source(scope, run)
        remark = f" ({error.conversations} conversations{remedy})"
        lines.append(Point(where, Line(entry.PLAIN, error.line, 130, remark)))
    return lines


def files(scope: Scope, stretches: list[Stretch]) -> list[Point]:
    """By the conversations that edited them. One that has gone from a checkout that is still there is left out."""
    edited: dict[str, list[Stored]] = {}
    paths: dict[str, tuple[str, str]] = {}
    checkouts = {project: Checkouts(scope, project) for project in {stretch.project for stretch in stretches}}
    for stretch in stretches:
        for step in reversed(stretch.steps):
            if step.made:
                root, path = paths.get(step.target) or paths.setdefault(
                    step.target, checkouts[stretch.project].locate(step)
                )
                if root and not holds_any(path.lower(), _BOOKKEEPING):
                    edited.setdefault(path, []).append(step)
    lines = []
    for path, edits in sorted(
        edited.items(), key=lambda item: (-len({e.conversation for e in item[1]}), -len(item[1]))
    )[:12]:
        root = paths[edits[0].target][0]
        if size_of(f"{root}/{path}") >= 0 or size_of(f"{root}/{path}".rpartition("/")[0]) < 0:
            lines.append(Point(source(scope, edits[0]), Line(entry.PLAIN, path, 120)))
    return lines
