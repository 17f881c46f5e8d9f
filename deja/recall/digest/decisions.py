"""What was decided lately: rules that the user laid down, choices that were stated, and commits with their reasons."""

from __future__ import annotations

from deja.evidence import entry
from deja.evidence.entry import Line
from deja.index import units
from deja.index.passage import Unit
from deja.recall.digest import commits
from deja.recall.digest.page import Point
from deja.recall.digest.stretches import ALL_PASSAGES, Stretch, said, speech
from deja.records import kinds
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.english.decisions import CHORE_OPENERS, CHORES, CHOSEN, REFACTORS, STANDING, TURNS
from deja.text.markdown import plain
from deja.text.phrases import holds_any
from deja.text.terms import subject, terms

LONGEST = 330  # characters of a bundle that earn a place on one page
LONGEST_COMMIT = 290  # beyond this a commit is given by its subject alone
PROMPT = 700  # a longer one is a plan or a paste, whose "must" and "never" hold for that task only
# What each newer conversation leaves of a decision's worth, and of a standing rule's.
AGEING, RULE_AGEING = 0.9, 0.98
RULE = 2.0  # the worth of a standing rule; a plain commit has less than 1
ALIKE = 0.6  # of a line's terms, for a newer one to stand in its place

_ASSENT = frozenset(terms(" ".join(CHOSEN) + " ok okay yes let's approved option"))
_PUNCTUATION = str.maketrans(":(),;-", " " * 6)


class _Decision:
    def __init__(self, point: Point, worth: float) -> None:
        self.point, self.worth, self.terms = point, worth, subject(point.line.text) - {"commit", "user"}
        self.ageing = RULE_AGEING if worth >= RULE else AGEING


def decisions(
    scope: Scope, stretches: list[Stretch], topic: set[str] | None = None, committed: bool = True
) -> list[Point]:
    """The most telling first. With a topic, only those that have most of its terms."""
    found: list[_Decision] = []
    passages = 0
    for age, stretch in enumerate(stretches):
        own = _committed(stretch) if committed else []
        if passages < ALL_PASSAGES:
            spoken, read = speech(scope, stretch)
            own += _stated(scope, stretch, spoken)
            passages += read
        own = [decision for decision in own if not topic or covers(decision.point.line.text, topic)]
        for rank, decision in enumerate(sorted(own, key=lambda decision: -decision.worth)):
            decision.worth *= decision.ageing**age * 0.7**rank  # one busy day must not fill the page
        found += own
    found = sorted(found, key=lambda decision: -decision.worth)[:24]
    return [decision.point for decision in found if not any(_supersedes(other, decision) for other in found)]


def covers(text: str, topic: set[str], share: float = 0.66) -> bool:
    return len(topic.intersection(terms(text))) >= share * len(topic) > 0


def _supersedes(later: _Decision, earlier: _Decision) -> bool:
    """A newer line on the same matter stands for an older one, and a commit for the words that asked for it."""
    needed = ALIKE / 3 if later.point.source.id == earlier.point.source.id else ALIKE
    alike = len(later.terms & earlier.terms) >= max(2, needed * len(earlier.terms))
    lasting = later.ageing >= earlier.ageing or later.point.line.role == entry.USER
    return alike and lasting and later.point.source.time > earlier.point.source.time


def _committed(stretch: Stretch) -> list[_Decision]:
    found = []
    runs = [step for step in stretch.steps if commits.made(step)]
    edits = [step.id for step in stretch.steps if step.kind == kinds.EDIT]
    for i, run in enumerate(runs):
        title, body = commits.message(run.text)
        words = title.lower().translate(_PUNCTUATION).split()
        openers = words[:1] + title.partition(": ")[2].lower().split()[:1]
        if len(words) < 3 or title.endswith("…") or CHORE_OPENERS.intersection(openers) or CHORES.intersection(words):
            continue
        reason = commits.reason(title, body)
        told = bool(reason) and len(title) + len(reason) <= LONGEST_COMMIT and "review" not in reason[:20].lower()
        if not told and (TURNS.isdisjoint(openers) or not REFACTORS.isdisjoint(words)):
            continue  # that something was done is in `git log`; a decision has a reason, or changes course
        size = sum((runs[i - 1].id if i else 0) < edit < run.id for edit in edits)
        worth = 0.55 + 0.05 * min(size, 10) + 0.25 * bool(TURNS.intersection(words)) + 0.3 * told
        worth *= 0.5 if REFACTORS.intersection(words) else 1
        line = Line(entry.COMMIT, plain(f"{title} — {reason}" if told else title))
        found.append(_Decision(Point(stretch.cite(run), line, dated=True), worth))
    return found


def _stated(scope: Scope, stretch: Stretch, spoken: list[Unit]) -> list[_Decision]:
    typed_in = [step for step in stretch.steps if step.kind == kinds.USER and len(step.text) <= PROMPT]
    answers = list(filter(_is_choice, typed_in))
    found = [_Decision(Point(stretch.cite(one), Line(entry.USER, plain(one.text)), dated=True), 0.9) for one in answers]
    prompts = {step.id for step in typed_in if step not in answers}
    for unit in spoken:
        typed = unit.role == units.USER
        flagged = unit.record in prompts if typed else unit.flags & (units.RULE | units.REVERSAL | units.CAUSE)
        if not flagged or unit.length > LONGEST or len(unit.terms.split()) < 4 - typed:
            continue
        text = said(scope, unit)
        if sum(term.isalpha() for term in set(terms(text)) - _ASSENT) < 2:  # "ok, go with 4.8. approved"
            continue
        if worth := _worth(unit, f"{text.lower().replace('’', chr(39))} "):
            later = [other for other in spoken if other.record == unit.record and other.start > unit.start]
            text = " ".join([text, *(said(scope, other) for other in later if other.flags & units.EXCEPTION)])
            line = Line(entry.USER if typed else entry.PLAIN, text)
            found.append(_Decision(Point(stretch.cite(unit), line, dated=True), worth))
    return found


def _is_choice(prompt: Stored) -> bool:
    """Whether the user picked an answer to the agent's question, which is kept with it, rather than gave leave."""
    _, *answers = prompt.text.split("?")
    picked = len(answers) == 1 and answers[0].split()[:1] not in ([], ["Yes"], ["Yes,"], ["No"], ["No,"])
    return bool(prompt.tool) and picked and len(prompt.text) <= LONGEST


def _worth(unit: Unit, lower: str) -> float:
    chosen = holds_any(lower, CHOSEN)
    reasoned = 0.2 * bool(unit.flags & units.CAUSE)
    if unit.role == units.USER:
        standing = lower.startswith(("always ", "never ")) or holds_any(lower, STANDING)
        return RULE + reasoned if standing else 1.1 + reasoned if chosen else 0
    return 0.9 + reasoned if chosen and not unit.flags & units.GUESS else 0
