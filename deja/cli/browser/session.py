"""What the browser shows, and the searches that fill it. They run in a thread, so that typing never waits."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from deja.cli.filters import chosen
from deja.errors import DejaError
from deja.recall.browse import results
from deja.recall.browse.results import Found, Preview, Row
from deja.store.home import Home
from deja.store.reader import Store, explain
from deja.store.scope import Scope

T = TypeVar("T")

BATCH = 20  # rows; more are fetched as the selection nears the last


@dataclass(frozen=True)
class Wanted:
    """The query, and the filters as their options take them."""

    query: str = ""
    project: str | None = None
    agent: str | None = None
    since: str | None = None
    limit: int = BATCH


@dataclass
class Menu:
    title: str
    options: list[tuple[str, Callable[[], object]]]
    typed: str = ""
    selected: int = 0

    def fitting(self) -> list[tuple[str, Callable[[], object]]]:
        return [option for option in self.options if self.typed.casefold() in option[0].casefold()]


@dataclass
class Page:
    """A conversation that is being read."""

    lines: list[str] = field(default_factory=list)
    top: int = 0


class Session:
    def __init__(self, home: Home, wanted: Wanted, redraw: Callable[[], None]) -> None:
        self.home, self.wanted, self._redraw = home, wanted, redraw
        self.project_name = wanted.project
        self.found, self.selected = Found(), 0
        self.menu: Menu | None = None
        self.page: Page | None = None
        self.status = ""  # until the next key
        self.least = BATCH  # rows to fetch, which a tall screen raises
        self._preview: tuple[Row | None, Preview] = (None, Preview())
        self._reader = ThreadPoolExecutor(1)  # the one thread that uses the store
        self._store: Store | None = None
        self._pending: Future[Found] | None = None

    def read(self, what: Callable[[Scope], T], filtered: bool = False) -> T:
        return self._reader.submit(self._with_scope, what, self.wanted if filtered else Wanted()).result()

    def release(self) -> None:
        """Close the store, until it is next needed."""
        self.wanted, self._pending = replace(self.wanted), None
        if self._store:
            self._reader.submit(self._store.close).result()
        self._store = None

    def ask(self, wanted: Wanted, keep_place: bool = False) -> None:
        self.wanted = wanted = replace(wanted, limit=max(wanted.limit * keep_place, self.least))
        self.selected *= keep_place
        self._pending = self._reader.submit(self._search, wanted)

    @property
    def searching(self) -> bool:
        return self._pending is not None

    def collect(self, wait: float | None = None) -> None:
        """Take the last search's results, if they come within some seconds; or else redraw when they do."""
        if self._pending and futures.wait([self._pending], wait).not_done:
            self._pending.add_done_callback(lambda _: self._redraw())
        elif self._pending:
            self.found, self._pending = self._pending.result(), None
            self.selected = max(0, min(self.selected, len(self.found.rows) - 1))

    def move(self, step: int) -> None:
        self.collect()
        rows = self.found.rows
        self.selected = max(0, min(self.selected + step, len(rows) - 1))
        if len(rows) == self.wanted.limit and self.selected >= len(rows) // 2:
            self.preview()
            self.ask(replace(self.wanted, limit=2 * len(rows)), keep_place=True)

    @property
    def row(self) -> Row | None:
        return next(iter(self.found.rows[self.selected :]), None)

    def preview(self) -> Preview:
        """That of the selected row; during a search, the last one."""
        if (row := self.row) is not self._preview[0] and not self.searching:
            try:
                self._preview = (row, self.read(partial(results.preview, row=row), True) if row else Preview())
            except DejaError as error:
                self._preview = (row, Preview([str(error)]))
        return self._preview[1]

    def _with_scope(self, what: Callable[[Scope], T], wanted: Wanted) -> T:
        try:
            self._store = self._store or Store(self.home)
            return what(chosen(self._store, wanted.project, wanted.agent, wanted.since))
        except sqlite3.Error as error:
            raise explain(error) from error

    def _search(self, wanted: Wanted) -> Found:
        def search(scope: Scope) -> Found:
            scope.store.db.set_progress_handler(lambda: wanted is not self.wanted, 20_000)  # give up for a newer one
            try:
                return results.found(scope, wanted.query, wanted.limit)
            finally:
                scope.store.db.set_progress_handler(None, 0)

        try:
            return self._with_scope(search, wanted) if wanted is self.wanted else Found()
        except DejaError as error:
            return Found(remark=str(error))
