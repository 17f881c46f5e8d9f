"""The working state that a summary loses: the last unresolved error, the commands that worked, the files edited."""

from __future__ import annotations

from deja.evidence import block, entry
from deja.evidence.entry import Entry, Line, cite
from deja.evidence.fitting import Room, size
from deja.recall.steps.files import Checkouts
from deja.recall.steps.remarks import one_line
from deja.recall.steps.runs import Invocation, Runs
from deja.records import kinds
from deja.shell.commands import is_routine, same_job, untrimmed, working_steps
from deja.shell.outcomes import failed, worked
from deja.store import history, ids
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted

MAX_RECORDS = 1500  # the latest
RECENT_RUNS = 20  # a failure with more working commands than this after it has been left behind
ERROR_BYTES, FILES_BYTES = 520, 330  # the commands get the rest


def working_state(scope: Scope, conversation: Conversation) -> list[Entry]:
    """One entry, or none if the conversation did no work."""
    records = history.latest(scope, ids.record_range(conversation.id), history.WORK, MAX_RECORDS)
    records = [record for record in records if record.turn not in conversation.rejected]
    if not records:
        return []
    checkouts = Checkouts(scope, records[-1].project)
    citation = cite(conversation, records[-1].turn, records[-1].time, "this conversation, before compaction")
    error, files, commands = _error(records), _files(records, checkouts), []
    for invocation in _by_use(list(Runs(checkouts).gather(records).values())):
        commands.append(invocation.line())
        commands[-1].remark += " (failed since)" * invocation.failed_since
    lines = [*error, *filter(Room(block.ROOM, citation, *error, *files).take, commands), *files]
    return [Entry(citation, lines)] if lines else []


def unresolved(records: list[Stored]) -> Stored | None:
    """The last failure whose job has not worked since."""
    later: list[list[list[str]]] = []
    for run in reversed(records):
        working = working_steps(run.text) if run.kind == kinds.RUN else []
        if working and worked(run):
            later.append(working)
        elif working and failed(run) and run.detail and not any(same_job(working, job) for job in later):
            return run
        if sum(not is_routine(job) for job in later) > RECENT_RUNS:
            break
    return None


def _error(records: list[Stored]) -> list[Line]:
    run = unresolved(records)
    if run is None:
        return []
    stated = dict.fromkeys(quoted(line) for line in run.detail.split("\n") if line.strip())
    lines = [Line(entry.PLAIN, f"> {clipped(line, ERROR_BYTES // 2)}") for line in stated]
    while size(*lines) > ERROR_BYTES:  # compilers state the cause first, and interpreters last
        del lines[(len(lines) - 1) // 2]
    return [Line(entry.UNRESOLVED, one_line(untrimmed(run.text), 200)), *lines]


def _files(records: list[Stored], checkouts: Checkouts) -> list[Line]:
    edits = {edit.target: edit for edit in reversed(records) if edit.made}
    names: list[str] = []
    room = Room(FILES_BYTES + 1)
    for edit in edits.values():
        name = checkouts.locate(edit)[1]
        if not room.take(Line(entry.PLAIN, name, remark=",")):
            break
        names.append(quoted(name))
    more = f" and {len(edits) - len(names)} more" if len(edits) > len(names) else ""
    return [Line(entry.PLAIN, f"edited, latest first: {', '.join(names)}{more}")] if names else []


def _by_use(invocations: list[Invocation]) -> list[Invocation]:
    """The latest and the most repeated first; variants of a job after one of each job."""
    latest = sorted(invocations, key=lambda one: -one.last.id)
    age = {one: rank for rank, one in enumerate(latest)}
    jobs: dict[tuple[str, ...], int] = {}
    order = {}
    for one in sorted(latest, key=lambda one: age[one] / min(one.successes, 5) ** 2):
        job = tuple(word for step in working_steps(one.command)[-1:] for word in step[:3])
        jobs[job] = order[one] = jobs.get(job, -1) + 1
    return sorted(order, key=order.__getitem__)
