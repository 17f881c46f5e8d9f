"""Keep the search tables equal to what the archive derives, writing only the difference."""

from __future__ import annotations

import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import orjson

from deja.index.derive.passages import Passage, derive, title_passage
from deja.index.derive.verdicts import REACH, Turn
from deja.index.lessons.table import outdate
from deja.index.passage import deflated, inflated
from deja.index.soundness import PASSAGES
from deja.records import kinds
from deja.records.record import Record
from deja.store import ids, meta
from deja.store.reader import TOTAL
from deja.store.sql import column, value

TURNS_AT_ONCE = 200  # bounds the memory that deriving a huge conversation takes
PENDING_PASSAGES = 4000

Row = tuple[int, int, bool, bytes, bytes, str]  # as in `passages`, but with the terms as text


class SearchIndex:
    """Collects what changed during a transaction; `flush` has to run before its commit."""

    def __init__(self, db: sqlite3.Connection, hidden: Callable[[], set[int]]) -> None:
        """`hidden` gives the places whose records are kept but not searched."""
        self.db = db
        self._hidden = hidden
        self._stale: dict[int, int] = {}  # conversation: its first turn that changed
        self._ready: dict[int, list[Row]] = {}  # new conversations whose passages were derived elsewhere
        self._confined: dict[int, set[int]] = {}
        self._added: list[Row] = []
        self._removed: list[Row] = []
        self.faults: list[str] = []  # conversations that are stored but could not be made searchable

    def touch(self, conversation: int, turn: int = 0) -> None:
        """Note that a conversation's records changed, or were deleted, from a turn on."""
        if self._ready.pop(conversation, None) is not None:
            turn = 0
        self._stale[conversation] = min(turn, self._stale.get(conversation, turn))

    def touch_turns(self, changed: Iterable[tuple[int, int]]) -> None:
        for conversation, turn in changed:
            self.touch(conversation, turn)

    def confine(self, conversation: int, projects: set[int]) -> None:
        """Say that until the next flush a conversation has passages in no others, which spares looking in each."""
        self._confined.setdefault(conversation, set()).update(projects)

    def touch_all(self) -> None:
        for conversation in column(self.db, "SELECT id FROM conversations"):
            self.touch(conversation)

    def touch_places(self, places: set[int]) -> None:
        for conversation in column(self.db, f"SELECT DISTINCT id >> 36 FROM records WHERE {_is_in(places)}"):
            self.touch(conversation)

    def offer(self, conversation: int, passages: list[Passage], projects: dict[int, int]) -> None:
        """Take the passages of a new conversation, given the project of each turn."""
        self._ready[conversation] = _rows(conversation, passages, projects)

    def move(self, project: int) -> None:
        """Note that a project has lost places to another."""
        sql = f"SELECT DISTINCT id >> 28 & {ids.LAST_CONVERSATION} FROM passages WHERE id BETWEEN ? AND ?"
        for conversation in [*column(self.db, sql, *ids.project_range(project)), *self._ready]:
            self.touch(conversation)

    def flush(self) -> None:
        for rows in self._ready.values():
            self._added += rows
        hidden = self._hidden() if self._stale else set()
        for conversation, turn in self._stale.items():
            self._rederive(conversation, max(0, turn - REACH), hidden)
        self._ready, self._stale, self._confined = {}, {}, {}
        self._apply()

    def clear(self) -> None:
        """Start the search tables afresh, whatever state they are in."""
        from deja.store.schema import SEARCH, SEARCH_TABLES

        for table in SEARCH_TABLES:
            self.db.execute(f"DROP TABLE IF EXISTS {table}")
        for statement in SEARCH.split(";"):
            self.db.execute(statement)
        meta.drop(self.db, PASSAGES)

    def optimise(self) -> None:
        """Merge the full-text segments into one, which is quicker to search and holds no deleted word."""
        self.db.execute("INSERT INTO postings (postings) VALUES ('optimize')")

    def _rederive(self, conversation: int, first: int, hidden: set[int]) -> None:
        found = self.db.execute(
            """SELECT turns, title, started, project, short
            FROM conversations c JOIN places p ON p.id = place WHERE c.id = ?""",
            (conversation,),
        ).fetchone()
        turns, title, started, project, short = found or (0, "", 0, 0, "")
        indexed = self._confined.get(conversation)
        if indexed is None:
            indexed = set(column(self.db, f"SELECT project FROM frequencies WHERE term = '{TOTAL}'"))
        sql = f"SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND {_is_in(hidden)} LIMIT 1"
        has_hidden = bool(hidden and value(self.db, sql, *ids.record_range(conversation)))
        for start in range(first, turns + 1, TURNS_AT_ONCE):
            last = ids.LAST_TURN if start + TURNS_AT_ONCE > turns else start + TURNS_AT_ONCE - 1
            loaded, projects, unsearched = self._load(
                conversation, start - 2 * REACH, last + REACH, hidden if has_hidden else set()
            )
            try:
                passages = derive(loaded, range(start, last + 1), unsearched)
            except Exception as error:  # a rule that trips on one conversation must not keep all others out
                passages = []
                self.faults.append(f"conversation {short} is not searchable: {type(error).__name__}")
            if not start and not has_hidden:
                passages += title_passage(title, started)
            stored = [
                row
                for number in indexed
                for row in self._stored(
                    ids.passage_id(number, conversation, start),
                    ids.passage_id(number, conversation, last, ids.LAST_PART),
                )
            ]
            self._write(stored, _rows(conversation, passages, {0: project} | projects))

    def _load(
        self, conversation: int, first: int, last: int, hidden: set[int]
    ) -> tuple[dict[int, Turn], dict[int, int], frozenset[int]]:
        turns: dict[int, Turn] = defaultdict(list)
        projects: dict[int, int] = {}
        unsearched = set()
        sql = """
            SELECT r.id, place, project, copied, kind, time, text, tool, target, detail, outcome, data
            FROM records r CROSS JOIN places p ON p.id = r.place WHERE r.id BETWEEN ? AND ? ORDER BY r.id"""
        for row in self.db.execute(sql, ids.record_range(conversation, first, last)):
            number, place, project, copied, kind, time, text, tool, target, detail, outcome, data = row
            _, turn, position = ids.locate_record(number)
            projects.setdefault(turn, project)
            if kind == kinds.USAGE:
                continue
            record = Record(kind, "", time, "", text, tool, target, detail, outcome, 0, data and orjson.loads(data))
            turns[turn].append((position, record))
            if copied or place in hidden or (hidden and kind == kinds.SUMMARY):
                unsearched.add(id(record))
        return turns, projects, frozenset(unsearched)

    def _stored(self, low: int, high: int) -> list[Row]:
        rows = self.db.execute("SELECT * FROM passages WHERE id BETWEEN ? AND ?", (low, high))
        return [
            (id, time, closing, units, marks, inflated(terms)) for id, time, closing, units, marks, _, terms in rows
        ]

    def _write(self, stored: list[Row], derived: list[Row]) -> None:
        self._removed += set(stored).difference(derived)
        self._added += set(derived).difference(stored)
        if len(self._added) + len(self._removed) > PENDING_PASSAGES:
            self._apply()

    def _apply(self) -> None:
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        run = self.db.executemany
        # FTS5 starts a new segment whenever an id is lower than the one before.
        removed, added = sorted(set(self._removed)), sorted(self._added)
        self._removed, self._added = [], []
        run("DELETE FROM passages WHERE id = ?", [row[:1] for row in removed])
        run("DELETE FROM marks WHERE mark = ? AND passage = ?", _marks(removed))
        run("INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)", _postings(removed, counts))
        for counter in counts.values():
            for term in counter:
                counter[term] = -counter[term]
        run("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", [(*r[:5], len(r[5]), deflated(r[5])) for r in added])
        run("INSERT OR IGNORE INTO marks VALUES (?, ?)", _marks(added))
        run("INSERT INTO postings (rowid, terms) VALUES (?, ?)", _postings(added, counts))
        if growth := len(added) - len(removed):
            upsert = "ON CONFLICT (key) DO UPDATE SET value = value + excluded.value"
            self.db.execute(f"INSERT INTO meta VALUES (?, ?) {upsert}", (PASSAGES, growth))
        for project, counter in counts.items():
            outdate(self.db, project)
            changes = [(term, change) for term in sorted(counter) if (change := counter[term])]
            upsert = "ON CONFLICT (term, project) DO UPDATE SET passages = passages + excluded.passages"
            run(f"INSERT INTO frequencies VALUES (?, {project:d}, ?) {upsert}", changes)
            fewer = [(term,) for term, change in changes if change < 0]
            run(f"DELETE FROM frequencies WHERE term = ? AND project = {project:d} AND passages <= 0", fewer)


def _is_in(places: set[int]) -> str:
    return f"place IN ({','.join(map(str, places))})"


def _rows(conversation: int, passages: list[Passage], projects: dict[int, int]) -> list[Row]:
    return [(ids.passage_id(projects[p[0]], conversation, p[0], p[1]), *p[2:]) for p in passages]


def _marks(rows: list[Row]) -> list[tuple[int, int]]:
    return sorted((mark, row[0]) for row in rows if row[4] for mark in array("q", row[4]))


def _postings(rows: list[Row], counts: dict[int, Counter[str]]) -> list[tuple[int, str]]:
    """Each passage's distinct terms, which are also counted for its project."""
    found = []
    for row in rows:
        distinct = {TOTAL, *row[5].split()}
        counts[ids.locate_passage(row[0])[0]].update(distinct)
        found.append((row[0], " ".join(distinct)))
    return found
