"""Merge another machine's facts. Those that delete anything here are taken only with consent."""

from __future__ import annotations

from deja.archive import notes, regrouping
from deja.archive.arrival import Imported
from deja.archive.facts import Facts
from deja.archive.foreign_tombstones import Toll, assess
from deja.archive.note_counts import Counts, Sheet
from deja.archive.note_merge import Arriving, NoteMerge
from deja.archive.ties import Ties
from deja.ingest import purge
from deja.ingest.notes import sync
from deja.ingest.writer import Writer
from deja.notes import audit, folder
from deja.notes.owners import Owners
from deja.records import kinds
from deja.records.record import Json
from deja.store import rulings, tombstones
from deja.store.write import conversations


class FactMerge:
    """What some facts mean for this machine as it is now. It holds for as long as the ingester's lock is held."""

    def __init__(self, writer: Writer, facts: Facts) -> None:
        self.writer, self.home, self.facts = writer, writer.home, facts
        self.forgotten = set(tombstones.load(self.home))
        self.news = facts.keys - self.forgotten
        self.arriving = Arriving(_admitted(writer, facts.notes), facts.removed, facts.keys)
        with folder.locked(self.home):
            counts = Counts(self.home)
        self.standing = counts.standing()
        self.doomed = self.arriving.doomed(counts, self.news)
        self.losses = self.arriving.losses(counts, self.doomed)
        self.gains = len(dict(self.arriving.news(counts)))
        named = self.forgotten | self.news
        self.erased = {note for note in self.doomed if note in named or self.standing[note] in named}
        # A note that has been saved again since it was forgotten.
        self.spared = self.news & {key for note, key in self.standing.items() if note not in self.doomed}
        logged = counts.names_in(audit.entries(self.home) if self.news else ())
        self.log_entries = {entry.key() for entry, names in logged if (names & self.news) - self.spared}

    def toll(self) -> Toll:
        if not (self.news or self.losses or self.erased):
            return Toll()
        lost = {self.standing[note] for note in self.losses | self.erased}
        toll = assess(self.writer, self.news - self.spared | lost)
        toll.notes, toll.edits = len(lost), min(self.gains, len(self.losses - self.erased))
        return toll

    def deletions(self) -> Facts:
        """What is left out without consent."""
        lost = self.losses | self.erased
        return Facts(set(self.news), {note: count for note, count in self.arriving.removed.items() if note in lost})

    def delete(self, done: Imported) -> None:
        """Forget what was forgotten there."""
        home = self.home
        tombstones.set_reach(home, self.facts.keys, here=False)
        if keys := self.news - self.spared | {self.standing[note] for note in self.erased}:
            purge.begin(home, keys, self.log_entries)
            done.removed += purge.apply_tombstones(self.writer)
        tombstones.add(home, sorted(self.spared))
        purge.apply_tombstones(self.writer)
        self.forgotten |= self.news
        done.notes_removed += len(self.losses | self.erased)

    def merge(self, done: Imported, deleting: bool, dry_run: bool = False, restoring: bool = False) -> None:
        """All but the tombstones. With `deleting`, `delete` has been called."""
        writer, home = self.writer, self.home
        with folder.locked(home):
            merge = NoteMerge(Counts(home), self.arriving, self.forgotten, dry_run)
            merge.run(self.doomed if deleting else self.doomed - self.losses - self.erased, restoring)
        done.notes += merge.added
        if dry_run:
            return
        done.others += rulings.merge(home, self.facts.rulings)
        fresh = [(file, entry) for file, entry in merge.files if entry["turns"] and notes.is_new(writer, file.session)]
        sync(writer)
        with writer.transaction():
            for file, entry in fresh:
                if file.session == entry["path"]:
                    notes.renumber(writer, file.session, entry["turns"])
            for file, entry in merge.files:
                if (stored := conversations.find(writer.db, kinds.NOTES, file.session)) and stored.project:
                    writer.projects.isolate_for(stored.project, entry["isolated"])
            ties = Ties(home)
            done.others += len({tie.id for tie in self.facts.ties} - ties.all.keys())
            ties.learn(self.facts.ties)
            regrouping.apply(writer, ties)


def _admitted(writer: Writer, entries: list[Json]) -> list[Json]:
    """The files of notes that are no excluded project's."""
    if not (entries and writer.projects.exclude):
        return entries
    owners, kept = Owners(writer.db), []
    for entry in entries:
        sheet = Sheet.carried(entry["path"], entry["text"])
        owner = owners.of(sheet.file, sheet.document.fields)
        if not (owner and writer.projects.excludes(owner.path, owner.project(writer.db))):
            kept.append(entry)
    return kept
