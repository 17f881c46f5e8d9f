"""The fix that is offered, unasked, when a command fails. Precision comes first."""

from __future__ import annotations

from deja.evidence.entry import Entry
from deja.index import units
from deja.recall.fix.find import Fix, readable, resolved
from deja.recall.matching.occurrences import Occurrence, occurrences, unasked
from deja.records import kinds
from deja.shell.commands import calls_deja, same_job, working_steps
from deja.shell.faults import error_lines, is_assertion, names_test
from deja.shell.outcomes import worked
from deja.shell.signatures import signature
from deja.store import history, ids
from deja.store.scope import Scope

CHECKED = 24  # occurrences
LIKENESS = 0.8
COVERAGE = 0.5  # of the output's errors, which have to have come then too
EVIDENCE = 2.0  # shared weight that speaks for itself; with less, the same job has to have failed
MAX_FILES, MAX_COMMANDS, MAX_STEPS = 3, 3, 30  # beyond these, the fix cannot be told from the other work


def known_fix(scope: Scope, command: str, output: str, cwd: str, reader: str = "") -> tuple[list[Entry], list[int]]:
    """One entry or none, and its keys for `Seen.shown`. A subagent is a `reader` with a context of its own."""
    output = readable(output).strip()
    stated = error_lines(output) or output.split("\n")[1:][-2:]
    if scope.excluded or calls_deja(command) or any(map(is_assertion, stated)):
        return [], []
    stated = [line for line in stated if not names_test(line)]
    found = unasked(scope, occurrences(scope, "", stated, CHECKED)) if stated else []
    sure = [one for one in found if one.likeness >= LIKENESS and one.coverage >= COVERAGE]
    if any(_is_noise(scope, one) for one in sure):
        return [], []
    for fix in resolved(scope, sure, cwd, 4, f"{command}\n{output}"):
        if _is_clear(fix, command) and not _in_context(scope, fix):
            keys = [units.checksum(f"{reader} failure {signature(fix.occurrence.line)}")]
            keys += [units.checksum(reader + line) for line in fix.explanation]
            return ([], []) if scope.seen.shown.intersection(keys) else ([fix.entry(spans=False)], keys)
    return [], []


def _is_noise(scope: Scope, occurrence: Occurrence) -> bool:
    """Whether a command that worked printed this error too."""
    run = None if occurrence.pasted else history.record(scope, occurrence.record)
    return bool(run and worked(run))


def _is_clear(fix: Fix, command: str) -> bool:
    """Whether a command proved the fix, and little else was done meanwhile."""
    story = fix.episode
    if not story.proof or story.is_mixed:
        return False
    if fix.changed_files > MAX_FILES or len(fix.commands) > MAX_COMMANDS or len(story.work) > MAX_STEPS:
        return False
    then = story.proof if fix.occurrence.pasted else story.trouble
    return fix.occurrence.evidence >= EVIDENCE or same_job(working_steps(then.text), working_steps(command))


def _in_context(scope: Scope, fix: Fix) -> bool:
    """A compaction may fall within a turn, which the scope then lets through whole."""
    conversation = fix.conversation.id
    if conversation not in scope.seen.live or fix.turn != fix.conversation.compacted:
        return False
    return not history.has(scope, (fix.episode.work[-1].id, ids.record_range(conversation)[1]), kinds.COMPACTION)
