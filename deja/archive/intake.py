"""Take in what a sync brings. Each step holds the ingester's lock for itself alone, and may be repeated."""

from __future__ import annotations

from collections.abc import Callable

from deja.archive import regrouping, waiting
from deja.archive.arrival import Imported, Merger
from deja.archive.fact_merge import FactMerge
from deja.archive.foreign_projects import Foreign
from deja.archive.foreign_tombstones import Toll
from deja.archive.parcel import Parcel
from deja.archive.stock import take_stock
from deja.archive.ties import Ties
from deja.ingest import upkeep
from deja.ingest.run import catch_up, holding, opened
from deja.records import kinds
from deja.store import meta
from deja.store.home import Home, backups_of
from deja.store.write import revisions

MANY_RECORDS = 10_000  # a backup is then due at once. Fewer wait for the daily one, since the other machine has them.


def take(home: Home, parcel: Parcel, done: Imported) -> None:
    """After `stock.take_stock`. A parcel counts as taken only once all of it is."""
    taken = parcel.digests() - parcel.facts.keys  # tombstones speak for themselves
    with holding(home), opened(home, unhurried=False) as writer:
        if parcel.facts:
            facts = FactMerge(writer, parcel.facts)
            if deleting := is_small(facts.toll()):
                facts.delete(done)
            else:
                held = waiting.load(home)
                held.add(facts.deletions())
                waiting.save(home, held)
                taken -= held.digests()
            facts.merge(done, deleting)
        foreign = {uid: Foreign(entry) for uid, entry in parcel.projects.items()}
        for _, records in parcel.conversations:
            Foreign.sample(foreign, records)
        merger = Merger(writer, foreign, done)
        with writer.transaction():
            for entry, records in parcel.conversations:
                merger.add(entry, records, syncing=True)
            if parcel.conversations:
                regrouping.apply(writer, Ties(home))
            if done.records >= MANY_RECORDS or (done.records and not backups_of(home)):
                meta.put(writer.db, meta.OWED, 1)
            revisions.take(writer.db, taken)
        upkeep.scrub(writer)


def finish(home: Home, done: Imported) -> None:
    """After the last parcel: take any backup that is owed, and after a first sync do what would slow the next."""
    if done.records >= MANY_RECORDS or done.removed or (done.records and not backups_of(home)):
        with holding(home), opened(home) as writer:
            done.no_backup = upkeep.back_up(writer)
    if done.records >= MANY_RECORDS:
        take_stock(home, reading=False)


def is_small(toll: Toll) -> bool:
    """Whether some deletions need no yes."""
    stakes = [stake for stake in toll.conversations if stake.agent != kinds.NOTES]
    few = len(stakes) <= waiting.CONVERSATIONS and toll.notes - toll.edits <= waiting.NOTES
    return few and not any(stake.unseen for stake in stakes)


def held_toll(home: Home) -> Toll:
    """What the deletions that wait would take by now."""
    if not (held := waiting.load(home)):
        return Toll()
    with holding(home), opened(home, unhurried=False) as writer:
        return FactMerge(writer, held).toll()


def settle(home: Home, agree: Callable[[Toll], bool | None], done: Imported) -> None:
    """Put the deletions that wait to the user, who may agree, decline for good, or with None leave them waiting."""
    if not (held := waiting.load(home)):
        return
    done.toll = held_toll(home)
    answer = agree(done.toll) if done.toll else True  # without the lock, since a person may take long
    if answer is None:
        return
    with holding(home) as lock:
        if answer:
            catch_up(home, lock)
            with opened(home) as writer:
                facts = FactMerge(writer, held)
                facts.delete(done)
                facts.merge(done, deleting=True)
                upkeep.scrub(writer)
        else:
            declined = waiting.load(home, waiting.DECLINED)
            declined.add(held)
            waiting.save(home, declined, waiting.DECLINED)
        now = waiting.load(home)  # more may have come meanwhile
        waiting.save(home, now.only(now.digests() - held.digests()))
    done.agreed = answer
