"""A hand-over: its sections, and how its budget is shared among them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from deja.errors import DejaError
from deja.evidence import paging, render, titles
from deja.evidence.entry import PLAIN, Entry, Line
from deja.evidence.fitting import Room
from deja.recall.handoff import sections
from deja.recall.handoff.sections import Point, Work
from deja.records import kinds
from deja.store.reader import Conversation
from deja.store.scope import Scope
from deja.text.english.periods import date
from deja.text.safe import clipped, quoted

# In tokens of four bytes. Code and ids take one for every three, so this is what keeps any hand-over within 4,000.
BUDGET = 3000


@dataclass(frozen=True)
class Section:
    key: str  # in JSON
    heading: str
    share: float  # of the budget, before any section gets what the others leave
    candidates: Callable[[Work], Iterable[Point]]


SECTIONS = (
    Section("goal", "Goal, and later requests:", 0.26, sections.goal),
    Section("decisions", "Decisions and findings:", 0.22, sections.decisions),
    Section("files", "Files edited:", 0.09, sections.files),
    Section("commands", "Commands that worked:", 0.05, sections.commands),
    Section("failed_attempts", "Failed attempts:", 0.13, sections.failed_attempts),
    Section("open_ends", "Open ends:", 0.25, sections.open_ends),
)


@dataclass
class Handover:
    points: dict[str, list[Point]]  # by section, in the order in which they happened
    text: str  # all within deja's frame, so that none of it is indexed as the next conversation's prompt


def handover(scope: Scope, conversation: Conversation, turns: range | None = None) -> Handover:
    if conversation.agent == kinds.NOTES:
        raise DejaError(f"{conversation.short} is a file of notes; `deja list` prints the ids of conversations")
    work = Work(scope, conversation, turns)
    waiting = {section: _distinct(section.candidates(work)) for section in SECTIONS}
    chosen: dict[Section, list[Point]] = {section: [] for section in SECTIONS}
    name, opening = f"Hand-over: {clipped(titles.title(scope, conversation), 200)}", _opening(conversation)
    captions = [_caption(f"{section.heading} (9999 more are left out)") for section in SECTIONS]
    space = left = Room(paging.room(BUDGET, [name], paged=False), *opening, *captions, measure=paging.weight).left
    for by_share in (True, False):
        for section in SECTIONS:
            given = int(space * section.share) if by_share else left // 2
            room, candidates = Room(given, measure=paging.weight), waiting[section]
            waiting[section] = []
            for point in candidates:
                (chosen if room.take(point) else waiting)[section].append(point)
            left -= given - room.left
    entries = opening
    for section, points in chosen.items():
        points.sort(key=lambda point: point.place)
        more = f" ({len(waiting[section])} more are left out)" * bool(waiting[section])
        entries += [_caption(section.heading + more), *points] if points else []
    text = paging.named_page(name, entries)
    return Handover({section.key: points for section, points in chosen.items()}, text)


def _distinct(points: Iterable[Point]) -> list[Point]:
    found: dict[str, Point] = {}
    for point in points:
        found.setdefault(render.line(point.line), point)
    return list(found.values())


def _opening(conversation: Conversation) -> list[Entry]:
    branch = quoted(conversation.branch)
    facts = [f"{conversation.short} in {conversation.agent}", f"last active {date(conversation.ended)}"]
    facts += [f"branch {clipped(branch, 100)}"] * bool(branch)
    return [
        _caption(f"From conversation {', '.join(facts)}."),
        _caption(
            "The user is picking this work up here. Files may have changed since. Unless the user asks for more, "
            "say briefly where the work stands and what is next, and wait."
        ),
    ]


def _caption(text: str) -> Entry:
    return Entry(None, [Line(PLAIN, "", remark=text)])
