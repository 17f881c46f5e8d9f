"""Commands that failed in the same way in several conversations, and what worked instead."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from deja.index.lessons import table
from deja.index.lessons.stumbles import Stumble, has_shape, shape_of
from deja.index.lessons.table import Lesson, Span
from deja.index.units import checksum
from deja.shell.commands import Stage, is_routine, working_steps
from deja.shell.outcomes import worked
from deja.store.reader import Stored
from deja.text.terms import subject

COSTLIEST = 6  # calls that one stumble may count for
BARE = 0.5  # of a lesson's worth, if it has only the error to tell
AGREED = 3  # conversations
REFUSED = "refused"

Key = tuple[tuple[str, ...], str]  # a shape, and the way in which it failed
Runs = list[Stored]  # every command


def slips(found: list[Stumble], runs: Runs, weight: Callable[[int], float]) -> Iterator[Lesson]:
    """`weight` is what is left of the cost of something that happened at some time."""
    groups: dict[Key, list[Stumble]] = defaultdict(list)
    for stumble in sorted(found, key=lambda stumble: stumble.run.time):
        for way in _ways(stumble):
            groups[() if way.startswith("blame") else stumble.shape, way].append(stumble)
    told: set[int] = set()
    explained: set[tuple[str, ...]] = set()
    for key, group in sorted(groups.items(), key=lambda item: (not item[1][0].culprit, -len(item[1]))):
        group = [stumble for stumble in group if stumble.run.id not in told]
        each = list({stumble.run.conversation: stumble for stumble in group}.values())
        kind = _kind(each[-1]) if each else table.SLIP
        if len(each) < (1 if kind == table.MACHINE else 2):
            continue
        spans = _spans(key[1], group)
        if not _teaches(kind, each, spans) or _has_passed(kind, each, runs, key[1].startswith("blame")):
            continue
        if not each[-1].culprit and key[0] in explained:  # one lesson is enough for a command that names no fault
            continue
        explained.update([key[0]] * bool(key[0]))
        told.update(stumble.run.id for stumble in group)
        lesson = Lesson(kind, checksum(repr(key)), spans)
        lesson.sources = [stumble.run.id for stumble in reversed(each)]
        lesson.calls = sum(stumble.calls for stumble in group)
        lesson.worth = sum(min(stumble.calls, COSTLIEST) ** 0.5 * weight(stumble.run.time) for stumble in each)
        lesson.worth *= 1 if spans.keys() & {table.REMEDY, table.REASON} else BARE
        if kind == table.SLIP and len(folders := {stumble.run.cwd for stumble in each}) == 1:
            lesson.folder = folders.pop()
        yield lesson


def _teaches(kind: str, each: list[Stumble], spans: dict[str, Span]) -> bool:
    """Where the error does not point at the command, it takes a remedy, or a reason that was given again and again."""
    if kind == table.MACHINE or table.REMEDY in spans:
        return True
    return table.REASON in spans and (kind == table.REFUSAL or bool(each[-1].culprit) or len(each) >= AGREED)


def _kind(stumble: Stumble) -> str:
    """A program in the checkout is the project's, so what it does not take says nothing of the machine."""
    if stumble.run.void:
        return table.REFUSAL
    program = stumble.stage.text.split()[0]
    own = "/" in program or any(word.startswith("./") for word in stumble.stage.words[:3])
    return table.MACHINE if stumble.is_misuse and not own else table.SLIP


def _ways(stumble: Stumble) -> Iterator[str]:
    """By what a failure is known again: its error, what the agent blamed, or what made it go away."""
    acts = bool(working_steps(stumble.stage.text))
    if stumble.run.void:
        yield from [REFUSED] * acts
    elif stumble.is_misuse or (stumble.error and not stumble.edited and (stumble.culprit or acts)):
        yield f"error {stumble.signature}"
    if acts and not (stumble.run.void or stumble.edited or stumble.is_misuse):
        yield from (f"blame {name}" for name in sorted(stumble.blames()))
        if stumble.remedy and not is_routine([stumble.remedy[1].words]):
            yield f"remedy {' '.join(stumble.remedy[1].words)}"


def _has_passed(kind: str, each: list[Stumble], runs: Runs, comes_and_goes: bool) -> bool:
    """Whether the command has started to work. One that failed on and off has to work for longer than it ever did."""
    last = each[-1]
    if not last.shape:
        return False
    failing, folders = {stumble.run.conversation for stumble in each}, {stumble.run.cwd for stumble in each}
    named = [word for word in last.shape if word[0] != "-" or len(word) > 2]

    def successes(after: int, before: float) -> Counter[int]:
        """For each failure, the conversations in which the command worked before the next."""
        found: dict[int, int] = {}
        for run in runs:
            if not after < run.time < before or run.conversation in found or not all(w in run.text for w in named):
                continue
            alike = kind != table.SLIP or (run.cwd in folders and run.conversation not in failing)
            if alike and not (last.error and last.error in run.detail) and has_shape(run, last) and worked(run):
                found[run.conversation] = run.time
        return Counter(sum(stumble.run.time < time for stumble in each) for time in found.values())

    since = successes(last.run.time, math.inf).total()
    if kind == table.REFUSAL:
        return bool(since) or successes(each[0].run.time, last.run.time).total() >= len(each)
    if kind == table.MACHINE or since <= AGREED * comes_and_goes:
        return kind == table.MACHINE and bool(since)
    return since > 2 * max(successes(each[0].run.time, last.run.time).values(), default=0)


def _spans(way: str, group: list[Stumble]) -> dict[str, Span]:
    """Of the latest stumble that was got round in the usual way."""
    usual = Counter(_change(stumble) for stumble in group if stumble.remedy)
    shown = max(reversed(group), key=lambda stumble: usual[_change(stumble)] if stumble.remedy else 0)
    spans = {table.COMMAND: _span(shown.run, shown.stage)}
    if way.startswith("error"):
        start = shown.run.detail.find(shown.error)
        spans[table.ERROR] = (shown.run.id, start, start + len(shown.error))
    if shown.remedy and not shown.run.void and (shown.culprit or way.startswith("blame") or usual[_change(shown)] > 1):
        spans[table.REMEDY] = _span(*shown.remedy)
    blamed = way.removeprefix("blame ") if way.startswith("blame") else ""
    explained = blamed or shown.run.void or (shown.culprit and not shown.is_misuse)
    if explained and (reason := _agreed_reason(group, blamed)):
        spans[table.REASON] = reason
    return spans


def _change(stumble: Stumble) -> tuple[str, ...]:
    """What the remedy does that the failed command did not, but for the files that it names."""
    stage = stumble.remedy[1] if stumble.remedy else stumble.stage
    return (*shape_of(stage), *(word for word in stage.words if word[0] == "-" and word not in stumble.stage.words))


def _agreed_reason(group: list[Stumble], naming: str) -> Span | None:
    """The explanation that has most in common with those in other conversations. One alone may be a guess."""
    said = [
        (stumble.run.conversation, span, subject(text), len(text))
        for stumble in group[-20:]
        for span, text in stumble.reasons
        if naming in text
    ]
    spread = Counter(term for _, term in {(talk, term) for talk, _, terms, _ in said for term in terms})
    scored = [(sum(spread[term] - 1 for term in terms) / (60 + length) ** 0.5, span) for _, span, terms, length in said]
    score, span = max(scored, default=(0, None))
    return span if score else None


def _span(run: Stored, stage: Stage) -> Span:
    return run.id, stage.start, stage.start + len(stage.text)
