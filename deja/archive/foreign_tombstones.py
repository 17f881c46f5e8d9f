"""What another machine's tombstones would delete here."""

from __future__ import annotations

from dataclasses import dataclass, field

from deja.ingest import purge
from deja.ingest.writer import Writer
from deja.store import ids
from deja.store.write import conversations, events, records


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
    unseen: bool  # the other machine had none of it, so it may have meant another conversation with the same id


@dataclass
class Toll:
    conversations: list[Stake] = field(default_factory=list)
    notes: int = 0  # in deja's own files
    edits: int = 0  # how many of those others take the place of
    events: int = 0

    def __bool__(self) -> bool:
        return bool(self.conversations or self.notes or self.events)


def assess(writer: Writer, keys: set[int]) -> Toll:
    """Delete, look and roll back, so that what is shown cannot differ from what is done."""
    db, names = writer.db, writer.projects.names()
    before, held, logged = conversations.every(db), conversations.sizes(db), events.count(db)
    named = {ids.locate_record(record)[0] for record in records.ids_by_key(db, keys)}
    with writer.transaction(commit=False):
        purge.delete(writer, keys)
        labels = {each.id: (each.title, each.branch) for each in conversations.every(db)}
        left = conversations.sizes(db)
        toll = Toll(events=logged - events.count(db))
    hidden = writer.projects.hidden_places()
    for each in sorted(before, key=lambda each: each.started):
        lost = held[each.id] - left.get(each.id, 0)
        if lost or labels.get(each.id) != (each.title, each.branch):
            project, title = names.get(each.project, ""), "" if each.place in hidden else each.title
            whole = each.id not in left
            unseen = whole and each.id not in named and not each.parent
            toll.conversations.append(Stake(each.short, each.agent, each.started, project, title, lost, whole, unseen))
    return toll
