"""The last task that came to something: what was asked, where it stood, and what it left open."""

from __future__ import annotations

from deja.evidence import entry
from deja.evidence.entry import Line
from deja.index import units
from deja.index.passage import Unit
from deja.recall.digest import commits
from deja.recall.digest.page import Point, standing
from deja.recall.digest.stretches import Stretch, said, speech
from deja.recall.matching.wordings import main_error
from deja.recall.state import unresolved
from deja.recall.steps.files import Checkouts
from deja.recall.steps.remarks import one_line
from deja.records import kinds
from deja.shell.commands import untrimmed
from deja.shell.faults import error_lines
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.markdown import plain
from deja.text.safe import clipped, quoted
from deja.text.terms import subject

LONGEST_TASK, LONGEST_OUTCOME = 130, 260
LEAD = 300  # characters of a closing message that sum it up; details follow
_ERRANDS = subject("commit push changelog PR branch")


def progress(scope: Scope, stretches: list[Stretch]) -> list[Point]:
    for stretch in stretches[:5]:
        if asked := last_task(stretch):
            told = outcome(scope, stretch, asked)
            if told or any(step.kind != kinds.USER for step in stretch.steps):
                ending = loose_end(scope, stretch, asked) or _committed(stretch, asked)
                return [_task(stretch, asked), *standing(told + ending)]
    return []


def tasks(stretch: Stretch) -> list[Stored]:
    """The prompts that name a task; failing any, the first."""
    prompts = [step for step in stretch.steps if step.kind == kinds.USER and not step.tool]
    prompts = [prompt for prompt in prompts if prompt.turn not in stretch.conversation.rejected]
    return [prompt for prompt in prompts if _names_task(prompt.text)] or prompts[:1]


def last_task(stretch: Stretch) -> Stored | None:
    return next(reversed(tasks(stretch)), None)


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


def outcome(scope: Scope, stretch: Stretch, asked: Stored) -> list[Point]:
    """How the agent last summed it up, unless files changed after that or the words are about something else."""
    edits = [step for step in stretch.steps if step.kind == kinds.EDIT and step.turn == asked.turn]
    if told := recap(stretch, history.latest(scope, stretch.span, history.STEPS, 1, stretch.project)):
        return told
    about = subject(asked.text[:2000]) - _ERRANDS
    done = subject(" ".join(edit.target.rpartition("/")[2] for edit in edits))
    fitting = [
        unit
        for unit in speech(scope, stretch)[0]
        if unit.role != units.USER
        and unit.turn >= asked.turn
        and unit.length <= LONGEST_OUTCOME
        and unit.start <= LEAD
        and len(unit.terms.split()) > 3
        and not unit.flags & units.GUESS
        and not (edits and unit.record < edits[-1].id)
        and ((about | done).intersection(unit.terms.split()) or unit.flags & (units.CAUSE | units.CHANGE | units.FIX))
    ]

    def rank(unit: Unit) -> tuple[int, ...]:
        shared = len((about | done).intersection(unit.terms.split()))
        return unit.turn != asked.turn, -unit.turn, shared < 2, unit.start

    texts = ((unit, said(scope, unit)) for unit in sorted(fitting, key=rank)[:3])
    return [Point(stretch.cite(unit), Line(entry.PLAIN, text)) for unit, text in texts if "| " not in text][:1]


def recap(stretch: Stretch, steps: list[Stored]) -> list[Point]:
    """The last of the client's own summaries, of the goal and the next step, among some steps."""
    found = [step for step in steps if step.tool == "recap" and len(step.text) <= 2 * LONGEST_OUTCOME]
    return [Point(stretch.cite(step), Line(entry.PLAIN, plain(step.text))) for step in found[-1:]]


def loose_end(scope: Scope, stretch: Stretch, asked: Stored) -> list[Point]:
    """Since the last commit: a failure that stayed, or else the files that were edited."""
    first, last = ids.record_range(stretch.conversation.id, asked.turn, stretch.last)
    made = [step for step in stretch.steps if step.id > first and commits.made(step)]
    first = made[-1].id if made else first
    if run := unresolved(history.latest(scope, (first, last), (kinds.RUN,), 40, stretch.project)):
        error = "".join(main_error(error_lines(run.detail))) or run.detail
        text = f"left failing: {one_line(untrimmed(run.text), 70)}: {clipped(quoted(error), 120)}"
        return [Point(stretch.cite(run), Line(entry.PLAIN, text))]
    checkouts = Checkouts(scope, stretch.project)
    edits = {step.target: step for step in stretch.steps[::-1] if step.id > first and step.made}
    own = [edit for edit in edits.values() if checkouts.locate(edit)[0]]  # not the agent's plans and memory
    if not own:
        return []
    names = list(dict.fromkeys(edit.target.rpartition("/")[2] for edit in own))
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    when = " after the last commit" if made else ", no commit seen"
    text = f"edited{when}: {clipped(quoted(', '.join(names[:3])), 100)}"
    return [Point(stretch.cite(own[0]), Line(entry.PLAIN, text + more))]


def _committed(stretch: Stretch, asked: Stored) -> list[Point]:
    made = [step for step in stretch.steps if step.id > asked.id and commits.made(step)]
    titles = [(step, title) for step in made if (title := commits.message(step.text)[0])]
    return [Point(stretch.cite(step), Line(entry.COMMIT, title, 120)) for step, title in titles[-1:]]
