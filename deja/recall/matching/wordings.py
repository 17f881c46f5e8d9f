"""Find an error by its words, where the index has no signature of it.

It may have been pasted deep inside a log, or lack any word of failure. Or deja never kept the output that held it, a
log's or a browser's, and knows it only because the agent quoted it.
"""

from __future__ import annotations

from deja.index import reader, units
from deja.index.passage import Unit
from deja.recall.matching.occurrences import Occurrence
from deja.shell.faults import MAX_LINE, names_test
from deja.shell.likeness import ONE_ERROR, Comparison
from deja.shell.signatures import CODE, MARKS, VALUE, signature, weight
from deja.store.scope import Scope
from deja.text.terms import terms

LINES = 4
MIN_WORDS = 3
TERMS = 6  # of a line, the rarest
POSTINGS = 200  # of each, the newest
PASSAGES = 12
MOST = 0.6  # of a line's weight has to be there
LIKENESS = 0.8
QUOTED = 1.75  # the least weight of an error that is known again in the agent's prose
STRIDE = 120  # characters: a signature reaches only so far into a line, so a long one is tried from several places
WINDOWS = 16  # of one unit


def same_wording(scope: Scope, lines: list[str]) -> list[Occurrence]:
    """This project's pastes, failures and remarks that have most of one of some lines, in order."""
    found: list[Occurrence] = []
    for line in lines[: LINES // 2] + lines[LINES // 2 :][-LINES // 2 :] if scope.project else ():
        asked = signature(line)
        stable = {word.lstrip(MARKS) for word in asked if word[0] != VALUE}
        if len(stable) >= MIN_WORDS:
            for unit in _candidates(scope, [term for term in dict.fromkeys(terms(line)) if term in stable]):
                found += _in_unit(scope, unit, asked)
    first: dict[object, Occurrence] = {}  # where the agent keeps quoting an error, the work starts at the first time
    for one in sorted(found, key=lambda o: (-round(o.likeness, 1), o.record)):
        first.setdefault((one.conversation,) if one.quoted else one.record, one)
    return sorted(first.values(), key=lambda o: (o.quoted, -round(o.likeness, 1), -o.time))


def main_error(stated: list[str]) -> list[str]:
    """The error line that says most, if any. The others may be headings that different errors share."""
    lines = [line for line in stated[:100] + stated[100:][-100:] if not names_test(line)]
    return sorted(lines, key=lambda line: sum(map(weight, signature(line))))[-1:]


def _candidates(scope: Scope, words: list[str]) -> list[Unit]:
    """The units that have most of those among some terms that the project knows."""
    projects = [scope.project or 0]
    known = reader.frequencies(scope, [word for word in words if weight(word)], projects)
    rarest = sorted(known, key=known.__getitem__)[:TERMS]
    probes = [([term], 1 << i, POSTINGS) for i, term in enumerate(rarest)]
    probes += [(words, (2 << len(rarest)) - 1, PASSAGES)] * bool(rarest)  # a line of common words has only their sum
    masks = reader.masks(scope, probes, projects, newest=True)
    rarity = [1 / known[term] ** 0.25 for term in rarest] + [1.0]
    worth = {mask: sum(one for i, one in enumerate(rarity) if mask >> i & 1) for mask in set(masks.values())}
    ranked = sorted(filter(scope.offers, masks), key=lambda passage: (-worth[masks[passage]], -passage))
    needed = max(2, len(rarest) // 2)
    return [
        passage.unit(i)
        for passage in reader.passages(scope, ranked[:PASSAGES])
        for i, line in enumerate(passage.lines)
        if sum(f" {term} " in line for term in rarest) >= needed
    ]


def _in_unit(scope: Scope, unit: Unit, asked: list[str]) -> list[Occurrence]:
    if unit.role in (units.COMMAND, units.NOTE) or not unit.length:
        return []
    whole = sum(weight(word) for word in set(asked) if word[0] != VALUE)
    bare = [word.lstrip(MARKS) for word in asked]
    text = reader.text(scope, unit)
    quoted = unit.role == units.AGENT
    for line, window in _windows("\n".join(_quotations(text)) if quoted else text):
        stored = signature(window)
        if len(set(bare).intersection(word.lstrip(MARKS) for word in stored)) > 1:
            same = Comparison(asked, stored)
            verbatim = not quoted and stored[-len(asked) :] == asked  # however ordinary its words are
            if verbatim or (same.likeness >= LIKENESS and same.evidence >= max(MOST * whole, QUOTED * quoted)):
                return [_occurrence(unit, line, same.likeness or 1.0, same.evidence)]
    if quoted and _shares_code(asked, signature(text)):
        return [_occurrence(unit, text, ONE_ERROR, 0.0)]
    return []


def _occurrence(unit: Unit, line: str, likeness: float, evidence: float) -> Occurrence:
    found = Occurrence(*unit.place, unit.record, unit.flags, line, likeness, unit.time)
    found.evidence, found.coverage = evidence, 1.0
    return found


def _quotations(text: str) -> list[str]:
    """What stands in backticks, in double quotes or in a block quote. Prose of the same words is no sighting."""
    pieces = text.replace("```", "`").split("`")
    prose = " ".join(pieces[::2]).replace("“", '"').replace("”", '"')
    return [*pieces[1::2], *prose.split('"')[1::2], *(line for line in prose.split("\n") if line.startswith("> "))]


def _windows(text: str) -> list[tuple[str, str]]:
    """Each line with its start and, if it is long, with overlapping parts of the rest."""
    lines = [line.strip() for line in text.split("\n")]
    found = [(line, line[i : i + MAX_LINE]) for line in lines for i in range(0, max(1, len(line) - STRIDE), STRIDE)]
    return found[: WINDOWS // 2] + found[WINDOWS // 2 :][-WINDOWS // 2 :]


def _shares_code(asked: list[str], stored: list[str]) -> bool:
    """Whether both have one code after one name, as in "React error #31", by which people call an error."""
    ours, theirs = ([word for word in words if weight(word) or word[0] == CODE] for words in (asked, stored))
    return any(
        word[0] == CODE and weight(ours[i]) >= 1 and word in theirs and theirs[theirs.index(word) - 1] == ours[i]
        for i, word in enumerate(ours[1:])
        if not (len(word) == 4 and word[1] in "45")  # an HTTP status says little of the cause
    )
