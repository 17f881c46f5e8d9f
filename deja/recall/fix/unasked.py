"""The fix that is offered, unasked, when a command fails. Precision comes first."""

from __future__ import annotations

from deja.evidence.entry import Entry
from deja.index import units
from deja.recall.fix.find import Fix, readable, resolved
from deja.recall.matching.occurrences import Occurrence, occurrences, unasked
from deja.recall.matching.wordings import main_error, same_wording
from deja.records import kinds
from deja.shell.commands import calls_deja, same_job, working_steps
from deja.shell.faults import error_lines, is_assertion, names_test
from deja.shell.likeness import Comparison
from deja.shell.outcomes import worked
from deja.shell.signatures import MARKS, diagnosed_file, signature
from deja.store import history, ids
from deja.store.scope import Scope

CHECKED = 24  # occurrences
LIKENESS = 0.8
DIAGNOSTIC, DETAILED = 0.9, 4.5  # the likeness for a compiler's message, and the weight at which its names may differ
COVERAGE = 0.5  # of the output's errors, which have to have come then too
EVIDENCE = 1.55  # shared weight that speaks for itself; with less, the same job has to have failed


def known_fix(scope: Scope, command: str, output: str, cwd: str, reader: str = "") -> tuple[list[Entry], list[int]]:
    """One entry or none, and its keys for `Seen.shown`. A subagent is a `reader` with a context of its own."""
    output = readable(output).strip()
    stated = error_lines(output) or [line for line in output.split("\n")[1:] if line.strip()][-3:]
    if scope.excluded or calls_deja(command) or any(map(is_assertion, stated)):
        return [], []
    has_tests = any(map(names_test, stated))
    stated = [line for line in stated if not names_test(line)]
    found = unasked(scope, occurrences(scope, "", stated, CHECKED))
    if not any(one.likeness >= LIKENESS and scope.owns(one.project, one.conversation) for one in found):
        found = same_wording(scope, main_error(stated)) + found
    # Half of the errors will do only if the main one is among them. Beside a failed test, that may be another's log.
    main = [] if has_tests else [signature(line) for line in main_error(stated)]
    sure = [one for one in found if one.likeness >= LIKENESS and one.coverage >= COVERAGE]
    sure = [one for one in sure if one.coverage > COVERAGE or any(_is_same(words, one.line) for words in main)]
    if any(_is_noise(scope, one) for one in sure):
        return [], []
    for fix in resolved(scope, sure, cwd, 4, f"{command}\n{output}"):
        if fix.is_clear() and _is_same_case(fix, command, stated) and not _in_context(scope, fix):
            keys = [units.checksum(f"{reader} failure {signature(fix.occurrence.line)}")]
            keys += [units.checksum(reader + line) for line in fix.explanation]
            return ([], []) if scope.seen.shown.intersection(keys) else ([fix.entry(spans=False)], keys)
    return [], []


def _is_same(words: list[str], line: str) -> bool:
    return Comparison(words, signature(line)).likeness >= LIKENESS


def _is_noise(scope: Scope, occurrence: Occurrence) -> bool:
    """Whether a command that worked printed this error too."""
    run = None if occurrence.pasted else history.record(scope, occurrence.record)
    return bool(run and worked(run))


def _is_same_case(fix: Fix, command: str, stated: list[str]) -> bool:
    """Whether what ended the error then is likely to bear on it now."""
    story, job, theirs = fix.episode, working_steps(command), signature(fix.occurrence.line)
    line = max(stated, key=lambda line: len(set(signature(line)).intersection(theirs)))
    ours = signature(line)
    same = Comparison(ours, theirs)
    if diagnosed_file(line) or diagnosed_file(fix.occurrence.line):  # about other code, it is only a like slip
        differs = any(word[0] in MARKS and word not in theirs for word in ours)
        if same.likeness < DIAGNOSTIC or (differs and same.evidence < DETAILED):
            return False
    if fix.changed_files and same.apart * (1 if fix.occurrence.pasted else 2) >= same.evidence > 0:
        return False  # they share only a stock ending, such as "no such host", and the edit was for the rest
    then = story.trouble if story.trouble.kind == kinds.RUN else story.proof
    if not job and "no such file" in line.lower():  # a look at a file that is not there needs no help
        return False
    return fix.occurrence.evidence >= EVIDENCE or (then is not None and same_job(working_steps(then.text), job))


def _in_context(scope: Scope, fix: Fix) -> bool:
    """A compaction may fall within a turn, which the scope then lets through whole."""
    conversation = fix.conversation.id
    if conversation not in scope.seen.live or fix.turn != fix.conversation.compacted:
        return False
    return not history.has(scope, (fix.episode.work[-1].id, ids.record_range(conversation)[1]), kinds.COMPACTION)
