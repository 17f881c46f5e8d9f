"""Derive searchable passages from archived turns. A pure function, so better rules can be rerun on the archive."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator

from deja.index import units
from deja.index.derive import bundles, wording
from deja.index.derive.verdicts import Turn, verdicts
from deja.records import kinds
from deja.records.record import Record
from deja.shell import signatures
from deja.shell.commands import is_routine, working_steps
from deja.shell.faults import error_lines
from deja.shell.outcomes import failed
from deja.shell.pastes import is_labelled, pasted_errors
from deja.store import ids
from deja.text.english import sentences
from deja.text.english.vocabulary import is_ordinary
from deja.text.memo import remembered
from deja.text.terms import joined, tokens
from deja.text.terms import terms as terms_of

PASSAGE_CHARACTERS = 900  # of terms. Small enough that words found together belong together.
TYPED = 15_000  # characters. A longer prompt is a paste, of which only the ends may be the user's own words.
PASTE_ENDS = 1500
INDEXED_COMMAND = 240
INDEXED_PURPOSE = 300
QUOTED_COMMAND = 600  # a longer one is a script
ASIDE_TERMS = 11  # of an edit, or of a command that only looks around: enough for its names and paths
GONE_NAMES = 4
BRIEF_TURN = 8  # records. In a longer turn, an edit that takes a name away is routine.
ERROR_LINES = 6  # of one record that get a signature

Passage = tuple[int, int, int, bool, bytes, bytes, str]  # turn, part, time, closing, units, marks, terms
Unit = tuple[int, int, int, str, list[int]]  # start, end, flags, terms, marks

_SEARCHED = frozenset((*kinds.SPEECH, kinds.RUN, kinds.EDIT))
_ROLES = {kinds.USER: units.USER, kinds.AGENT: units.AGENT, kinds.NOTE: units.NOTE}


def derive(turns: dict[int, Turn], wanted: range, unsearched: frozenset[int] = frozenset()) -> list[Passage]:
    """The passages of the wanted turns; the others are context. `unsearched` records, by `id()`, get none."""
    turns = {number: kept for number, turn in turns.items() if (kept := [step for step in turn if not step[1].void])}
    flags = verdicts(turns)
    found: list[Passage] = []
    for number, turn in turns.items():
        if number in wanted:
            own = [step for step in turn if id(step[1]) not in unsearched] if unsearched else turn
            found += _passages(number, own, flags)
    return found


def title_passage(title: str, time: int) -> list[Passage]:
    """A conversation's title, in a place that no turn uses."""
    terms = joined(tokens(title))
    packed = array("H", (0, 0, 0, units.OTHER)).tobytes()
    return [(0, ids.LAST_PART, time, False, packed, b"", f" {terms} ")] if terms else []


def _passages(number: int, turn: Turn, verdict: dict[int, int]) -> list[Passage]:
    """A turn's units in runs of about PASSAGE_CHARACTERS."""
    found: list[Passage] = []
    packed: list[int] = []
    lines: list[str] = []
    marks: list[int] = []
    length = closing = time = 0

    def close() -> None:
        terms = " " + " \n ".join(lines) + " "
        mark_bytes = array("q", sorted(set(marks))).tobytes()
        found.append((number, len(found), time, bool(closing), _packed(packed), mark_bytes, terms))

    seen: set[str] = set()
    brief = len(turn) <= BRIEF_TURN
    for position, record in turn:
        if record.kind not in _SEARCHED:
            continue
        for start, end, flags, terms, unit_marks in _units(record, verdict.get(id(record), 0), brief):
            if (flags & units.ROLE == units.OTHER or flags & units.EMPTY) and not flags & units.FAULT:
                if not terms or terms in seen:
                    marks += unit_marks
                    continue
                seen.add(terms)
            if length + len(terms) > PASSAGE_CHARACTERS and lines and len(found) < ids.LAST_PART - 1:
                close()
                packed, lines, marks, length, closing = [], [], [], 0, 0
            packed += (position, start, end, flags)
            lines.append(terms)
            marks += unit_marks
            length += len(terms)
            closing |= flags & (units.CLOSING | units.FIX)
            time = record.time
    if lines:
        close()
    return found


def _units(record: Record, verdict: int, brief: bool) -> Iterable[Unit]:
    if record.kind == kinds.RUN:
        return _command(record, verdict)
    if record.kind != kinds.EDIT:
        return _speech(record, verdict)
    if record.outcome:
        return ()
    written = "/".join(record.target.rsplit("/", 2)[-2:]) + " " + record.text
    marks = []
    if brief:
        kept = set(terms_of(written))
        marks = _reversal_marks(term for term in terms_of(record.detail) if term not in kept)
    return [(0, 0, units.OTHER, _aside(written), [units.file_mark(record.target), *marks])]


def _aside(text: str) -> str:
    """The first few distinct terms of a text's first few words."""
    return " ".join(list(dict.fromkeys(joined(tokens(text)[:ASIDE_TERMS]).split()))[:ASIDE_TERMS])


def _speech(record: Record, verdict: int) -> Iterator[Unit]:
    text, role = record.text, _ROLES.get(record.kind, units.OTHER)
    if role == units.NOTE:  # its author made it one bundle
        whole = tokens(f"{record.target} {text}")
        replaced = units.DISPROVED if record.data and record.data.get("replaced") else 0
        yield 0, len(text), role | replaced | wording.flags_for(text, whole), joined(whole), []
        return
    faults = pasted_errors(text) if role == units.USER else []
    faults = faults[: ERROR_LINES // 2] + faults[ERROR_LINES // 2 :][-ERROR_LINES // 2 :]
    printed = list(filter(is_labelled, faults))
    for start, end, shape in bundles.bundles(text, typed=role != units.AGENT):
        span = text[start:end]
        pieces = dict.fromkeys(tokens(span))
        flags, marks = role | verdict, []
        is_fault = bool(printed) and any(_is_mostly(span, line) for line in printed)
        buried = role == units.USER and len(text) > TYPED and PASTE_ENDS < start < len(text) - PASTE_ENDS
        if (
            is_fault
            or buried
            or shape == bundles.PASTE
            or (shape == bundles.FENCE and end - start > bundles.LONG_BUNDLE)
        ):
            flags = units.OTHER
        elif shape == bundles.EMPTY:
            flags |= units.EMPTY
        else:
            flags |= wording.flags_for(span, pieces) | (units.CODE if "`" in span else 0)
            flags |= units.LISTED if shape == bundles.ITEM else 0
            if flags & units.REVERSAL and role != units.OTHER and not flags & units.DISPROVED:
                marks = _reversal_marks(terms_of(sentences.undone(span)))
        terms = joined(pieces)
        thin = terms.count(" ") < 2 and end - start < 40 and not flags & units.CODE  # "Works now."
        guessed = flags & units.GUESS and role == units.AGENT and not flags & (units.CLOSING | units.FIX)
        leads_in = span.endswith(":") and ". " not in span
        yield start, end, flags | (units.EMPTY if thin or guessed or leads_in else 0), terms, marks
    for line in faults:
        start = text.find(line)
        yield start, start + len(line), units.OTHER | units.FAULT, joined(tokens(line[:200])), _error_marks(line)


def _is_mostly(span: str, fault: str) -> bool:
    """Whether a span is mostly a pasted error, which whoever meets it again has no need to be told."""
    return 2 * len(fault) > len(span) and (span in fault or fault in span)


def _command(record: Record, verdict: int) -> Iterator[Unit]:
    working = working_steps(record.text)
    flags = units.COMMAND
    if failed(record) or record.outcome is None:
        flags |= units.DISPROVED
    elif is_routine(working) or "\n" in record.text.replace("\\\n", "") or len(record.text) >= QUOTED_COMMAND:
        flags |= units.EMPTY
    else:
        flags |= verdict & units.FIX
    indexed = f"{record.target[:INDEXED_PURPOSE]} {record.text[:INDEXED_COMMAND]}"
    yield 0, len(record.text), flags, " ".join(dict.fromkeys(terms_of(indexed))) if working else _aside(indexed), []
    if record.detail:
        for start, end, line_terms, marks in _errors(record.detail):
            yield start, end, units.ERROR | verdict & units.FIX, line_terms, marks


@remembered(300)  # a command that fails tends to fail the same way again
def _errors(excerpt: str) -> list[tuple[int, int, str, list[int]]]:
    lines = error_lines(excerpt) or excerpt.split("\n")[-2:]
    found = []
    for line in lines[:ERROR_LINES] + lines[ERROR_LINES:][-1:]:
        start = excerpt.find(line)
        found.append((start, start + len(line), joined(tokens(line)), _error_marks(line)))
    return found


@remembered(300)
def _error_marks(line: str) -> list[int]:
    words = signatures.signature(line)
    return [units.error_mark(pair) for pair in signatures.pairs(words)] if signatures.telling(words) else []


def _reversal_marks(gone: Iterable[str]) -> list[int]:
    """Marks for those among some terms that could name a choice."""
    names = [term for term in gone if not is_ordinary(term)]
    return [units.reversal_mark(name) for name in names[:GONE_NAMES]]


def _packed(numbers: list[int]) -> bytes:
    """See `units.unpacked`."""
    try:
        return array("H", numbers).tobytes()
    except OverflowError:
        return array("I", numbers).tobytes() + b"\0"
