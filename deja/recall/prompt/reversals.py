"""The latest word wins: find where later work undid the decision that a match holds.

Everyday work says "removed" and "instead of" all the time, so wording alone proves nothing. Only what was laid down
can be reversed, and the reversal has to name it, edit it away, or lay down something else in the same words.
"""

from __future__ import annotations

from deja.index import reader, units
from deja.index.marks import latest
from deja.recall.matching import parameters as P
from deja.recall.matching.match import Match
from deja.recall.matching.plan import Plan
from deja.store import ids
from deja.store.scope import Scope
from deja.text.english.vocabulary import GENERIC, is_ordinary, listed

NAMES = 60  # of a decision's terms, looked up
SAME_WORDS = 0.5  # of the match's weight, in a sentence that overrules it without naming its choice
SHARED_TERMS = 2  # with the decision, in such a sentence
TRACED_NAMES = 8  # of a decision's rare names, followed into later conversations
CHAIN = 3  # reversals of reversals that are followed


def with_later_words(scope: Scope, plan: Plan, accepted: list[Match], ranked: list[Match]) -> list[Match]:
    """The accepted matches, each led by what reversed it. When unsure, a later decision is added beside the best."""
    found: list[Match] = []
    for match in accepted:
        chain = [match]
        while len(chain) <= CHAIN and (later := _reversal(scope, plan, chain[0], ranked)):
            if not (later.brief or chain[0].brief):  # unsure: both, with dates
                later.score, later.is_later = max(later.score, P.RUNNER_UP * match.score), True
                chain.append(later)
                break
            chain[0].replaced, chain[0].label = True, "replaced"
            later.score = max(later.score, match.score)
            chain.insert(0, later)
        found += [step for step in chain if step not in found]
    best = accepted[0]
    if not best.replaced and (chosen := _decision_terms(best)):
        opinions = [other for other in ranked if _follows(other, best) and _is_second_opinion(other, best)]
        if not opinions and not any(_follows(other, best) for other in found):
            opinions = _revisits(scope, plan, best, chosen)
        for other in opinions:
            if other not in found:
                other.score, other.is_later = max(other.score, P.RUNNER_UP * best.score), True
                return [*found, other]
    return found


def _follows(later: Match, match: Match) -> bool:
    return later.time > match.time and later.conversation != match.conversation


def _is_second_opinion(later: Match, match: Match) -> bool:
    """Whether a brief turn comes to a conclusion of its own in the prompt's words."""
    return later.brief and bool(later.concluded) and later.score >= P.SECOND_OPINION * match.score


def _revisits(scope: Scope, plan: Plan, match: Match, chosen: list[str]) -> list[Match]:
    """A later brief turn that comes back to several of a decision's rare names, in words of its own."""
    if not match.brief:
        return []
    names = [name for name in _names(match, chosen) if not is_ordinary(name)]
    counts = reader.frequencies(scope, names, [match.project])
    mentions: dict[int, dict[str, int]] = {}  # by conversation: the last passage with each name
    for name in sorted(name for name, count in counts.items() if 2 <= count <= P.RARE_NAME)[:TRACED_NAMES]:
        for passage in reader.holding(scope, [name], [match.project], P.RARE_NAME):
            if scope.owns(*ids.locate_passage(passage)[:2]) and not scope.seen.holds_passage(passage):
                mentions.setdefault(ids.locate_passage(passage)[1], {})[name] = passage
    mentions.pop(match.conversation, None)
    places = [max(held.values()) for held in sorted(mentions.values(), key=len) if len(held) >= SHARED_TERMS]
    found = (Match(scope, plan, passage) for passage in reversed(places))
    return [later for later in found if _follows(later, match) and later.brief]


def _reversal(scope: Scope, plan: Plan, match: Match, others: list[Match]) -> Match | None:
    """The latest place that reverses a match."""
    chosen = _decision_terms(match)
    if not chosen or match.is_note:  # a note stands until someone replaces it
        return None
    rules = match.states_rule() or match.flags & units.RULE
    later = [other for other in others if _follows(other, match)] if rules else []
    found = [other for other in later if _overrules(scope, plan, match, other, chosen)]
    if named := _naming(scope, plan, match, chosen):
        found.append(named)
    return max(found, key=lambda later: later.time, default=None)


def _decision_terms(match: Match) -> list[str]:
    """The terms of what a match lays down: the rule that matched, or what the agent said in brief turns."""
    found: list[str] = []
    if not (match.brief or match.flags & units.RULE):
        return found
    for passage in match.passages:
        if passage.turn >= match.turn and passage.turn in match.episode():
            brief = match.brief and match.is_brief(passage.turn)
            for i, (line, flags) in enumerate(zip(passage.lines, passage.flags, strict=True)):
                rules = flags & units.RULE and (brief or (passage.id, i) == match.anchor)
                if (rules or (brief and flags & units.ROLE == units.AGENT)) and units.is_quotable(flags):
                    found.append(line)
    return list(dict.fromkeys("".join(found).split()))[:NAMES]


def _names(match: Match, chosen: list[str]) -> list[str]:
    """Those of a decision's terms that are no passing mention: repeated, or in the sentence that matched."""
    said = _said(match) + "".join(unit.terms for unit, _ in match.own_units() if unit.place == match.anchor)
    return [term for term in chosen if said.count(f" {term} ") > 1]


def _overrules(scope: Scope, plan: Plan, match: Match, later: Match, chosen: list[str]) -> bool:
    """Whether another conversation takes something back, in the prompt's words and in several of the decision's."""
    plain = later.brief and not _drops_something_else(scope, match, later)
    needed = units.REVERSAL if plain else units.REVERSAL | units.RULE
    for unit, mask in later.own_units():
        line, flags = unit.terms, unit.flags
        settles = flags & needed == needed and units.is_quotable(flags) and flags & (units.RULE | units.CLOSING)
        if settles and plan.weight(mask & match.mask) >= SAME_WORDS * plan.weight(match.mask):
            shared = [term for term in set(line.split()).intersection(chosen) if not listed(term, GENERIC)]
            if len(shared) >= SHARED_TERMS:
                later.verdict = unit.place
                return True
    return False


def _drops_something_else(scope: Scope, match: Match, later: Match) -> bool:
    marks = reader.marks_of(scope, later.anchor[0])
    return bool(marks) and marks.isdisjoint(map(units.reversal_mark, _said(match).split()))


def _said(match: Match) -> str:
    return "".join(passage.terms for passage in match.passages if passage.turn in match.episode())


def _naming(scope: Scope, plan: Plan, match: Match, chosen: list[str]) -> Match | None:
    """Later work that says a name in the decision is gone, or edits it away."""
    names = {units.reversal_mark(name): name for name in _names(match, chosen)}
    for _, passage, mark in latest(scope, list(names), match.project, 4, after=match.time):
        _, conversation, turn = ids.locate_passage(passage)
        if scope.seen.holds(conversation, turn) or not scope.owns(match.project, conversation):
            continue
        if conversation == match.conversation and turn <= match.turn + 1:
            continue
        later = Match(scope, plan, passage)
        if _undoes(scope, plan, match, later, names[mark]):
            return later
    return None


def _undoes(scope: Scope, plan: Plan, match: Match, later: Match, name: str) -> bool:
    """Whether a later mention of a name is about this decision: the name is rare, or it has the prompt's words."""
    rare = match.brief and reader.frequencies(scope, [name], [match.project]).get(name, 0) <= P.RARE_NAME
    least = SAME_WORDS * plan.weight(match.mask)
    for unit, mask in later.own_units():
        line, flags = unit.terms, unit.flags
        if flags & units.REVERSAL and f" {name} " in line and (rare or plan.weight(mask & match.mask) >= least):
            later.verdict = unit.place
            return True
    # An edit took the name away. Edits also drop words by the way, so the turn has to be about it.
    named = name in plan.all or f" {name} " in later.speech(later.turn)
    about = named or plan.weight(later.reach & match.mask) >= least / 2
    return rare and later.brief and about
