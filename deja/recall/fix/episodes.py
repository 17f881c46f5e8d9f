"""From an occurrence of an error to the steps that ended it."""

from __future__ import annotations

from deja.index import units
from deja.recall.matching.occurrences import Occurrence
from deja.recall.steps.remarks import Remark, remarks
from deja.records import kinds
from deja.shell.commands import is_routine, same_job, untrimmed, working_steps
from deja.shell.outcomes import failed, resolution, same_error, states, worked
from deja.shell.signatures import signature
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.terms import subject

TURNS = 2  # that may pass between the last sight of an error and its fix
MAX_STEPS = 400
SHORT_MESSAGE = 500  # characters: a message this short is about one thing
_OFFERS = (" I could ", " We could ", " I can ", " One option ")


class Episode:
    """What happened after an error was seen for the last time."""

    def __init__(self, trouble: Stored, work: list[Stored], proof: Stored | None) -> None:
        self.trouble = trouble  # the failed command or the paste
        self.work = work  # the steps since
        self.proof = proof  # the command that then worked
        self.edits = [step for step in work if step.made]
        self.commands = [step for step in work if step is not proof and _achieves(step)]
        self.is_mixed = False  # with the work on another error
        self.remarks: list[Remark] = []


def episode(scope: Scope, occurrence: Occurrence) -> Episode | None:
    """None if the error never went away, as far as the history tells."""
    end = ids.record_range(occurrence.conversation, 0, occurrence.turn + 3 * TURNS)[1]
    ahead = history.earliest(scope, (occurrence.record, end), limit=MAX_STEPS)
    if not ahead or ahead[0].id != occurrence.record:
        return None
    return (_after_paste if occurrence.pasted else _after_failure)(scope, occurrence, ahead)


def _after_failure(scope: Scope, occurrence: Occurrence, ahead: list[Stored]) -> Episode | None:
    """The same job has to work, and without the error: tests may log one whether they pass or fail."""
    success, words = resolution(ahead, 0)[1] if failed(ahead[0]) else None, signature(occurrence.line)
    if success is None or states(ahead[success].detail, words):
        return None
    last = max((i for i in range(success) if failed(ahead[i]) and states(ahead[i].detail, words)), default=0)
    if ahead[success].turn > ahead[last].turn + TURNS:
        return None
    trouble, proof, work = ahead[last], ahead[success], ahead[last + 1 : success + 1]
    job = working_steps(trouble.text)
    retry = next((i for i, step in enumerate(work) if failed(step) and same_job(job, working_steps(step.text))), None)
    if retry is not None:
        return _after_two_errors(scope, occurrence, Episode(trouble, work, proof), retry)
    found = Episode(trouble, work, proof)
    following = [step for step in ahead[success + 1 : success + 4] if step.turn == ahead[success].turn]
    verdict = [step for step in following if step.kind == kinds.AGENT][:1]
    found.remarks = remarks(scope, occurrence.project, found.work + verdict)
    about = _about(found, occurrence)
    for remark in found.remarks:
        _appraise(remark, about)
        if remark.record in verdict:  # it may sum up the whole task, of which this error was a detail
            whole = len(remark.record.text) < SHORT_MESSAGE and about & subject(remark.record.text)
            remark.value *= bool(whole or len(about & remark.terms) > 1)
    return found


def _after_two_errors(scope: Scope, occurrence: Occurrence, whole: Episode, retry: int) -> Episode:
    """The error gave way to another before the job worked, so not all of the work belongs to it."""
    found = Episode(whole.trouble, whole.work[:retry], whole.proof)
    again = whole.work[retry]
    if found.edits:  # one that led to a new error may have been a wrong guess
        separable = same_error(again.detail, whole.trouble.detail)
    else:
        separable = bool(found.commands) or untrimmed(again.text) == untrimmed(whole.work[-1].text)
    if not separable:
        found = whole
        found.is_mixed = True
        found.remarks = remarks(scope, occurrence.project, whole.work[retry:])
    else:
        found.remarks = remarks(scope, occurrence.project, found.work)
        found.work.append(whole.work[-1])
    about = _about(found, occurrence)
    for remark in found.remarks:
        _appraise(remark, about)
    return found


def _after_paste(scope: Scope, occurrence: Occurrence, ahead: list[Stored]) -> Episode | None:
    """The first turn that changed something and was not rejected; failing that, the agent's answer."""
    words = signature(occurrence.line)
    said = remarks(scope, occurrence.project, ahead)
    rejected = {r.record.turn for r in said if r.flags & units.CLOSING and r.flags & units.DISPROVED}
    turns: dict[int, list[Stored]] = {}
    for step in ahead:
        turns.setdefault(step.turn, []).append(step)
    trouble, waited = ahead[0], 0
    work: list[Stored] = []
    known: set[str] = set()
    for number, turn in turns.items():
        again = [step for step in turn if _shows(step, words)]
        topic = subject(" ".join(f"{step.text[:600]} {step.target.rpartition('/')[2]}" for step in turn))
        edited = any(step.made for step in work)
        if number > occurrence.turn and turn[0] not in again:
            unrelated = subject(turn[0].text[:600]) and not _continues(topic, known)
            if edited or unrelated or waited == TURNS:
                break
            waited += 1
        known |= topic
        if again:
            trouble, work, waited = again[-1], [], 0
        work = [] if number in rejected else work + [step for step in turn if step.id > trouble.id]
    done = [step for step in work if _achieves(step) or step.made]
    if not work or (not done and trouble.kind == kinds.RUN):
        return None
    last_edit = max((step.id for step in done if step.kind == kinds.EDIT), default=0)
    answered = next((step for step in work if step.kind == kinds.AGENT and step is turns[step.turn][-1]), work[0])
    closing_turn = ids.locate_record(last_edit)[1] if last_edit else (done or [answered])[-1].turn
    work = [step for step in work if step.turn <= closing_turn]
    checks = [step for step in work if step.id > last_edit and _achieves(step)]
    found = Episode(trouble, work, checks[0] if checks and last_edit else None)
    found.commands = [step for step in found.commands if step.turn == closing_turn]
    found.remarks = [remark for remark in said if remark.record in work]
    _appraise_answer(found, _about(found, occurrence))
    return found


def _appraise_answer(found: Episode, about: set[str]) -> None:
    """Of the turns before the fix only the diagnosis counts, and not what the agent offered to do about it."""
    work = found.work
    asides = [work[i + 1] for i in range(len(work) - 2) if failed(work[i])]  # about some other error
    for remark in found.remarks:
        _appraise(remark, about)
        if remark.record.turn < work[-1].turn:
            for offer in _OFFERS:
                remark.text = f" {remark.text}".partition(offer)[0].strip()
            remark.value *= bool(remark.text and (remark.flags & units.CAUSE or about & remark.terms))
        if remark.record in asides and not remark.flags & units.CLOSING:
            remark.value = 0


def _continues(topic: set[str], known: set[str]) -> bool:
    """Whether a turn is still about the same thing. Long turns share a few words by chance."""
    return len(topic & known) >= max(1, min(len(topic), len(known)) // 8)


def _shows(step: Stored, words: list[str]) -> bool:
    if step.kind in kinds.OPENS_TURN:
        return states(step.text, words)
    return failed(step) and states(step.detail, words)


def _achieves(step: Stored) -> bool:
    """Whether a step is a command that worked and did more than look around or commit."""
    if not worked(step):
        return False
    working = working_steps(step.text)
    return bool(working) and not (is_routine(working) and any({"add", "commit"} & set(words) for words in working))


def _about(found: Episode, occurrence: Occurrence) -> set[str]:
    texts = [f"{edit.target.rpartition('/')[2]} {edit.text} {edit.detail}" for edit in found.edits]
    return subject(" ".join([occurrence.line, *texts, *(command.text[:200] for command in found.commands)]))


def _appraise(remark: Remark, about: set[str]) -> None:
    """Causes and conclusions count most, and the start of a message more than its details."""
    flags = remark.flags
    if flags & units.GUESS and not flags & (units.CLOSING | units.FIX):
        return
    value = 0.2 + 0.15 * min(4, len(about & remark.terms)) + 0.5 / (1 + remark.start / 200)
    value += 0.5 * bool(flags & units.CAUSE) + 0.5 * bool(flags & units.CLOSING) + 0.2 * bool(flags & units.CHANGE)
    remark.value = value if len(remark.terms) > 2 else 0
