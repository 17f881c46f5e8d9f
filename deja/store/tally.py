"""How much the store held after the last pass, kept beside it. Any fall that is no forgetting is a loss."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from deja.errors import StoreDamagedError
from deja.store import backups
from deja.store.backups import Holding
from deja.store.home import Home, backups_of
from deja.store.log import log
from deja.system.files import read, replace


def path(home: Home) -> str:
    return f"{home.store}.held"


def missing(home: Home, now: Holding) -> int:
    """How many records the store has lost, and no transcript or repair has made up for."""
    return sum(_losses(home, now))


@contextmanager
def kept(home: Home, db: sqlite3.Connection) -> Iterator[None]:
    """Around a pass. It does not start on a store that has lost what backups may hold: it would displace them."""
    before = Holding.of(db)
    fresh, earlier = _losses(home, before)
    if fresh:
        problem = f"the store has lost {fresh:,} of its records; run `deja doctor --repair`"
        if backups_of(home):
            raise StoreDamagedError(f"{problem} to restore them from {home.backups}")
        log(home, "index", problem)
    yield
    after = Holding.of(db)
    lost = max(0, fresh + earlier - max(0, after.records - before.records))
    line = f"{after.tombstones} {after.records} {lost}\n".encode()
    with suppress(OSError):  # an older tally errs only on the side of silence
        if line != read(path(home)):
            replace(path(home), line)


@contextmanager
def lowered(home: Home, db: sqlite3.Connection) -> Iterator[None]:
    """Around a pass that cannot afford to count, and takes no backup. Each row that it changes may be a record less."""
    before = db.total_changes
    yield
    with suppress(OSError, ValueError):
        tombstones, records, lost = map(int, read(path(home)).split())
        if changes := db.total_changes - before:
            replace(path(home), f"{tombstones} {max(0, records - changes)} {lost}\n".encode())


def _losses(home: Home, now: Holding) -> tuple[int, int]:
    """Records lost since the last pass, and before it. Without a tally, the fullest backup stands in."""
    try:
        tombstones, records, earlier = map(int, read(path(home)).split())
    except ValueError:
        best = max((backups.holding(backup) for backup in backups_of(home)), default=Holding())
        tombstones, records, earlier = best.tombstones, best.records, 0
    return (0 if now.tombstones > tombstones else max(0, records - now.records)), earlier
