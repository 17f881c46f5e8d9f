"""One ingester at a time, under a kernel lock that dies with its holder. Fast zone.

Whoever finds work sets the dirty flag and then tries the lock. The holder looks at the flag again after letting go,
so no request is lost. The lock file's length counts the workers started since a pass last succeeded, which takes no
disk space and needs nothing of a worker that dies.
"""

from __future__ import annotations

import fcntl
import posix
import sys
import time

from deja.store import outage
from deja.store.home import Home, open_private, size_of

WORKER_LOCK_FD = 9
# Neither PYTHONPATH nor the current folder may supply modules. -I would also hide a `pip install --user`.
_WORKER = "import posix, sys; posix.nice(10); del sys.path[0]; from deja.ingest.worker import main; main()"
FREE_STARTS = 2  # workers that may fail in a row before the next one has to wait
FIRST_PAUSE, LONGEST_PAUSE = 5, 300  # seconds


class locked:  # named as a function, like the standard library's context managers
    """Hold the lock for a `with` block, waiting for it if need be."""

    def __init__(self, home: Home) -> None:
        self.home = home

    def __enter__(self) -> int:
        self.home.create()
        self.fd = open_private(self.home.lock)
        fcntl.flock(self.fd, fcntl.LOCK_EX)
        return self.fd

    def __exit__(self, *_: object) -> None:
        posix.close(self.fd)


def try_lock(home: Home) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another process has it."""
    home.create()
    fd = open_private(home.lock)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        posix.close(fd)
        return None
    return fd


def set_dirty(home: Home) -> None:
    home.create()
    posix.close(open_private(home.dirty))


def note_success(held: int) -> None:
    if posix.fstat(held).st_size:
        posix.ftruncate(held, 0)
    outage.end()


def is_idle(home: Home) -> bool:
    held = try_lock(home)
    if held is not None:
        posix.close(held)
    return held is not None


def stopped_by(home: Home) -> str:
    """Why workers are failing, or nothing. While they succeed, this costs one stat."""
    if size_of(home.lock) <= 0 or _was_reconfigured(home, lock := posix.stat(home.lock)):
        return ""
    if cause := outage.cause(home):
        return cause
    dying = lock.st_size >= FREE_STARTS and is_idle(home)
    return "its background process keeps failing; run `deja index` to see why, or `deja doctor`" if dying else ""


def _is_pausing(home: Home, lock: posix.stat_result) -> bool:
    """Whether the last workers failed too lately for another to do better. An edit of the config ends the pause."""
    failures = lock.st_size - FREE_STARTS
    if failures < 0 or not 0 <= time.time() - lock.st_mtime < min(FIRST_PAUSE << min(failures, 10), LONGEST_PAUSE):
        return False
    return not _was_reconfigured(home, lock)


def _was_reconfigured(home: Home, lock: posix.stat_result) -> bool:
    """Whether the config has been edited since the last worker was started."""
    try:
        return posix.stat(home.config).st_ctime >= lock.st_mtime
    except OSError:
        return False


def request_indexing(home: Home) -> None:
    """Have a detached worker catch up, without waiting for it.

    The worker inherits the lock, so however many callers race, only one process is ever started.
    """
    home.refuse_second_store()
    set_dirty(home)
    fd = try_lock(home)
    if fd is None:
        return
    try:
        status = posix.fstat(fd)
        if _is_pausing(home, status):
            return
        posix.ftruncate(fd, status.st_size + 1)
        posix.set_inheritable(fd, True)
        actions: list[tuple[int, int, int] | tuple[int, int, str, int, int]] = [
            (posix.POSIX_SPAWN_DUP2, fd, WORKER_LOCK_FD),
            # An agent waits for the hook's pipes to close, so the worker must hold none of them.
            *((posix.POSIX_SPAWN_OPEN, stream, "/dev/null", posix.O_RDWR, 0) for stream in (0, 1, 2)),
        ]
        command = [sys.executable, "-E", "-c", _WORKER, home.data, home.config]
        try:
            posix.posix_spawn(sys.executable, command, posix.environ, file_actions=actions, setsid=True)
        except NotImplementedError:  # built without POSIX_SPAWN_SETSID: the worker calls setsid itself
            posix.posix_spawn(sys.executable, command, posix.environ, file_actions=actions)
    finally:
        posix.close(fd)
