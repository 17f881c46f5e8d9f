"""What another machine's tombstones would delete here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from deja.ingest import purge
from deja.ingest.archive import Archive
from deja.notes import archiving
from deja.store.home import Home
from deja.store.reader import HIDDEN

_CONVERSATIONS = """
    SELECT c.id, short, agent, started, coalesce(name, ''), title, branch,
           c.place IN (SELECT value FROM json_each((SELECT value FROM meta WHERE key = ?))),
           (SELECT count(*) FROM records WHERE id BETWEEN c.id << 36 AND (c.id + 1 << 36) - 1)
    FROM conversations c JOIN places p ON p.id = c.place LEFT JOIN projects ON projects.id = project ORDER BY started"""


@dataclass
class Stake:
    """What one conversation, or one file of notes, would lose."""

    id: str
    agent: str
    started: int
    project: str
    title: str
    records: int  # with none, only its title and branch
    whole: bool


@dataclass
class Toll:
    conversations: list[Stake] = field(default_factory=list)
    notes: int = 0  # in deja's own files
    events: int = 0

    def __bool__(self) -> bool:
        return bool(self.conversations or self.notes or self.events)


def assess(archive: Archive, home: Home, keys: set[int]) -> Toll:
    """Delete, look and roll back, so that what is shown cannot differ from what is done."""
    db = archive.db
    with undone(archive):
        before = db.execute(_CONVERSATIONS, (HIDDEN,)).fetchall()
        events = db.execute("SELECT count(*) FROM events").fetchone()[0]
        purge.delete(archive, keys)
        after = {row[0]: row for row in db.execute(_CONVERSATIONS, (HIDDEN,))}
        toll = Toll(events=events - db.execute("SELECT count(*) FROM events").fetchone()[0])
    for conversation, short, agent, started, project, title, branch, hidden, held in before:
        rest = after.get(conversation)
        if not rest or (rest[5], rest[6], rest[8]) != (title, branch, held):
            lost = held - (rest[8] if rest else 0)
            toll.conversations.append(Stake(short, agent, started, project, "" if hidden else title, lost, not rest))
    toll.notes = len(keys & archiving.standing(home))
    return toll


@contextmanager
def undone(archive: Archive) -> Iterator[None]:
    """A transaction that is always rolled back."""
    archive.db.execute("BEGIN IMMEDIATE")
    try:
        yield
    finally:
        archive.db.rollback()
        archive.reset()
