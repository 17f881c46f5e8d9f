"""Find what a forget takes, whatever the config hides."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from deja.records import edits, kinds
from deja.store import ids
from deja.store.folders import ancestors
from deja.store.sql import ITS_RECORDS, Db, column

Span = tuple[int, int]  # of record ids
Test = Callable[[str], bool]

EVERYTHING = (0, (1 << 63) - 1)


class Matches:
    """What meets each condition that is given: a project with a test of its directories, an age, a test of text."""

    def __init__(self, db: Db, project: int | None, covers: Test, before: int | None, holds: Test | None) -> None:
        self.db = db
        self._conditions = {"project": project, "before": before, "by_text": bool(holds)}
        db.create_function("holds", -1, lambda *texts: bool(holds and holds("\0".join(filter(None, texts)))))
        db.create_function("covers", 1, cache(covers))
        db.create_function("beyond", 2, _beyond)
        db.create_function("replaced_in", 1, edits.replaced_in)

    def records(self, span: Span) -> list[tuple[int, int]]:
        """Each one's conversation and key. A note stands until it is replaced, so age is no reason to forget it."""
        select = f"""SELECT r.id >> 36, key FROM records r CROSS JOIN places p ON p.id = r.place
                     WHERE (:before IS NULL OR kind != '{kinds.NOTE}')"""
        texts = f"text, detail, CASE WHEN kind != '{kinds.NOTE}' THEN beyond(target, path) END"  # a note's is a heading
        texts += f", CASE WHEN kind = '{kinds.EDIT}' THEN replaced_in(data) END"
        return self._chosen(select, "path", "time", texts, span)

    def titles(self, span: Span) -> list[int]:
        """Conversations, by their title alone."""
        select = f"SELECT r.id FROM conversations r JOIN places p ON p.id = r.place WHERE agent != '{kinds.NOTES}'"
        first, last = (ids.locate_record(end)[0] for end in span)
        return [row[0] for row in self._chosen(select, "path", "started", "title", (first, last))]

    def events(self) -> list[int]:
        found = self._chosen("SELECT r.id FROM events r WHERE 1", "cwd", "r.id / 1000000000", "prompt, reply")
        return [row[0] for row in found]

    def project_names(self) -> list[str]:
        """Those of the projects whose name or paths hold the text."""
        sql = """SELECT DISTINCT name FROM projects WHERE holds(name) OR id IN (
                 SELECT project FROM places WHERE holds(path) UNION SELECT project FROM aliases WHERE holds(alias))"""
        return column(self.db, sql)

    def note_files(self) -> list[str]:
        """The files outside deja's own folder that hold the text in a heading."""
        heading = f"EXISTS (SELECT 1 FROM {ITS_RECORDS} AND holds(target))"
        sql = f"SELECT session FROM conversations c WHERE agent = ? AND session GLOB '/*' AND {heading} ORDER BY 1"
        return column(self.db, sql, kinds.NOTES)

    def _chosen(self, select: str, cwd: str, time: str, texts: str, span: Span = EVERYTHING) -> list[Any]:
        sql = f"""{select} AND r.id BETWEEN :low AND :high
                  AND (:project IS NULL OR project = :project AND covers({cwd}))
                  AND (:before IS NULL OR {time} < :before) AND (NOT :by_text OR holds({texts}))"""
        return self.db.execute(sql, self._conditions | {"low": span[0], "high": span[1]}).fetchall()


def _beyond(target: str, cwd: str) -> str:
    """What a call's target says that its directory does not. Every path in a project begins with the project's."""
    shared = next((folder for folder in ancestors(cwd) if f"{target}/".startswith(f"{folder}/")), "")
    return target[len(shared) :]
