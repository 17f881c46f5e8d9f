"""What the user has ruled on: a turn that is wrong, a lesson that is not wanted. They hold no text. Fast zone.

They stand one a line in a file that outlives any store or backup, and that is written without the ingester's lock.
A line counts how often a ruling has been switched, so it is on while that count is odd. The highest count wins, here
and between machines, which makes any order of merges converge without a clock.
"""

from __future__ import annotations

from deja.store.home import Home
from deja.system.files import append, read, sync

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Protocol

    from deja.store.reader import Store

    class Reader(Protocol):
        """A `Scope`, which itself asks what is rejected."""

        store: Store


# The kinds. A key is a signed 64-bit number that is the same on every machine and after a rebuild.
REJECTED = "rejected"  # the key of a record, which stands for its turn
LESSON = "lesson"  # the key of a lesson that was dropped

Ruling = tuple[str, int, int]  # kind, key, count


def holding(scope: Reader, kind: str) -> set[int]:
    """The keys of the rulings of a kind that are on."""
    return {key for (its, key), count in _counts(scope.store.home).items() if its == kind and count % 2}


def switch(home: Home, kind: str, keys: Iterable[int], on: bool = True) -> set[int]:
    """Turn some rulings on or off. Returns the keys of those that were not so already."""
    counts = _counts(home)
    changed = {key for key in keys if counts.get((kind, key), 0) % 2 != on}
    _add(home, [(kind, key, counts.get((kind, key), 0) + 1) for key in sorted(changed)])
    return changed


def every(home: Home) -> list[Ruling]:
    """All that another machine needs: those that are off too, and kinds that this release does not know."""
    return sorted((kind, key, count) for (kind, key), count in _counts(home).items() if is_valid(kind, key, count))


def merge(home: Home, theirs: Iterable[Ruling]) -> int:
    """Take in another machine's, each of which `is_valid`. Returns how many were news."""
    counts, news = _counts(home), {}
    for kind, key, count in theirs:
        if count > counts.get((kind, key), 0):
            counts[kind, key] = news[kind, key] = count
    _add(home, [(kind, key, count) for (kind, key), count in news.items()])
    return len(news)


def is_valid(kind: object, key: object, count: object) -> bool:
    named = isinstance(kind, str) and kind.isascii() and kind.isidentifier() and len(kind) <= 32
    return named and type(key) is int and -(1 << 63) <= key < 1 << 63 and type(count) is int and 0 < count < 1 << 53


def _counts(home: Home) -> dict[tuple[str, int], int]:
    """A line that a crash cut short has no count, or a lower one than the line that it was to follow."""
    counts: dict[tuple[str, int], int] = {}
    for line in read(home.rulings).decode(errors="replace").split("\n"):
        try:
            kind, spelled, switches = line.split()
            ruling, count = (kind, int(spelled)), int(switches)
        except ValueError:
            continue
        if count > counts.get(ruling, 0):
            counts[ruling] = count
    return counts


def _add(home: Home, rulings: list[Ruling]) -> None:
    """Returns once they are on the disk. The first newline ends any line that was cut short."""
    if not rulings:
        return
    lines = "".join(f"\n{kind} {key} {count}" for kind, key, count in rulings) + "\n"
    append(home.rulings, lines.encode())
    sync(home.rulings)
    sync(home.data)
    if any(_counts(home).get((kind, key), 0) < count for kind, key, count in rulings[-1:]):
        raise OSError(f"cannot write all of {home.rulings}; free some disk space")
