"""Which of the best turns belong together, and which has the last word."""

from __future__ import annotations

from dataclasses import dataclass, field

from deja.index import units
from deja.recall.matching.match import Match
from deja.recall.prompt.reversals import with_later_words
from deja.recall.search.query import Query
from deja.recall.search.ranking import Scored
from deja.store import ids
from deja.store.scope import Scope

LEADING, LEADERS, RIVALS = 0.6, 4, 8  # the share of the best score, and the most turns, that lead; and that may reverse


@dataclass
class Precedence:
    """Turns are named by their keys."""

    whole: set[int] = field(default_factory=set)  # brief turns on the subject, which make sense only in full
    replaced: set[int] = field(default_factory=set)
    rejected: set[int] = field(default_factory=set)
    verdicts: set[tuple[int, int]] = field(default_factory=set)  # the places of the units that replace them
    decided: dict[int, float] = field(default_factory=dict)  # when, for turns that lay something down

    def is_outdated(self, turn: int) -> bool:
        return turn in self.replaced or turn in self.rejected


def precedence(scope: Scope, query: Query, best: list[Scored]) -> Precedence:
    """From the best passage of each turn, best first."""
    found, matches = Precedence(), []
    near = (
        {ids.turn_key(scored.passage.id) + step for scored in best for step in (-1, 0, 1, 2)} if scope.rejected else ()
    )
    found.rejected = {key for key in near if _is_rejected(scope, key)}
    for scored in [each for each in best if ids.turn_key(each.passage.id) not in found.rejected][:RIVALS]:
        matches.append(match := Match(scope, query.plan, scored.passage.id))
        match.score = scored.score
    leading = [match for match in matches[:LEADERS] if match.own and match.score >= LEADING * matches[0].score]
    for match in with_later_words(scope, query.plan, leading, matches) if leading else ():
        if match.flags & units.ROLE == units.NOTE:
            if not match.flags & units.DISPROVED:
                found.decided[_key(match, match.turn)] = scope.now + match.score
            continue
        brief = {_key(match, turn) for turn in match.episode() if match.is_brief(turn)} if match.brief else set()
        if match.replaced:
            found.replaced |= {_key(match, match.turn), *brief}
            continue
        found.whole |= brief
        if any(match.verdict):
            found.verdicts.add(match.verdict)
        if any(match.verdict) or match.states_rule():
            found.decided |= dict.fromkeys({_key(match, match.turn), *brief}, match.time)
    found.whole -= found.replaced
    return found


def _is_rejected(scope: Scope, key: int) -> bool:
    _, conversation, turn = ids.locate_turn(key)
    return turn in scope.rejected.get(conversation, ())


def _key(match: Match, turn: int) -> int:
    return ids.turn_key(ids.passage_id(match.project, match.conversation, turn))
