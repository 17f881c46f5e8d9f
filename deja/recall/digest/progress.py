"""The last task that came to something: what was asked, where it stood, and what it left open."""

from __future__ import annotations

from deja.evidence import entry
from deja.evidence.entry import Line
from deja.index import units
from deja.index.passage import Unit
from deja.recall.digest.page import Point
from deja.recall.digest.stretches import Stretch, said, speech
from deja.recall.state import unresolved
from deja.recall.steps.remarks import one_line
from deja.records import kinds
from deja.shell.outcomes import worked
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.markdown import plain
from deja.text.safe import clipped, quoted
from deja.text.terms import subject

LONGEST_TASK, LONGEST_OUTCOME = 130, 260
_ERRANDS = subject("commit push changelog PR branch")


def progress(scope: Scope, stretches: list[Stretch]) -> list[Point]:
    for stretch in stretches[:5]:
        prompts = [step for step in stretch.steps if step.kind == kinds.USER]
        ends = [unit for unit in speech(scope, stretch)[0] if unit.role != units.USER]
        if prompts and (ends or len(prompts) < len(stretch.steps)):
            asked = next((prompt for prompt in reversed(prompts) if _names_task(prompt.text)), prompts[0])
            return [_task(stretch, asked), *_outcome(scope, stretch, asked, ends), *_loose_end(scope, stretch, asked)]
    return []


def _names_task(prompt: str) -> bool:
    """Unlike "commit and push" or "yes, do that"."""
    return len(subject(prompt[:400]) - _ERRANDS) > 1


def _task(stretch: Stretch, asked: Stored) -> Point:
    """A prompt's start; for a pasted plan, its title."""
    title = next((line for line in asked.text.split("\n", 4)[:4] if line.startswith("# ")), "")
    text = quoted(plain(title.lstrip("# ") or asked.text[:600]))
    if len(text.encode()) > LONGEST_TASK:
        cut = clipped(text, LONGEST_TASK)
        text = f"{cut.rpartition(' ')[0]} …" if " " in cut[-20:] else cut
    branch = stretch.conversation.branch
    remark = f" (branch {clipped(quoted(branch), 60)})" if branch not in ("", "main", "master", "HEAD") else ""
    return Point(stretch.cite(asked), Line(entry.USER, text, remark=remark), dated=True)


def _outcome(scope: Scope, stretch: Stretch, asked: Stored, ends: list[Unit]) -> list[Point]:
    """How the agent last summed it up, unless files changed after that or the words are about something else."""
    edits = [step for step in stretch.steps if step.kind == kinds.EDIT and step.turn == asked.turn]
    about = subject(asked.text[:2000]) - _ERRANDS
    fitting = [
        unit
        for unit in ends
        if unit.turn >= asked.turn
        and unit.length <= LONGEST_OUTCOME
        and len(unit.terms.split()) > 3
        and not unit.flags & units.GUESS
        and not (edits and unit.record < edits[-1].id)
        and (about.intersection(unit.terms.split()) or unit.flags & (units.CAUSE | units.CHANGE | units.FIX))
    ]
    best = min(fitting, key=lambda unit: (unit.turn != asked.turn, -unit.turn, unit.start), default=None)
    return [Point(stretch.cite(best), Line(entry.PLAIN, said(scope, best)))] if best else []


def _loose_end(scope: Scope, stretch: Stretch, asked: Stored) -> list[Point]:
    """Since the last commit: a failure that stayed, or else the files that were edited."""
    first, last = ids.record_range(stretch.conversation.id, asked.turn, stretch.last)
    commits = [step for step in stretch.steps if step.id > first and worked(step) and "git commit" in step.text]
    first = commits[-1].id if commits else first
    if run := unresolved(history.latest(scope, (first, last), (kinds.RUN,), 40, stretch.project)):
        text = f"left failing: {one_line(run.text, 70)}: {clipped(quoted(run.detail), 120)}"
        return [Point(stretch.cite(run), Line(entry.PLAIN, text))]
    edits = [step for step in stretch.steps[::-1] if step.id > first and step.made]
    if not edits:
        return [Point(stretch.cite(commit), Line(entry.PLAIN, "then committed")) for commit in commits[-1:]]
    names = list(dict.fromkeys(edit.target.rpartition("/")[2] for edit in edits))
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    text = f"edited{' after the last commit' if commits else ''}: {clipped(quoted(', '.join(names[:3])), 100)}{more}"
    return [Point(stretch.cite(edits[0]), Line(entry.PLAIN, text))]
