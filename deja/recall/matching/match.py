"""A place in history that matches a prompt: a turn, its best unit, and the turns that go on with its subject."""

from __future__ import annotations

from deja.index import reader, units
from deja.index.passage import Passage, Unit
from deja.recall.matching import parameters as P
from deja.recall.matching.plan import Plan
from deja.store import ids
from deja.store.scope import Scope
from deja.text.english.intent import TASK
from deja.text.english.vocabulary import GENERIC, is_ordinary, listed
from deja.text.terms import is_unspaced

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.recall.matching.lending import Lender

PASSAGES = 60  # that are read of some turns


class Match:
    """A turn, and the unit in it that matches best."""

    def __init__(self, scope: Scope, plan: Plan, passage: int, nearby: int = 0) -> None:
        """`nearby` are the terms known to be in the turns before and after."""
        self._plan, self._scope = plan, scope
        self.project, self.conversation, self.turn = ids.locate_passage(passage)
        self.anchor = (passage, 0)  # passage and unit
        self.own = self._load(self.turn, self.turn)
        self._episode: set[int] = set()
        self._around: list[Passage] = []
        self.terms = "".join([held.terms for held in self.own])
        self.brief = len(self.terms) < P.BRIEF_TURN
        self.time = self.own[0].time if self.own else 0
        self.flags = units.OTHER  # the anchor's
        self.mask = 0  # the terms in and right around the anchor
        self.concluded = 0  # the terms in the turn's last message
        self.reach = nearby  # the terms anywhere near
        self.earned = 0.0  # the weight of those terms, less for the distant ones
        self.score = 0.0
        self.label = ""  # for its heading
        self.replaced = False  # later work reversed it
        self.is_later = False  # it came back to the subject of another match, and may overrule it
        self.verdict = (0, 0)  # the passage and unit in which it reverses earlier work
        self.by_error = False  # its anchor is the error that was asked about
        self.went_away = False  # and is that of a command which then worked
        self.lender: Lender | None = None  # if it is from another project, which lends no more than the fix
        self._find_anchor(plan)
        self.is_note = self.flags & units.ROLE == units.NOTE

    @property
    def passages(self) -> list[Passage]:
        """The turn's passages among those of the turn before and the two after."""
        if not self._around:
            self._around = [
                *self._load(self.turn - 1, self.turn - 1),
                *self.own,
                *self._load(self.turn + 1, self.turn + 2),
            ]
        return self._around

    def own_units(self) -> list[tuple[Unit, int]]:
        """Each unit of the turn, and the plan's terms in it."""
        return [
            pair for passage in self.own for pair in zip(passage.units(), self._plan.in_units(passage), strict=True)
        ]

    def is_brief(self, turn: int) -> bool:
        if turn == self.turn:
            return self.brief
        return sum([len(passage.terms) for passage in self.passages if passage.turn == turn]) < P.BRIEF_TURN

    def states_rule(self) -> bool:
        """A note, or a brief exchange that ends in a rule. Long turns say "must" and "never" in passing."""
        if self.is_note or not self.brief:
            return self.is_note
        return any(
            flags & units.RULE and units.is_quotable(flags)
            for passage in self.passages
            if passage.turn in self.episode() and self.is_brief(passage.turn)
            for flags in passage.flags
        )

    def episode(self) -> set[int]:
        """The turn, and those around it that have the prompt's words or that briefly go on with its subject."""
        if not self._episode:
            self._episode = {self.turn}
            if not self.is_note:  # the notes beside a note are about other things
                own = self.turn
                for turn, neighbour in ((own - 1, own), (own + 1, own), (own + 2, own + 1)):
                    if neighbour in self._episode and self._goes_on(turn, neighbour):
                        self._episode.add(turn)
        return self._episode

    def _goes_on(self, turn: int, neighbour: int) -> bool:
        mask = 0
        for passage in self.passages:
            mask |= self._plan.in_passage(passage) if passage.turn == turn else 0
        if self._plan.weight(mask) >= P.ON_SUBJECT * self._plan.weight(self.reach):
            return True
        if not self.is_brief(turn):
            return False
        if self.by_error and turn > neighbour and self.is_brief(neighbour):  # an error is followed by its hunt
            return True
        earlier, later = sorted((turn, neighbour))
        if self._plan.intent.kind != TASK and self.is_brief(neighbour) and not self._edits(earlier):
            return True  # one turn finds the reason, and the next acts on it
        # Few words ("so what is it then"). A pair of unspaced characters is about half of one.
        asked = [term for term in self.speech(later, (units.USER,)).split() if not listed(term, GENERIC)]
        if sum([0.5 if is_unspaced(term[0]) else 1 for term in asked]) <= P.FOLLOW_UP_TERMS:
            return True
        return not all(map(is_ordinary, set(self.speech(earlier).split()).intersection(self.speech(later).split())))

    def _edits(self, turn: int) -> bool:
        return any(passage.has_edit for passage in self.passages if passage.turn == turn)

    def speech(self, turn: int, roles: tuple[int, ...] = (units.USER, units.AGENT, units.ERROR)) -> str:
        """The terms of what was said in a turn, or reported as an error."""
        return "".join(
            line
            for passage in self.passages
            if passage.turn == turn
            for line, flags in zip(passage.lines, passage.flags, strict=True)
            if flags & units.ROLE in roles
        )

    def _load(self, first: int, last: int) -> list[Passage]:
        if first < 0:
            return []
        span = ids.passage_range(self.project, self.conversation, first, last)
        found = reader.gist(self._scope, span, PASSAGES, near=self.anchor[0])
        return [passage for passage in found if not self._scope.seen.holds(self.conversation, passage.turn)]

    def _find_anchor(self, plan: Plan) -> None:
        weight = plan.weight
        for passage in self.own:
            self.reach |= plan.in_passage(passage)
        question = plan.in_passage(self.own[0]) if self.own else 0
        distant = P.FARTHER * weight(self.reach)
        for passage in self.own:
            if not plan.in_passage(passage):
                continue
            masks = [0, *plan.in_units(passage), 0]
            outer = (P.IN_PASSAGE - P.FARTHER) * weight(plan.in_passage(passage) | question) + distant
            for i, flags in enumerate(passage.flags):
                if mask := masks[i + 1]:
                    earned = (1 - P.IN_PASSAGE) * weight(mask) + outer
                    if flags & units.ROLE in (units.OTHER, units.COMMAND) or flags & units.DISPROVED:
                        earned *= P.ASIDE
                    elif flags & units.CLOSING:
                        self.concluded |= mask
                    if earned >= self.earned:
                        self.earned, self.anchor, self.flags, self.time = earned, (passage.id, i), flags, passage.time
                        self.mask = masks[i] | mask | masks[i + 2]
