"""What a query may see."""

from __future__ import annotations

import time

from deja.recall.units import checksum
from deja.store import ids, repos
from deja.store.reader import Store


class Scope:
    """One project's history and the notes for all, less what the live conversation already has in its context."""

    def __init__(self, store: Store, cwd: str, agent: str = "", session: str = "") -> None:
        self.now = time.time()
        self.project = repos.find_project(store.db, cwd)
        flags = {row[0]: row[1:] for row in store.rows("SELECT id, excluded, isolated FROM projects")}
        excluded, isolated = flags.get(self.project, (False, False))
        path = repos.real_path(cwd)
        self.excluded = bool(excluded) or repos.covered(store.db, store.settings["projects.exclude"], path)
        self.isolated = bool(isolated) or repos.covered(store.db, store.settings["projects.isolate"], path)
        self.projects = [ids.EVERYWHERE] if self.project is None else [self.project, ids.EVERYWHERE]
        self._closed = {project for project, (excluded, isolated) in flags.items() if excluded or isolated}
        self.shown: set[int] = set()  # checksums of the evidence that the live conversation has been given
        self.live: dict[int, tuple[int, int]] = {}  # conversation: the first and last of its turns to leave out
        if session:
            self._hide_live(store, agent, session)

    def may_borrow_from(self, project: int) -> bool:
        """Whether anything may cross from a project into this one."""
        return project in self.projects or not (self.isolated or project in self._closed)

    def remember(self, blocks: list[str]) -> None:
        """Count the evidence in some blocks as shown."""
        self.shown.update(checksum(line) for block in blocks for line in block.split("\n"))

    def hides(self, conversation: int, turn: int) -> bool:
        span = self.live.get(conversation)
        return span is not None and span[0] <= turn <= span[1]

    def hides_passage(self, passage: int) -> bool:
        return passage >> 28 & ids.LAST_CONVERSATION in self.live and self.hides(*ids.locate_passage(passage)[1:])

    def _hide_live(self, store: Store, agent: str, session: str) -> None:
        """What compaction dropped from the context is history like any other."""
        sql = "SELECT id, compacted FROM conversations WHERE session = ? AND agent = ?"
        for conversation, compacted in store.rows(sql, session, agent):
            self.live[conversation] = (compacted + bool(compacted), ids.LAST_TURN)
            if not compacted:
                for origin, last in store.rows(
                    "SELECT origin, last_turn FROM forks WHERE conversation = ?", conversation
                ):
                    self.live[origin] = (0, last)
                sql = "SELECT id FROM conversations WHERE parent = ? AND parent != ''"
                self.live |= {child: (0, ids.LAST_TURN) for (child,) in store.rows(sql, session)}
