"""The freshness check: stat the few paths that the last sweep found active, never every file. Fast zone."""

from __future__ import annotations

import time

from deja.store.home import Home
from deja.system.files import read, replace, size_of
from deja.system.host import os

SWEEP_SECONDS = 300  # a change to a long-idle file waits for the next sweep, or for its Stop event


def stamp(path: str) -> str:
    """Changes whenever a file or folder does. The ctime catches a rewrite that restores size and mtime."""
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return "-"


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def save(home: Home, stamps: dict[str, str]) -> None:
    """Record what a sweep saw, by path."""
    fields = [field for pair in stamps.items() for field in pair]
    replace(home.watch, "\0".join(fields).encode(errors="surrogateescape"))


def is_stale(home: Home) -> bool:
    """Whether the ingester should run: it was asked to, a sweep is due, or something has changed."""
    try:
        age = time.time() - os.stat(home.watch).st_mtime
    except OSError:
        return True
    return not -1 < age < SWEEP_SECONDS or size_of(home.dirty) >= 0 or has_changed(home)


def has_news(home: Home) -> bool:
    """The same, unless all that speaks for it is the age of the last sweep."""
    return size_of(home.watch) < 0 or size_of(home.dirty) >= 0 or has_changed(home)


def has_changed(home: Home) -> bool:
    fields = read(home.watch).decode(errors="surrogateescape").split("\0")
    return list(map(stamp, fields[::2])) != fields[1::2]
