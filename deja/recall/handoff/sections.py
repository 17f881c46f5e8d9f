"""The candidate entries of each part of a hand-over, the most needed first."""

from __future__ import annotations

from collections.abc import Iterator

from deja.evidence import entry, titles
from deja.evidence.entry import INLINE, Entry, Line, cite
from deja.evidence.transcript import described, is_reply
from deja.index import reader, units
from deja.index.passage import Unit
from deja.recall.browse import outcomes
from deja.recall.digest import commits
from deja.recall.steps.files import Checkouts
from deja.recall.steps.remarks import one_line
from deja.recall.steps.runs import Runs
from deja.records import kinds
from deja.shell.commands import is_routine, same_job, untrimmed, working_steps
from deja.shell.faults import error_lines
from deja.shell.outcomes import failed, worked
from deja.store import conversations, history, ids
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.markdown import plain
from deja.text.safe import clipped, quoted

STEPS = 4000  # the latest
GOAL, REQUEST, REPLY, ERROR = 1500, 350, 1800, 200  # bytes quoted of each
BUNDLE = 420  # characters: a longer one would crowd out several others
TYPED = 700  # characters: a longer prompt is a plan or a paste, and no rule of the user's

_REASONED = units.CAUSE | units.RULE | units.EXCEPTION | units.REVERSAL


class Point(Entry):
    """A line of a hand-over, after the id of its turn."""

    __slots__ = ("line", "place", "source")

    def __init__(self, conversation: Conversation, record: Stored, line: Line) -> None:
        self.source, self.line = cite(conversation, record.turn, record.time), line
        self.place = (record.id, 0)  # and where in the record it starts
        super().__init__(self.source, [line], INLINE)


class Work:
    """What was said and done in some turns of a conversation."""

    def __init__(self, scope: Scope, conversation: Conversation, turns: range | None) -> None:
        self.scope, self.conversation = scope, conversation
        span = ids.record_range(conversation.id, *((turns[0], turns[-1]) if turns else ()))
        opening = history.earliest(scope, span, kinds.OPENS_TURN, titles.PROMPTS)
        latest = history.latest(scope, span, history.STEPS, STEPS)
        self.steps = {step.id: step for step in latest if scope.allows(step.project)}
        self.opening = [prompt for prompt in opening if scope.allows(prompt.project)]
        self.latest = list(self.steps.values())[::-1]
        self.checkouts = Checkouts(scope, self.latest[0].project if self.latest else conversation.project)
        first, last = (self.latest[-1].turn, self.latest[0].turn) if self.latest else (1, 0)
        self.units = [
            unit
            for project in {step.project for step in self.latest}
            for passage in reader.of_turns(scope, project, conversation.id, first, last)
            for unit in passage.units()
            if unit.record in self.steps and unit.role in (units.USER, units.AGENT) and unit.length <= BUNDLE
        ]
        self.rejected = [unit for unit in self.units if unit.turn in conversation.rejected]
        self.units = [unit for unit in self.units if unit.turn not in conversation.rejected]
        self.void = [record for record in conversations.void(scope, span, 20) if scope.allows(record.project)]

    def point(self, source: Stored, role: str, text: str, limit: int = 0, remark: str = "") -> Point:
        return Point(self.conversation, source, Line(role, text, limit, remark))

    def quote(self, unit: Unit, label: str = "") -> Point:
        record = self.steps[unit.record]
        role = entry.USER if unit.role == units.USER else entry.PLAIN
        point = self.point(record, label or role, plain(record.text[unit.start : unit.end]).removeprefix("- "))
        point.place = (record.id, unit.start)
        return point


def goal(work: Work) -> Iterator[Point]:
    """How it began, up to the first prompt that names something; then the requests since, the latest first."""
    named = next((i for i, prompt in enumerate(work.opening) if titles.names_something(prompt.text)), 0)
    for prompt in work.opening[: named + 1]:
        yield work.point(prompt, prompt.kind, _abridged(prompt.text, GOAL))
    after = work.opening[named].id if work.opening else 0
    later = [step for step in work.latest if step.kind in kinds.OPENS_TURN and step.id > after]
    for step in sorted(later, key=lambda step: not titles.names_something(step.text)):
        if step.tool or " " in step.text or titles.names_something(step.text):  # unlike "yes" and "commit"
            yield work.point(step, step.kind, _abridged(step.text, REQUEST))


def decisions(work: Work) -> Iterator[Point]:
    """The user's rules; then commits, and the reasons with which the agent closed its turns; then its other results."""
    standing = [unit for unit in work.units if units.is_quotable(unit.flags) and not unit.flags & units.GUESS]
    reasoned = sorted((unit for unit in standing if unit.flags & _REASONED), key=lambda unit: -unit.record)
    typed = [unit for unit in reasoned if unit.role == units.USER and len(work.steps[unit.record].text) <= TYPED]
    yield from (work.quote(unit) for unit in typed if unit.flags & _REASONED != units.CAUSE)
    last_reply = next(filter(is_reply, work.latest), None)
    found = [
        work.quote(unit)
        for unit in reasoned
        if unit.role == units.AGENT and unit.flags & (units.CLOSING | units.FIX)
        if work.steps[unit.record] is not last_reply
    ]
    for run in filter(outcomes.commits, work.latest):
        subject, body = commits.message(run.text)
        if subject and run.turn not in work.conversation.rejected:
            text = " — ".join(filter(None, (subject, commits.reason(subject, body))))
            found.append(work.point(run, entry.COMMIT, text, BUNDLE))
    # One from each message before a second from any, so that a long review does not take all the room.
    taken: dict[int, int] = {}
    ranks = {}
    for point in found:
        ranks[point] = taken[point.place[0]] = taken.get(point.place[0], 0) + 1
    yield from sorted(found, key=lambda point: (ranks[point], -point.place[0]))
    closing = [unit for unit in standing if unit.flags & units.CLOSING and work.steps[unit.record] is not last_reply]
    yield from map(work.quote, sorted(closing, key=lambda unit: (unit.start > 0, -unit.record)))


def files(work: Work) -> Iterator[Point]:
    loose = {edit.target for edit in outcomes.since_commit(work.latest[::-1]) if edit.made}
    committed = any(map(outcomes.commits, work.latest))
    seen: set[str] = set()
    for edit in work.latest:
        if edit.made and edit.target not in seen:
            seen.add(edit.target)
            remark = " (edited after the last commit)" * (committed and edit.target in loose)
            yield work.point(edit, entry.PLAIN, work.checkouts.locate(edit)[1], 200, remark)


def commands(work: Work) -> Iterator[Point]:
    found = Runs(work.checkouts).gather(work.latest).values()
    for one in sorted(found, key=lambda one: (-one.successes, -one.last.id))[:6]:
        line = one.line()
        line.remark += " (failed since)" * one.failed_since
        yield Point(work.conversation, one.last, line)


def failed_attempts(work: Work) -> Iterator[Point]:
    """What the user refused or took back, guesses that proved wrong, and each error once."""
    for record in work.void:
        yield work.point(record, *described(record), REQUEST)
    wrong = [unit for unit in work.units if unit.flags & units.DISPROVED and not unit.flags & units.EMPTY]
    wrong += [unit for unit in work.rejected if unit.flags & units.CLOSING and not unit.flags & units.EMPTY]
    firsts = {unit.record: unit for unit in reversed(wrong) if unit.role == units.AGENT}
    found = [work.quote(unit, "proved wrong") for unit in firsts.values()]
    passed: list[list[list[str]]] = []
    errors: set[str] = set()
    for run in work.latest:
        job = working_steps(run.text) if run.kind == kinds.RUN else []
        if job and worked(run) and job not in passed:
            passed.append(job)
        elif job and failed(run) and not is_routine(job) and (error := _error(run)) not in errors:
            errors.add(error)
            later = " (resolved later)" * any(same_job(job, other) for other in passed)
            found.append(work.point(run, entry.FAILED, _command(run), remark=f"{later}: {error}".rstrip(": ")))
    yield from sorted(found, key=lambda point: -point.place[0])


def open_ends(work: Work) -> Iterator[Point]:
    if run := outcomes.left_failing(outcomes.since_commit(work.latest[::-1])):
        yield work.point(run, entry.UNRESOLVED, _command(run), remark=f": {_error(run)}")
    reply = next(filter(is_reply, work.latest), None)
    asked = next((step for step in work.latest if step.kind in kinds.OPENS_TURN), None)
    if asked and (not reply or asked.id > reply.id):
        yield work.point(asked, asked.kind, _abridged(asked.text, REQUEST), remark=" (not answered)")
    if reply:
        yield work.point(reply, "last reply", _abridged(reply.text, REPLY))
    yield from [work.point(step, entry.PLAIN, step.text, 200) for step in work.latest if step.tool == "pr-link"][:1]


def _command(run: Stored) -> str:
    return one_line(untrimmed(run.text), 160)


def _error(run: Stored) -> str:
    lines = error_lines(run.detail) or run.detail.strip().split("\n")[-1:]
    return " … ".join(clipped(quoted(line), ERROR) for line in dict.fromkeys(lines[:1] + lines[-1:]))


def _abridged(message: str, limit: int) -> str:
    """The start and the end, where a request or the next step usually is."""
    text = quoted(plain(message))
    if len(text.encode()) <= limit:
        return text
    return f"{clipped(text, limit * 2 // 3)} {clipped(text[::-1], limit // 3)[::-1].removeprefix('…')}"
