"""Tell a whole turn in a few lines: how it ended, and what it edited."""

from __future__ import annotations

import math

from deja.evidence import entry
from deja.evidence.entry import Entry, Line, cite
from deja.evidence.fitting import Room
from deja.evidence.offer import Offer
from deja.index import reader, units
from deja.index.passage import Unit
from deja.recall.matching import parameters as P
from deja.recall.matching.plan import Plan
from deja.recall.matching.work import Work
from deja.records import kinds
from deja.store import history, ids
from deja.store.scope import Scope
from deja.text.markdown import plain

FILES, FILES_BYTES = 5, 170
CONSIDERED = 12
FEWEST_TERMS = 3
ALIKE = 0.75


def retold(scope: Scope, plan: Plan | None, found: list[Work], shares: tuple[int, ...], offer: Offer) -> None:
    """Add the best few turns to an offer, each in its share of bytes and what those before it left."""
    spare = 0
    said: list[set[str]] = []
    for work, share in zip([work for work in found if work.key not in scope.seen.shown], shares, strict=False):
        told = retelling(scope, plan, work, Room(min(share + spare, offer.room.left)), said)
        before = offer.room.left
        if told.lines:
            offer.add("related work", told, [work.key])
        spare += share - (before - offer.room.left)


def retelling(scope: Scope, plan: Plan | None, work: Work, room: Room, said: list[set[str]], about: str = "") -> Entry:
    """How a turn ended, and the files that it edited.

    `said` are the terms of what the block holds, and grow. Without a plan, sentences that have the term `about` lead.
    """
    ranked = _by_value(plan, work, about)
    citation = cite(scope.conversation(work.conversation), work.turn, work.time)
    room.take(citation)
    edited = list(filter(room.take, _edited(scope, work)))
    chosen: list[tuple[Unit, Line]] = []
    for unit in ranked[:CONSIDERED]:
        terms = set(unit.terms.split())
        if unit.length < room.left and not any(len(terms & other) >= ALIKE * len(terms) for other in said):
            line = Line(entry.USER if unit.role == units.USER else entry.PLAIN, plain(reader.text(scope, unit)))
            if line.key not in scope.seen.shown and room.take(line):
                chosen.append((unit, line))
                said.append(terms)
    lines = [line for _, line in sorted(chosen, key=lambda pair: pair[0].place)]
    return Entry(citation, lines + edited if lines else [])


def _by_value(plan: Plan | None, work: Work, about: str) -> list[Unit]:
    best = sum([term.weight for term in plan.terms[:5]]) if plan else 0
    valued = []
    record = place = 0
    for passage in work.passages:
        for i, flags in enumerate(passage.flags):
            if units.is_quotable(flags) and flags & units.ROLE <= units.AGENT:
                unit = passage.unit(i)
                record, place = unit.record, place + 1 if unit.record == record else 0
                words = plan.weight(plan.in_units(passage)[i]) / best if plan and best else about in unit.terms.split()
                value = P.RETOLD_WORDS * words - P.RETOLD_PLACE * math.log(1 + place) - P.LENGTH * unit.length
                value += P.RETOLD_SIGN * (2.5 * bool(flags & units.CLOSING) + bool(flags & (units.CAUSE | units.RULE)))
                tells = flags & units.CLOSING or (words and flags & (units.CAUSE | units.RULE))
                if tells and unit.terms.count(" ") > FEWEST_TERMS and not (plan and plan.repeats(unit.terms)):
                    valued.append((value + P.RETOLD_SIGN / 2 * bool(flags & units.CODE), unit))
    return [unit for _, unit in sorted(valued, key=lambda pair: -pair[0])]


def _edited(scope: Scope, work: Work) -> list[Line]:
    counts: dict[str, int] = {}
    for edit in history.latest(scope, ids.record_range(work.conversation, work.turn, work.turn), (kinds.EDIT,), 60):
        if edit.made:
            name = "/".join(edit.target.removeprefix(f"{edit.cwd}/").split("/")[-2:])
            counts[name] = counts.get(name, 0) + 1
    names = sorted(counts, key=lambda name: -counts[name])[:FILES]
    while len(", ".join(names)) > FILES_BYTES:
        names.pop()
    more = f" and {len(counts) - len(names)} more" if len(counts) > len(names) else ""
    return [Line(entry.EDITED, ", ".join(names), remark=more)] if names else []
