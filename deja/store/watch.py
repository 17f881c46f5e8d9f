"""The freshness check: stat the few paths that the last sweep found active, never every file. Fast zone."""

from __future__ import annotations

import time

from deja.store.home import Home
from deja.system.files import read, replace, size_of
from deja.system.host import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

MANY_FILES = 1000  # looking at that many takes about 10 ms
SWEEP_SECONDS = 300  # a change to a long-idle file waits for the next sweep, or for its Stop event


def stamp(path: str) -> str:
    """Changes whenever a file or folder does. The ctime catches a rewrite that restores size and mtime."""
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return "-"


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def save(home: Home, stamps: dict[str, str], swept: bool = True) -> None:
    """Record what a pass saw, by path. The file is as old as the last sweep."""
    if not swept and size_of(home.watch) < 0:  # it was deleted to ask for one
        return
    fields = [field for pair in stamps.items() for field in pair]
    age = None if swept else os.stat(home.watch).st_mtime_ns
    replace(home.watch, "\0".join(fields).encode(errors="surrogateescape"))
    if age:
        os.utime(home.watch, ns=(age, age))


def saved(home: Home) -> dict[str, str]:
    fields = read(home.watch).decode(errors="surrogateescape").split("\0")
    return dict(zip(fields[::2], fields[1::2], strict=False))


def has_many_files(db: Connection) -> bool:
    """Whether there are too many transcripts to look at each for every turn and every command."""
    return bool(db.execute("SELECT 1 FROM files LIMIT 1 OFFSET ?", (MANY_FILES,)).fetchall())


def is_sweep_due(home: Home) -> bool:
    try:
        return not -1 < time.time() - os.stat(home.watch).st_mtime < SWEEP_SECONDS
    except OSError:
        return True


def is_stale(home: Home) -> bool:
    """Whether the ingester should run: it was asked to, a sweep is due, or something has changed."""
    return is_sweep_due(home) or has_news(home)


def has_news(home: Home) -> bool:
    """The same, unless all that speaks for it is the age of the last sweep."""
    if size_of(home.dirty) >= 0:
        return True
    stamps = saved(home)
    return not stamps or list(map(stamp, stamps)) != list(stamps.values())
