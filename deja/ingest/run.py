"""One pass of the ingester, and the ways of getting to run one."""

from __future__ import annotations

import gc
import math
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from deja import config
from deja.ingest import cursors, notes, upkeep
from deja.ingest.glance import glance
from deja.ingest.learning import learn_anew
from deja.ingest.prepare import Reading, failure
from deja.ingest.readers import Job, Stream, readings, unread
from deja.ingest.scan import Found, Scan, scan
from deja.ingest.writer import Writer
from deja.store import lock, tally, watch
from deja.store.home import Home
from deja.store.log import log
from deja.store.write import conversations, files, places
from deja.store.write.connection import explained, open_for_writing, tidy
from deja.system.files import remove
from deja.system.host import open_private

# The newest history is committed soon, so that recall is useful at once. Later commits are rarer, since each rewrites
# much of the index. The longest interval is the most work that a kill can undo.
FIRST_COMMIT_SECONDS, COMMIT_SECONDS = 0.5, 4.0
LAST_SHARE = 0.15  # of the bytes left, which a commit leaves for the readers: the last one has the other cores idle
LITTLE = 256 << 10  # bytes left, which are read whatever the deadline: handing them over would take longer
OPTIMISE_BYTES = 32 << 20  # after reading this much, merging the index pays for itself

Progress = Callable[[int, int], None]  # bytes done, bytes in all

# What a value that no source foresaw can raise on its way into the store.
_FAULTS_OF_CONTENT = (
    *(ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError),
    *(sqlite3.DataError, sqlite3.IntegrityError, sqlite3.InterfaceError, sqlite3.ProgrammingError),
)


class _UnstorableError(Exception):
    """Undoes a transaction that holds part of a file. Its arguments are the file and its failed reading."""


@dataclass
class Summary:
    files: int = 0  # read in this run
    skipped: int = 0  # damaged or oversized lines in this run
    unreadable: list[str] = field(default_factory=list)
    finished: bool = True
    conversations: Counter[str] = field(default_factory=Counter)  # in the store, by agent, if a sweep was asked for
    projects: int = 0


def index(home: Home, *, rebuild: bool = False, progress: Progress | None = None) -> Summary:
    """Wait for the lock, and return when the store is current."""
    with holding(home) as held:
        return catch_up(home, held, rebuild=rebuild, progress=progress)


@contextmanager
def holding(home: Home) -> Iterator[int]:
    """The lock, waited for."""
    with explained(home), lock.locked(home) as held:
        yield held
    hand_over(home)


def hand_over(home: Home) -> None:
    """After letting go of the lock: pass on any request that came while it was held."""
    if os.path.exists(home.dirty):
        lock.request_indexing(home, sweep=False)


@contextmanager
def opened(home: Home, rebuild: bool = False, unhurried: bool = True, counted: bool = True) -> Iterator[Writer]:
    """The store, migrated and in line with the config. The caller holds the lock."""
    stamp = watch.stamp(home.config)
    settings = config.load(home)
    with explained(home), closing(open_for_writing(home)) as db, (tally.kept if counted else tally.lowered)(home, db):
        writer = Writer(home, db, settings)
        upkeep.begin(writer, stamp, rebuild)
        yield writer
        if unhurried:
            learn_anew(writer)
        tidy(db)


@contextmanager
def editing(home: Home) -> Iterator[Writer]:
    """The store under the lock and in one transaction, for a command that changes it."""
    with holding(home), opened(home) as writer, writer.transaction():
        yield writer


def catch_up(
    home: Home,
    held: int,
    *,
    rebuild: bool = False,
    progress: Progress | None = None,
    deadline: float | None = None,
    sweep: bool = True,
) -> Summary:
    """Read all that is new, or as much as fits before a `time.monotonic` deadline. `held` is the lock.

    Without `sweep`, a large history is looked through only if that is due, or was asked for, or the news needs it.
    """
    summary = Summary()
    unhurried = deadline is None or deadline > time.monotonic() + 5
    gc.freeze()  # what the imports made is never walked again, not even at exit
    gc.set_threshold(100_000)  # parsing makes millions of containers and no cycles
    remove(home.dirty)
    glanced = None if sweep else glance(home)
    counted, config_stamp = not glanced, watch.stamp(home.config)
    with opened(home, rebuild, unhurried, counted) as writer:
        db = writer.db
        while True:
            checkouts = files.checkouts(db)
            found, glanced = glanced or _sweep(home, db), None
            files.add_roots(db, found.roots)
            summary.unreadable += map(str, found.unreadable)
            if jobs := [(file, cursors.cursor(db, file)) for file in found.pending]:
                with _after_a_death(home) as wary, closing(readings(jobs, held, unhurried, wary)) as stream:
                    if not _read(writer, stream, jobs, summary, progress, deadline):
                        continue
            # Some agents keep their history in the checkout, so a new project can bring more to read.
            if not summary.finished or files.checkouts(db) == checkouts:
                break
        summary.unreadable = list(dict.fromkeys(summary.unreadable + writer.index.faults))
        found.watched |= notes.sync(writer, deadline)
        for problem in summary.unreadable:
            log(home, "index", problem)
        if summary.finished:
            watch.save(home, found.watched | {home.config: config_stamp}, found.swept)
            upkeep.finish(writer)
            if unhurried and counted:
                upkeep.back_up(writer)
        else:
            lock.set_dirty(home)
        if sweep:
            summary.conversations.update(conversations.count_by_agent(db))
            summary.projects = len({place.project for place in places.every(db)})
    lock.note_success(held)
    return summary


def _sweep(home: Home, db: sqlite3.Connection) -> Scan:
    remove(home.unswept)
    return scan(db)


def _read(
    writer: Writer, stream: Stream, jobs: list[Job], summary: Summary, progress: Progress | None, deadline: float | None
) -> bool:
    """Store each reading in the same transaction as its cursor. False if one had to be set aside: scan again."""
    left = {job[0].path: unread(job) for job in jobs}
    total, done, interval = sum(left.values()), 0, FIRST_COMMIT_SECONDS
    try:
        while left and summary.finished:
            commit_at = time.monotonic() + min(interval, COMMIT_SECONDS)
            interval *= 2
            commit_by = total - (total - done) * LAST_SHARE if total - done > 2 * OPTIMISE_BYTES else math.inf
            with writer.transaction():
                for file, reading in stream:
                    _store(writer, file, reading, summary)
                    remaining = max(0, file.size - reading.position) if reading.more else 0
                    done += left[file.path] - remaining
                    left[file.path] = remaining
                    if not reading.more:
                        del left[file.path]
                    if progress:
                        progress(done, total)
                    summary.finished = total - done < LITTLE or deadline is None or time.monotonic() < deadline
                    if time.monotonic() > commit_at or done > commit_by or not summary.finished:
                        break
    except _UnstorableError as unstorable:
        writer.reset()
        file, reading = unstorable.args
        with writer.transaction():
            _store(writer, file, reading, summary)
        return False
    if summary.finished and total > OPTIMISE_BYTES:
        writer.index.optimise()
    return True


def _store(writer: Writer, file: Found, reading: Reading, summary: Summary) -> None:
    try:
        withheld = sum(writer.add(prepared) for prepared in reading.conversations)
        cursors.note_reading(writer.db, file, reading, withheld)
    except _FAULTS_OF_CONTENT as error:
        raise _UnstorableError(file, failure(error)) from error
    summary.files += not (reading.more or reading.error)
    summary.skipped += reading.skipped
    if reading.error:
        summary.unreadable.append(f"{file.path}: {reading.error}")


@contextmanager
def _after_a_death(home: Home) -> Iterator[bool]:
    """Whether the last pass died while reading, perhaps of what it read."""
    died = os.path.exists(home.reading)
    os.close(open_private(home.reading))
    try:
        yield died
    finally:
        remove(home.reading)
