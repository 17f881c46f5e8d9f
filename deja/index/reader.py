"""Read the search tables. Passages and projects are named by the caller, who has them from a `Scope`. Fast zone."""

from __future__ import annotations

from deja.index import units
from deja.index.passage import Passage, Unit
from deja.records import kinds
from deja.store import history, ids
from deja.store.reader import TOTAL, Conversation, slots
from deja.store.scope import Scope

Masks = dict[int, int]  # passage: the bits of the terms in it
Probe = tuple[list[str], int, int]  # terms that all have to be there, their bits, and the most passages (-1: all)

_EVERY_PASSAGE = (0, ids.project_range(ids.LAST_PROJECT)[1])
_LARGE = 10_000  # passages, from which listing all of a project's conversations takes milliseconds
_PASSAGES = "SELECT id, time, units, terms FROM passages"
# One text crosses into Python several times faster than a row for each id.
_POSTINGS = """SELECT group_concat(id, ' ')
    FROM (SELECT rowid AS id FROM postings WHERE postings MATCH ? AND rowid BETWEEN ? AND ? {} LIMIT ?)"""
_OLDEST, _NEWEST = _POSTINGS.format(""), _POSTINGS.format("ORDER BY rowid DESC")


def totals(scope: Scope, projects: list[int]) -> dict[int, int]:
    """How many passages there are in each of some projects that has any."""
    sql = f"SELECT project, passages FROM frequencies WHERE term = ? AND project IN ({','.join(map(str, projects))})"
    return dict(scope.store.rows(sql, TOTAL))


def frequencies(scope: Scope, terms: list[str], projects: list[int]) -> dict[str, int]:
    """How many passages of some projects hold each term, if any do."""
    narrow = projects if len(projects) < 3 else []  # for more, reading every project's count is quicker
    where, wanted = f"AND project IN ({slots(narrow)})" if narrow else "", set(projects)
    found: dict[str, int] = {}
    for start in range(0, len(terms) if projects else 0, 500):
        chunk = terms[start : start + 500]
        sql = f"SELECT * FROM frequencies WHERE term IN ({slots(chunk)}) {where}"
        for term, project, count in scope.store.rows(sql, *chunk, *narrow):
            if project in wanted:
                found[term] = found.get(term, 0) + count
    return found


def terms_like(scope: Scope, initial: str, length: int, projects: list[int]) -> list[str]:
    """The terms that begin with a letter and have about some length."""
    sql = f"""SELECT DISTINCT term FROM frequencies WHERE term >= ?1 AND term < ?1 || char(1114111)
              AND length(term) BETWEEN ?2 - 2 AND ?2 + 2 AND project IN ({",".join(map(str, projects))})"""
    return [term for (term,) in scope.store.rows(sql, initial, length)]


def masks(scope: Scope, probes: list[Probe], projects: list[int], newest: bool = False) -> Masks:
    """The passages that some probes find, up to each one's limit in each project. Terms hold no quotes."""
    spans = list(map(ids.project_range, projects))
    at_once = len(spans) > 3 and all(limit < 0 for _, _, limit in probes)
    found: Masks = {}
    for terms, bits, limit in probes:
        query = '"' + '" AND "'.join(terms) + '"'
        for span in [(min(spans)[0], max(spans)[1])] if at_once else spans:
            listed = scope.store.value(_NEWEST if newest else _OLDEST, query, *span, limit) or ""
            held = dict.fromkeys(map(int, listed.split()), bits)
            for passage in held.keys() & found.keys():
                held[passage] |= found[passage]
            found.update(held)
    wanted = set(projects)
    return {passage: mask for passage, mask in found.items() if passage >> 49 in wanted} if at_once else found


def holding(scope: Scope, terms: list[str], projects: list[int], limit: int = -1) -> list[int]:
    """The passages that hold all of some terms."""
    return list(masks(scope, [(terms, 1, limit)], projects))


def passages(scope: Scope, numbers: list[int]) -> list[Passage]:
    return list(map(Passage, scope.store.rows(f"{_PASSAGES} WHERE id IN ({slots(numbers)})", *numbers)))


def of_turns(scope: Scope, project: int, conversation: int, first: int, last: int) -> list[Passage]:
    span = ids.passage_range(project, conversation, first, last)
    return list(map(Passage, scope.store.rows(f"{_PASSAGES} WHERE id BETWEEN ? AND ?", *span)))


def gist(scope: Scope, span: tuple[int, int], limit: int, near: int = 0, latest: bool = False) -> list[Passage]:
    """Of a range of passages, those that open or close a turn, and those next to one. In order, whichever are taken."""
    sql = f"""{_PASSAGES} WHERE id BETWEEN ?1 AND ?2 AND (closing OR id & 255 = 0 OR id BETWEEN ?3 - 2 AND ?3 + 2)
              ORDER BY id {"DESC" if latest else ""} LIMIT ?4"""
    return list(map(Passage, scope.store.rows(sql, *span, near, limit)[:: -1 if latest else 1]))


def text(scope: Scope, unit: Unit) -> str:
    return history.span(scope, unit.record, unit.start, unit.end, in_detail=unit.role == units.ERROR)


def time_of(scope: Scope, passage: int) -> int:
    return int(scope.store.value("SELECT time FROM passages WHERE id = ?", passage))


def times(scope: Scope, numbers: list[int]) -> dict[int, int]:
    return dict(scope.store.rows(f"SELECT id, time FROM passages WHERE id IN ({slots(numbers)})", *numbers))


def newest(scope: Scope, project: int) -> int:
    """When a project was last worked on."""
    return int(scope.store.value("SELECT newest FROM activity WHERE project = ?", project) or 0)


def marked(scope: Scope, mark: int, limit: int, project: int | None = None) -> list[int]:
    """The last passages that bear a mark, in one project or in any."""
    sql = "SELECT passage FROM marks WHERE mark = ? AND passage BETWEEN ? AND ? ORDER BY passage DESC LIMIT ?"
    span = _EVERY_PASSAGE if project is None else ids.project_range(project)
    return [passage for (passage,) in scope.store.rows(sql, mark, *span, limit)]


def marks_of(scope: Scope, passage: int) -> set[int]:
    """Other than those of files."""
    marks = memoryview(scope.store.value("SELECT marks FROM passages WHERE id = ?", passage)).cast("q")
    return {mark for mark in marks if mark > 0}


def usual_length(scope: Scope) -> float:
    """Of a passage's terms, in characters."""
    return float(scope.store.value("SELECT avg(length) FROM (SELECT length FROM passages LIMIT 300)") or 1)


def count(scope: Scope, project: int, conversation: int, most: int) -> int:
    """A conversation's passages in a project."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM passages WHERE id BETWEEN ? AND ? LIMIT ?)"
    return int(scope.store.value(sql, *ids.passage_range(project, conversation), most))


def latest_conversations(scope: Scope, project: int, limit: int) -> list[Conversation]:
    """Those that have worked in a project, wherever they began, the newest first. Subagents are left out."""
    span = ids.project_range(project)
    if totals(scope, [project]).get(project, 0) > _LARGE:  # it nearly always has enough among the latest of all
        where = f"""c.id IN (
            SELECT id FROM (
                SELECT id FROM conversations WHERE agent != '{kinds.NOTES}' AND parent = ''
                ORDER BY ended DESC LIMIT 20 * ?2
            ) latest WHERE EXISTS (
                SELECT 1 FROM passages WHERE id BETWEEN ?1 + (latest.id << 28) AND ?1 + (latest.id + 1 << 28) - 1
            ) LIMIT ?2
        ) ORDER BY ended DESC"""
        if len(found := scope.conversations(where, span[0], limit)) == limit:
            return found
    where = f"""c.id IN (
        WITH RECURSIVE firsts(id) AS (
            SELECT min(id) FROM passages WHERE id BETWEEN ?1 AND ?2
            UNION ALL
            SELECT (SELECT min(id) FROM passages WHERE id BETWEEN (firsts.id >> 28) + 1 << 28 AND ?2)
            FROM firsts WHERE id NOT NULL
        ) SELECT id >> 28 & {ids.LAST_CONVERSATION} FROM firsts
    ) AND agent != '{kinds.NOTES}' AND parent = '' ORDER BY ended DESC LIMIT ?3"""
    return scope.conversations(where, *span, limit)
