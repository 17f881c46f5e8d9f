"""From a command that failed to the steps that ended its error."""

from __future__ import annotations

from deja.recall.fix.episodes import Episode
from deja.recall.fix.explanation import NAMED, appraise, bearing, error_terms, names
from deja.recall.matching.occurrences import Occurrence
from deja.recall.steps.remarks import remarks
from deja.records import kinds
from deja.shell.commands import is_routine, same_job, steps, untrimmed, working_steps
from deja.shell.outcomes import failed, resolution, same_error, states, worked
from deja.shell.signatures import diagnosed_file, signature
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.terms import subject

TURNS = 2  # that may pass between the last sight of an error and its fix
SHORT_MESSAGE = 500  # characters: a message this short is about one thing
AT_ONCE = 4  # edits and commands. So few, between a failure and a success, need no other sign of being the cure.
REACTION = 2  # messages in which the agent deals with an error, if it does
NEXT_FEW = 10  # steps


def after_failure(scope: Scope, occurrence: Occurrence, ahead: list[Stored]) -> Episode | None:
    """The same job has to work, and without the error: tests may log one whether they pass or fail."""
    if not failed(ahead[0]):
        return None
    words = signature(occurrence.line)
    success = resolution(ahead, 0)[1] or _asked_otherwise(ahead, occurrence.line)
    if success and states(ahead[success].detail, words):
        return None
    last = max((i for i, step in enumerate(ahead[:success]) if failed(step) and states(step.detail, words)), default=0)
    if not success or ahead[success].turn > ahead[last].turn + TURNS:
        return _explained(scope, occurrence, ahead[last:])
    found = Episode(ahead[last], ahead[last + 1 : success + 1], ahead[success])
    job = working_steps(found.trouble.text)
    retries = [i for i, step in enumerate(found.work) if failed(step) and same_job(job, working_steps(step.text))]
    retries = [i for i in retries if not _is_probe(found, i)]
    following = [step for step in ahead[success + 1 : success + 4] if step.turn == ahead[success].turn]
    verdict = [] if retries else [step for step in following if step.kind == kinds.AGENT][:1]
    found = _before_next_error(found, retries[0]) if retries else found
    spoken = found.work[retries[0] :] if found.is_mixed else found.work + verdict
    found.remarks = remarks(scope, occurrence.project, spoken)
    found.edits = [edit for edit in found.edits if not _is_for_another(edit, found.trouble, occurrence.line)]
    if not _is_tied(found, occurrence.line):
        if _ends_in_chore(found.trouble):  # a commit works again sooner or later, whatever is edited meanwhile
            return None
        found.is_mixed = True
    # Variants of the job are checks, not cures.
    found.commands = [run for run in found.commands if is_routine(job) or not same_job(job, working_steps(run.text))]
    appraise(found, occurrence.line)
    _doubt(found, verdict, occurrence.line)
    return found


def _asked_otherwise(ahead: list[Stored], line: str) -> int | None:
    """Where a query such as `gh pr view`, which is no job, worked at the next try without what the error names."""
    i = next((i for i, step in enumerate(ahead) if i and step.kind == kinds.RUN), None)
    if not i or working_steps(ahead[0].text) or not worked(ahead[i]):
        return None
    asked = [step[:3] for step in steps(ahead[0].text) if len(step) > 3 and all(map(str.isalpha, step[:2]))]
    before, after = (set(run.text.replace(",", " ").split()) for run in (ahead[0], ahead[i]))
    blamed = (before - after).intersection(word.strip("\"'`:,") for word in line.split())
    return i if blamed and any(step[:3] in asked for step in steps(ahead[i].text)) else None


def _is_probe(found: Episode, retry: int) -> bool:
    """Whether the job was run some other way only to learn more, before the edit that let it work as it was."""
    tries = [untrimmed(run.text) for run in (found.trouble, found.work[retry], found.work[-1])]
    return tries[0] == tries[2] != tries[1] and bool(found.edits) and found.edits[0].id > found.work[retry].id


def _before_next_error(whole: Episode, retry: int) -> Episode:
    """The error gave way to another before the job worked, so not all of the work belongs to it."""
    found = Episode(whole.trouble, [*whole.work[:retry], whole.work[-1]], whole.proof)
    again = whole.work[retry]
    if found.edits:  # one that led to a new error may have been a wrong guess, which is then taken back
        later = {edit.target for edit in whole.edits[len(found.edits) :]}
        separable = same_error(again.detail, whole.trouble.detail) or later.isdisjoint(e.target for e in found.edits)
    else:
        first, second, final = (set(untrimmed(run.text).split()) for run in (whole.trouble, again, whole.work[-1]))
        separable = bool(found.commands) or second == final or bool(second - first and second - first <= final)
    whole.is_mixed = True
    return found if separable else whole


def _is_for_another(edit: Stored, trouble: Stored, line: str) -> bool:
    """Whether a compiler pointed at the edited file for some other error of the same output."""
    name = edit.target.rpartition("/")[2]
    return name not in line and any(diagnosed_file(other).endswith(name) for other in trouble.detail.split("\n"))


def _is_tied(found: Episode, line: str) -> bool:
    """Whether anything but their order says that the edits have to do with the error."""
    chore = _ends_in_chore(found.trouble)
    at_once = len(found.edits) + len(found.commands) <= AT_ONCE and not chore
    if not found.edits or at_once or any(e.target.rpartition("/")[2] in found.trouble.detail for e in found.edits):
        return True
    said = [remark for remark in found.remarks if remark.record.id < found.edits[0 if chore else -1].id]
    said = [remark for remark in said if remark.record is said[-1].record] if chore else said
    error, written = error_terms(line), [subject(f"{edit.text} {edit.detail}") for edit in found.edits]
    return any(names(error, words) for words in written + [remark.terms for remark in said])


def _ends_in_chore(run: Stored) -> bool:
    return is_routine(working_steps(run.text)[-1:])


def _doubt(found: Episode, verdict: list[Stored], line: str) -> None:
    """What is said after the success may sum up the whole task, of which this error was a detail."""
    error = error_terms(line)
    done = [f"{one.target.rpartition('/')[2]} {one.text[:200]} {one.detail}" for one in found.edits + found.commands]
    about = subject(" ".join([line, *done]))
    for remark in [remark for remark in found.remarks if remark.record in verdict]:
        whole = len(remark.record.text) < SHORT_MESSAGE and about & subject(remark.record.text)
        remark.value *= bool(whole or bearing(error, remark.terms) >= max(NAMED, sum(error.values()) / 3))


def _explained(scope: Scope, occurrence: Occurrence, ahead: list[Stored]) -> Episode | None:
    """The job never worked, but the agent said what the error means, or went round it. Nothing proves this."""
    work = [step for step in ahead[1 : 1 + NEXT_FEW] if step.turn == ahead[0].turn]
    messages = [i for i, step in enumerate(work) if step.kind == kinds.AGENT]
    work = work[: messages[REACTION]] if len(messages) > REACTION else work
    work = work[: next((i for i, step in enumerate(work) if failed(step) and step.detail), None)]
    if not (work and working_steps(ahead[0].text)):
        return None
    found = Episode(ahead[0], work, None)
    found.remarks = remarks(scope, occurrence.project, work)
    appraise(found, occurrence.line)
    return found if found.is_named else None
