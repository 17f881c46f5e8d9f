"""What was decided lately: rules that the user laid down, choices that were stated, and commits with their reasons."""

from __future__ import annotations

from deja.index import units
from deja.recall.digest import commits, history
from deja.recall.digest.history import Said, Stretch, plain
from deja.recall.digest.page import Line
from deja.recall.steps.remarks import subject
from deja.records import kinds
from deja.shell.outcomes import worked
from deja.store.scope import Scope
from deja.text.phrases import holds_any
from deja.text.terms import terms

LONGEST = 330  # characters of a bundle that earn a place on one page
LONGEST_COMMIT = 220  # beyond this a commit is given by its subject alone
PROMPT = 700  # a longer one is a plan or a paste, whose "must" and "never" hold for that task only
# What each newer conversation leaves of a decision's worth, and of a standing rule's.
AGEING, RULE_AGEING = 0.9, 0.98
RULE = 2.0  # the worth of a standing rule; a plain commit has less than 1
ALIKE = 0.6  # of a line's terms, for a newer one to stand in its place

_STANDING = (
    *("from now on", "going forward", "in future", "in the future", "every time", "whenever ", "as a rule"),
    *("convention", "our policy", "stop using", "don't ever", "we don't use", "we do not use"),
    *(f"{who} {when} " for who in ("we", "must", "should", "please", ",", ":", "and") for when in ("always", "never")),
)
_CHOSEN = (
    *("decided", "decision:", "we chose", "i chose", "went with", "go with ", "going with ", "settled on", "opted "),
    *("stick with", "stick to", "switched from", "switched to", "switch to", "migrated", "moved off", "no longer use"),
)
_PUNCTUATION = str.maketrans(":(),;-", " " * 6)
# Words in commits that tidy up, that restructure, and that change course.
_CHORE_OPENERS = frozenset(
    """address amend bump chore clarify clean cleanup cover docs document fixup fmt format merge nit polish reformat
    release style test tests tidy trim wip""".split()
)
_CHORES = frozenset("changelog comments formatting gofmt lint linting prettier readme review typo typos".split())
_REFACTORS = frozenset("dead dedupe duplicated extract helpers inline refactor rename simplify unused".split())
_TURNS = frozenset(
    "default deprecate disable drop instead migrate refuse reject remove replace require revert stop switch".split()
)


class _Decision:
    def __init__(self, line: Line, worth: float) -> None:
        self.line, self.worth, self.terms = line, worth, subject(line.text) - {"commit", "user"}
        self.ageing = RULE_AGEING if worth >= RULE else AGEING


def decisions(scope: Scope, stretches: list[Stretch], topic: set[str] | None = None) -> list[Line]:
    """The most telling first. With a topic, only those that have most of its terms."""
    found: list[_Decision] = []
    passages = 0
    for age, stretch in enumerate(stretches):
        own = _committed(stretch)
        if passages < history.ALL_PASSAGES:
            said, read = history.speech(scope, stretch)
            own += _stated(scope, stretch, said)
            passages += read
        own = [decision for decision in own if not topic or covers(decision.line.text, topic)]
        for rank, decision in enumerate(sorted(own, key=lambda decision: -decision.worth)):
            decision.worth *= decision.ageing**age * 0.7**rank  # one busy day must not fill the page
        found += own
    found = sorted(found, key=lambda decision: -decision.worth)[:24]
    return [decision.line for decision in found if not any(_supersedes(other, decision) for other in found)]


def covers(text: str, topic: set[str]) -> bool:
    return 3 * len(topic.intersection(terms(text))) >= 2 * len(topic) > 0


def _supersedes(later: _Decision, earlier: _Decision) -> bool:
    """A newer line on the same matter stands for an older one, and a commit for the words that asked for it."""
    needed = ALIKE / 3 if later.line.source == earlier.line.source else ALIKE
    alike = len(later.terms & earlier.terms) >= max(2, needed * len(earlier.terms))
    lasting = later.ageing >= earlier.ageing or later.line.text.startswith("user: ")
    return alike and lasting and later.line.time > earlier.line.time


def _committed(stretch: Stretch) -> list[_Decision]:
    found = []
    runs = [step for step in stretch.steps if step.kind == kinds.RUN and worked(step)]
    edits = [step.id for step in stretch.steps if step.kind == kinds.EDIT]
    for i, run in enumerate(runs):
        title, body = commits.message(run.text)
        words = title.lower().translate(_PUNCTUATION).split()
        openers = words[:1] + title.partition(": ")[2].lower().split()[:1]
        if len(words) < 3 or title.endswith("…") or _CHORE_OPENERS.intersection(openers) or _CHORES.intersection(words):
            continue
        reason = commits.first_sentence(body)
        told = bool(reason) and len(title) + len(reason) <= LONGEST_COMMIT
        size = sum((runs[i - 1].id if i else 0) < edit < run.id for edit in edits)
        worth = 0.55 + 0.05 * min(size, 10) + 0.25 * bool(_TURNS.intersection(words)) + 0.1 * told
        worth *= 0.5 if _REFACTORS.intersection(words) else 1
        text = plain(f"commit: {title} — {reason}" if told else f"commit: {title}")
        found.append(_Decision(Line(stretch.source(run.turn), run.time, text, dated=True), worth))
    return found


def _stated(scope: Scope, stretch: Stretch, said: list[Said]) -> list[_Decision]:
    found = []
    prompts = {step.id for step in stretch.steps if step.kind == kinds.USER and len(step.text) <= PROMPT}
    for unit in said:
        flagged = unit.record in prompts if unit.typed else unit.flags & (units.RULE | units.REVERSAL | units.CAUSE)
        if not flagged or unit.end - unit.start > LONGEST or len(unit.terms.split()) < 4:
            continue
        text = unit.text(scope)
        worth = _worth(unit, f"{text.lower().replace('’', chr(39))} ")
        if worth:
            limits = [o for o in said if o.record == unit.record and o.start > unit.start and o.flags & units.EXCEPTION]
            text = " ".join(["user:"] * unit.typed + [text, *(limit.text(scope) for limit in limits)])
            found.append(_Decision(Line(stretch.source(unit.turn), unit.time, text, dated=True), worth))
    return found


def _worth(unit: Said, lower: str) -> float:
    chosen = holds_any(lower, _CHOSEN)
    reasoned = 0.2 * bool(unit.flags & units.CAUSE)
    if unit.typed:
        standing = lower.startswith(("always ", "never ")) or holds_any(lower, _STANDING)
        return RULE + reasoned if standing else 1.1 + reasoned if chosen else 0
    return 0.9 + reasoned if chosen and not unit.flags & units.GUESS else 0
