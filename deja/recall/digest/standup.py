"""What was done, committed, decided and left open since some date, project by project."""

from __future__ import annotations

from deja.evidence import entry, titles
from deja.evidence.entry import Entry, Line
from deja.index import units
from deja.recall.digest import commits, progress, pulls
from deja.recall.digest.decisions import decisions
from deja.recall.digest.page import Point, caption, standing
from deja.recall.digest.sections import standing_notes
from deja.recall.digest.stretches import STEPS, Stretch
from deja.recall.steps.remarks import remarks
from deja.records import kinds
from deja.store import activity, history
from deja.store.reader import Project, Stored
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted

CONVERSATIONS = 40  # the latest, and as many of their subagents
COMMITS = 60  # of one conversation
SHOWN = 12  # lines of a section; JSON has them all
LONGEST_QUESTION = 220
HEADINGS = {
    "done": "Done:",
    "commits": "Commits:",
    "pull_requests": "Pull requests:",
    "decided": "Decided:",
    "open": "Left open:",
}


class Report:
    """One project's part of a stand-up. Each section is in the order in which things happened."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.sections: dict[str, list[Point]] = {key: [] for key in HEADINGS}

    def entries(self) -> list[Entry]:
        found = [caption(f"# {clipped(quoted(self.project.name), 80)}")]
        for key, points in self.sections.items():
            earlier = f" (the last {SHOWN} of {len(points)})" if len(points) > SHOWN else ""
            found += [caption(HEADINGS[key] + earlier), *points[-SHOWN:]] if points else []
        return found


def standup(scope: Scope) -> tuple[list[Report], bool]:
    """Since the scope's date, the project last worked on first; and whether older conversations were left out."""
    talks = activity.conversations_since(scope, CONVERSATIONS + 1)
    by_project: dict[int, list[Stretch]] = {}
    for talk in talks[:CONVERSATIONS] + activity.conversations_since(scope, CONVERSATIONS, subagents=True):
        for project, first in activity.first_turns(scope, talk.id).items():
            by_project.setdefault(project, []).append(Stretch(talk, project, first))
    for file in history.note_files(scope, [project for project in scope.allowed() if project]):
        if file.ended >= scope.since:
            by_project.setdefault(file.project, [])
    reports = [_report(scope, project, stretches) for project, stretches in by_project.items()]
    return [report for report in reports if any(report.sections.values())], len(talks) > CONVERSATIONS


def _report(scope: Scope, project: int, stretches: list[Stretch]) -> Report:
    report = Report(scope.store.project(project))
    sections, own = report.sections, [stretch for stretch in stretches if not stretch.conversation.parent]
    sections["commits"] = _commits(scope, stretches)
    sections["pull_requests"] = pulls.opened(scope, stretches)
    last_commit = max((point.source.time for point in sections["commits"]), default=0)
    for stretch in own:
        stretch.steps = history.milestones(scope, stretch.span, project, STEPS)
        sections["done"] += _done(scope, stretch)
        sections["open"] += _open(scope, stretch, last_commit)
    noted = standing_notes(scope, history.note_files(scope, [project]))
    noted = [point for point in noted if point.source.time >= scope.since]
    sections["decided"] = decisions(scope, own, committed=False) + noted
    for key, points in sections.items():
        recent = [point for point in standing(points) if point.source.time >= scope.since or key == "done"]
        distinct = {point.line.text: point for point in recent[::-1]}
        sections[key] = sorted(distinct.values(), key=lambda point: point.source.time)
    return report


def _done(scope: Scope, stretch: Stretch) -> list[Point]:
    """What a conversation was about, and what came of it: by the client's recap, or by its busiest turn."""
    asked = progress.tasks(stretch)[:1]
    edits = [step for step in stretch.steps if step.made]
    turns = [edit.turn for edit in edits] or [prompt.turn for prompt in asked]
    if not turns:
        return []
    busiest = max(set(turns), key=lambda turn: (turns.count(turn), turn))
    part = Stretch(stretch.conversation, stretch.project, busiest, busiest)
    part.steps = [step for step in stretch.steps if step.turn == busiest]
    told = progress.recap(stretch, history.latest(scope, stretch.span, (kinds.AGENT,), 30, stretch.project))
    told = told or progress.outcome(scope, part, part.steps[0])
    if not (told or edits):
        return []
    goes_on = asked and stretch.first > 1  # its title is of what came before
    line = Line(entry.PLAIN, titles.gist(asked[0].text) if goes_on else titles.title(scope, stretch.conversation), 130)
    files = len({edit.target for edit in edits})
    line.remark += f" ({files} file{'s' * (files > 1)} edited)" * bool(files)
    line.remark += "".join(f" → {point.line.text}" for point in standing(told))
    return [Point(stretch.cite(part.steps[0]), line, dated=True)]


def _commits(scope: Scope, stretches: list[Stretch]) -> list[Point]:
    return [
        Point(stretch.cite(run), Line(entry.PLAIN, title, 140))
        for stretch in stretches
        for run in activity.holding(scope, stretch.span, stretch.project, kinds.RUN, [" commit "], COMMITS)
        if commits.made(run) and (title := commits.message(run.text)[0])
    ]


def _open(scope: Scope, stretch: Stretch, last_commit: int) -> list[Point]:
    """A question that got no answer, and what a conversation left undone, unless the project has committed since."""
    asked = progress.last_task(stretch)
    loose = progress.loose_end(scope, stretch, asked) if asked else []
    last = history.latest(scope, stretch.span, history.STEPS, 3, stretch.project)
    last = [step for step in last if step.tool not in kinds.ASIDES][-1:]
    return [point for point in loose if point.source.time > last_commit] + _question(scope, stretch, last)


def _question(scope: Scope, stretch: Stretch, last: list[Stored]) -> list[Point]:
    said = remarks(scope, stretch.project, last)[-2:]
    asks = [one for one in said if one.flags & units.CLOSING and one.text.rstrip("*) ").endswith("?")]
    telling = [one for one in asks if len(one.terms) > 3 and len(one.text) <= LONGEST_QUESTION]
    return [Point(stretch.cite(one.record), Line(entry.PLAIN, f"unanswered: {one.text}")) for one in telling[:1]]
