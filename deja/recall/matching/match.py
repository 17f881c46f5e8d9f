"""A place in history that matches a prompt: a turn, its best unit, and the turns that go on with its subject."""

from __future__ import annotations

from deja.index import units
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

# Of some turns: their questions and outcomes, and the passages next to the one that matched.
_PASSAGES = """
    SELECT id, time, units, terms FROM passages
    WHERE id BETWEEN ?1 AND ?2 AND (closing OR id & 255 = 0 OR id BETWEEN ?3 - 2 AND ?3 + 2) LIMIT 60"""


class Passage:
    def __init__(self, plan: Plan, row: tuple[int, int, bytes, str]) -> None:
        self.id, self.time, packed, self.terms = row
        self.turn = self.id >> 8 & ids.LAST_TURN
        self.numbers = units.unpacked(packed)  # see deja.index.units
        self._plan = plan
        self._mask = -1
        self._masks: list[int] = []

    @property
    def mask(self) -> int:
        """The plan's terms in the passage."""
        if self._mask < 0:
            self._mask = self._plan.mask(self.terms)
        return self._mask

    def unit_masks(self) -> list[int]:
        """The plan's terms in each unit."""
        if not self._masks:
            masks = self._masks = [0] * (len(self.numbers) // 4)
            present, lines = self.mask, self.terms.split("\n")
            for needle, bit in self._plan.needles:
                if present & bit:
                    for i, line in enumerate(lines):
                        if needle in line:
                            masks[i] |= bit
        return self._masks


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

    def own_units(self) -> list[tuple[tuple[int, int], str, int, int]]:
        """Each unit of the turn: its passage and place there, its terms, the plan's among them, and its flags."""
        return [
            ((passage.id, i), line, passage.unit_masks()[i], passage.numbers[4 * i + 3])
            for passage in self.own
            for i, line in enumerate(passage.terms.split("\n"))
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
            for flags in passage.numbers[3::4]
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
            mask |= passage.mask if passage.turn == turn else 0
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
        """An edit is the unit that spans no text."""
        return any(0 in passage.numbers[2::4] for passage in self.passages if passage.turn == turn)

    def speech(self, turn: int, roles: tuple[int, ...] = (units.USER, units.AGENT, units.ERROR)) -> str:
        """The terms of what was said in a turn, or reported as an error."""
        return "".join(
            line
            for passage in self.passages
            if passage.turn == turn
            for line, flags in zip(passage.terms.split("\n"), passage.numbers[3::4], strict=True)
            if flags & units.ROLE in roles
        )

    def _load(self, first: int, last: int) -> list[Passage]:
        if first < 0:
            return []
        low = ids.passage_id(self.project, self.conversation, first)
        high = ids.passage_id(self.project, self.conversation, min(last, ids.LAST_TURN), ids.LAST_PART)
        found = [Passage(self._plan, row) for row in self._scope.store.rows(_PASSAGES, low, high, self.anchor[0])]
        return [passage for passage in found if not self._scope.seen.holds(self.conversation, passage.turn)]

    def _find_anchor(self, plan: Plan) -> None:
        weight = plan.weight
        for passage in self.own:
            self.reach |= passage.mask
        question = self.own[0].mask if self.own else 0
        distant = P.FARTHER * weight(self.reach)
        for passage in self.own:
            if not passage.mask:
                continue
            masks = [0, *passage.unit_masks(), 0]
            outer = (P.IN_PASSAGE - P.FARTHER) * weight(passage.mask | question) + distant
            for i, flags in enumerate(passage.numbers[3::4]):
                if mask := masks[i + 1]:
                    earned = (1 - P.IN_PASSAGE) * weight(mask) + outer
                    if flags & units.ROLE in (units.OTHER, units.COMMAND) or flags & units.DISPROVED:
                        earned *= P.ASIDE
                    elif flags & units.CLOSING:
                        self.concluded |= mask
                    if earned >= self.earned:
                        self.earned, self.anchor, self.flags, self.time = earned, (passage.id, i), flags, passage.time
                        self.mask = masks[i] | mask | masks[i + 2]
