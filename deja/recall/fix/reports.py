"""From an error that the user pasted, or the agent quoted, to what the agent made of it."""

from __future__ import annotations

from deja.index import units
from deja.recall.fix.episodes import Episode, achieves
from deja.recall.fix.explanation import appraise
from deja.recall.matching.occurrences import Occurrence
from deja.recall.steps.remarks import Remark, remarks
from deja.records import kinds
from deja.shell.commands import is_routine, working_steps
from deja.shell.outcomes import failed, states
from deja.shell.pastes import is_labelled, pasted_errors
from deja.shell.signatures import signature
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.terms import subject

TURNS = 3  # of talk that may pass between an error and its fix
LONG_PASTE = 20_000  # characters: a whole log or conversation, in which an error may be beside the point
_OFFERS = (" I could ", " We could ", " I can ", " One option ")


def after_report(scope: Scope, occurrence: Occurrence, ahead: list[Stored]) -> Episode | None:
    """The first turn that changed something and was not rejected; failing that, the agent's answer."""
    said = remarks(scope, occurrence.project, ahead)
    trouble, work = _follow(occurrence, ahead, said)
    done = [step for step in work if achieves(step) or step.made]
    if not work or (not done and trouble.kind == kinds.RUN):
        return None
    edits = [step for step in done if step.made]
    work = [step for step in work if not done or step.turn <= (edits or done)[-1].turn]
    since = [step for step in done if step.turn == work[-1].turn and not (edits and step.id <= edits[-1].id)]
    found = Episode(trouble, work, None)
    since = [run for run in since if not (edits and (_is_chore(run) or found.formats(run)))]
    found.proof = _check(trouble, since) if edits else None
    found.commands = [run for run in since if run is not found.proof]
    found.remarks = [remark for remark in said if remark.record in work]
    appraise(found, occurrence.line)
    _trim(found)
    explained = {term for remark in found.remarks if remark.value for term in remark.terms}
    if len(found.commands) > 1:  # most were run to find the cause
        found.commands = [run for run in found.commands if len(subject(run.text[:200]) & explained) > 1]
    found.is_mixed = len(trouble.text) > LONG_PASTE and not found.edits
    if trouble.kind == kinds.AGENT and not (found.edits and any(r.value and r.flags & units.CAUSE for r in said)):
        return None  # agents also quote errors that they merely expect, or have just written
    return found


def _follow(occurrence: Occurrence, ahead: list[Stored], said: list[Remark]) -> tuple[Stored, list[Stored]]:
    """The last sight of the error, and the steps since, for as long as the talk is of it."""
    words = signature(occurrence.line)
    rejected = {r.record.turn for r in said if r.flags & units.CLOSING and r.flags & units.DISPROVED}
    turns: dict[int, list[Stored]] = {}
    for step in ahead:
        turns.setdefault(step.turn, []).append(step)
    # Another error in the next message means that this one has gone.
    replaced = {number for number, turn in turns.items() if _reports_another(turn[0], words)}
    for remark in [one for one in said if one.record.turn in rejected and one.record.turn + 1 in replaced]:
        remark.flags &= ~units.DISPROVED
    rejected -= {number - 1 for number in replaced}
    trouble, waited = ahead[0], 0
    work: list[Stored] = []
    known: set[str] = set()
    for number, turn in turns.items():
        again = [step for step in turn if _shows(step, words)]
        topic = subject(" ".join(f"{step.text[:600]} {step.target.rpartition('/')[2]}" for step in turn))
        if number > occurrence.turn and turn[0] not in again:
            unrelated = subject(turn[0].text[:600]) and not _continues(topic, known)
            if unrelated or (work and number in replaced) or waited == TURNS or any(step.made for step in work):
                break
            waited += 1
        known |= topic
        if again:
            trouble, work, waited = again[-1], [], 0
        own = [step for step in turn if step.id > trouble.id or (step is trouble and step.kind == kinds.AGENT)]
        work = [] if number in rejected else work + own
    return trouble, work


def _reports_another(opening: Stored, words: list[str]) -> bool:
    text = opening.text[:4000] if opening.kind == kinds.USER else ""
    return any(map(is_labelled, pasted_errors(text))) and not states(opening.text, words)


def _check(trouble: Stored, runs: list[Stored]) -> Stored | None:
    """Of the first commands that worked after the last edit, the one that had gone wrong, or else the last."""
    reported = set(trouble.text[:2000].split())
    return max(runs[:3][::-1], key=lambda run: len(reported & set(working_steps(run.text)[-1][:3])), default=None)


def _is_chore(run: Stored) -> bool:
    working = working_steps(run.text)
    return is_routine([step for step in working if step[0] != "gh"])


def _trim(found: Episode) -> None:
    """Leave out what the agent offered to do before the fix, and what it said of other errors."""
    work = found.work
    asides = [work[i + 1] for i in range(len(work) - 2) if failed(work[i])]
    for remark in found.remarks:
        for offer in _OFFERS if remark.record.turn < work[-1].turn else ():
            remark.text = f" {remark.text}".partition(offer)[0].strip()
        if not remark.text or (remark.record in asides and not remark.flags & units.CLOSING):
            remark.value = 0


def _continues(topic: set[str], known: set[str]) -> bool:
    """Whether a turn is still about the same thing. Long turns share a few words by chance."""
    return len(topic & known) >= max(1, min(len(topic), len(known)) // 8)


def _shows(step: Stored, words: list[str]) -> bool:
    if step.kind in kinds.OPENS_TURN:
        return states(step.text, words)
    return failed(step) and states(step.detail, words)
