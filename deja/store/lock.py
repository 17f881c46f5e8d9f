"""One ingester at a time, under a kernel lock that dies with its holder. Fast zone.

Whoever finds work sets the dirty flag and then tries the lock. The holder looks at the flag again after letting go,
so no request is lost. The lock file's length counts the workers started since a pass last succeeded, which takes no
disk space and needs nothing of a worker that dies.
"""

from __future__ import annotations

import time

from deja.store import outage
from deja.store.home import Home
from deja.system import host
from deja.system.files import size_of, touch
from deja.system.host import os

# A worker indexes, and then finishes any upgrade. The steps are joined here because `ingest` lies below `setup`.
_WORKER = "from deja.ingest.worker import main; main(); from deja.setup.upgrade import follow; follow()"
FREE_STARTS = 2  # workers that may fail in a row before the next one has to wait
FIRST_PAUSE, LONGEST_PAUSE = 5, 300  # seconds


def locked(home: Home) -> host.locked:
    """Hold the lock for a `with` block, waiting for it if need be."""
    home.create()
    return host.locked(home.lock)


def try_lock(home: Home) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another process has it."""
    home.create()
    return host.try_lock(home.lock)


def set_dirty(home: Home, sweep: bool = True) -> None:
    """Without `sweep`, the next pass may look at no more than what is watched."""
    home.create()
    if sweep:
        touch(home.unswept)
    touch(home.dirty)


def note_success(held: int) -> None:
    if os.fstat(held).st_size:
        os.ftruncate(held, 0)
    outage.end()


def is_idle(home: Home) -> bool:
    held = try_lock(home)
    if held is not None:
        os.close(held)
    return held is not None


def stopped_by(home: Home) -> str:
    """Why workers are failing, or nothing. While they succeed, this costs one stat."""
    if size_of(home.lock) <= 0 or _was_reconfigured(home, lock := os.stat(home.lock)):
        return ""
    if cause := outage.cause(home):
        return cause
    dying = lock.st_size >= FREE_STARTS and is_idle(home)
    return "its background process keeps failing; run `deja index` to see why, or `deja doctor`" if dying else ""


def _is_pausing(home: Home, lock: os.stat_result) -> bool:
    """Whether the last workers failed too lately for another to do better. An edit of the config ends the pause."""
    failures = lock.st_size - FREE_STARTS
    if failures < 0 or not 0 <= time.time() - lock.st_mtime < min(FIRST_PAUSE << min(failures, 10), LONGEST_PAUSE):
        return False
    return not _was_reconfigured(home, lock)


def _was_reconfigured(home: Home, lock: os.stat_result) -> bool:
    """Whether the config has been edited since the last worker was started."""
    try:
        return host.changed_at(os.stat(home.config)) >= lock.st_mtime
    except OSError:
        return False


def request_indexing(home: Home, sweep: bool = True) -> None:
    """Have a detached worker catch up, without waiting for it.

    The worker inherits the lock, so however many callers race, only one process is ever started.
    """
    home.refuse_second_store()
    set_dirty(home, sweep)
    fd = try_lock(home)
    if fd is None:
        return
    try:
        status = os.fstat(fd)
        if not _is_pausing(home, status):
            os.ftruncate(fd, status.st_size + 1)
            host.start_detached(_WORKER, [home.data, home.config], fd)
    finally:
        os.close(fd)
