"""The last task that came to something: what was asked, where it stood, and what it left open."""

from __future__ import annotations

from deja.index import units
from deja.recall.digest import history
from deja.recall.digest.history import Said, Stretch, plain
from deja.recall.digest.page import Line
from deja.recall.state import unresolved
from deja.recall.steps.remarks import one_line, subject
from deja.records import kinds
from deja.shell.outcomes import worked
from deja.store import ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted

LONGEST_TASK, LONGEST_OUTCOME = 130, 260
_ERRANDS = subject("commit push changelog PR branch")
_RUNS = f"r.id BETWEEN ? AND ? AND kind = '{kinds.RUN}' AND places.project = ? ORDER BY r.id DESC LIMIT 40"


def progress(scope: Scope, stretches: list[Stretch]) -> list[Line]:
    for stretch in stretches[:5]:
        prompts = [step for step in stretch.steps if step.kind == kinds.USER]
        said = [unit for unit in history.speech(scope, stretch)[0] if not unit.typed]
        if prompts and (said or len(prompts) < len(stretch.steps)):
            asked = next((prompt for prompt in reversed(prompts) if _names_task(prompt.text)), prompts[0])
            return [_task(stretch, asked), *_outcome(scope, stretch, asked, said), *_loose_end(scope, stretch, asked)]
    return []


def _names_task(prompt: str) -> bool:
    """Unlike "commit and push" or "yes, do that"."""
    return len(subject(prompt[:400]) - _ERRANDS) > 1


def _task(stretch: Stretch, asked: Stored) -> Line:
    """A prompt's start; for a pasted plan, its title."""
    title = next((line for line in asked.text.split("\n", 4)[:4] if line.startswith("# ")), "")
    text = plain(title or asked.text[:600])
    if len(text.encode()) > LONGEST_TASK:
        cut = clipped(text, LONGEST_TASK)
        text = f"{cut.rpartition(' ')[0]} …" if " " in cut[-20:] else cut
    branch = stretch.conversation.branch
    remark = f" (branch {clipped(quoted(branch), 60)})" if branch not in ("", "main", "master", "HEAD") else ""
    return Line(stretch.source(asked.turn), asked.time, f"user: {text}", True, remark)


def _outcome(scope: Scope, stretch: Stretch, asked: Stored, said: list[Said]) -> list[Line]:
    """How the agent last summed it up, unless files changed after that or the words are about something else."""
    edits = [step for step in stretch.steps if step.kind == kinds.EDIT and step.turn == asked.turn]
    about = subject(asked.text[:2000]) - _ERRANDS
    fitting = [
        unit
        for unit in said
        if unit.turn >= asked.turn
        and unit.end - unit.start <= LONGEST_OUTCOME
        and len(unit.terms.split()) > 3
        and not unit.flags & units.GUESS
        and not (edits and unit.record < edits[-1].id)
        and (about.intersection(unit.terms.split()) or unit.flags & (units.CAUSE | units.CHANGE | units.FIX))
    ]
    best = min(fitting, key=lambda unit: (unit.turn != asked.turn, -unit.turn, unit.start), default=None)
    return [Line(stretch.source(best.turn), best.time, best.text(scope))] if best else []


def _loose_end(scope: Scope, stretch: Stretch, asked: Stored) -> list[Line]:
    """Since the last commit: a failure that stayed, or else the files that were edited."""
    first, last = ids.record_range(stretch.conversation.id, asked.turn, stretch.last)
    commits = [step for step in stretch.steps if step.id > first and worked(step) and "git commit" in step.text]
    first = commits[-1].id if commits else first
    if run := unresolved(scope.records(_RUNS, first, last, stretch.project)[::-1]):
        text = f"left failing: {one_line(run.text, 70)}: {clipped(quoted(run.detail), 120)}"
        return [Line(stretch.source(run.turn), run.time, text)]
    edits = [step for step in stretch.steps[::-1] if step.id > first and step.made]
    if not edits:
        return [Line(stretch.source(commit.turn), commit.time, "then committed") for commit in commits[-1:]]
    names = list(dict.fromkeys(edit.target.rpartition("/")[2] for edit in edits))
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    text = f"edited{' after the last commit' if commits else ''}: {clipped(quoted(', '.join(names[:3])), 100)}{more}"
    return [Line(stretch.source(edits[0].turn), edits[0].time, text)]
