"""The keys of what was forgotten, one a line, in a file that outlives any store or backup. They hold no text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from deja.store.home import Home
from deja.system.files import read, remove, sync
from deja.system.host import open_private

_KEY = re.compile(r"[0-9a-f]{16}")


def spelled(key: int) -> str:
    """A key as it is written in this file and in exports."""
    return key.to_bytes(8, "big", signed=True).hex()


def parsed(text: str) -> int:
    if not _KEY.fullmatch(text):
        raise ValueError("a key is 16 hexadecimal digits")
    return int.from_bytes(bytes.fromhex(text), "big", signed=True)


def load(home: Home) -> list[int]:
    """Every key. A line that a crash cut short is passed over."""
    return _keys(read(home.forgotten))


def add(home: Home, keys: Iterable[int]) -> None:
    """Returns once the keys are on the disk."""
    lines = "".join(f"{spelled(key)}\n" for key in keys)
    if not lines:
        return
    with open(open_private(home.forgotten, os.O_APPEND), "ab") as file:
        before = os.fstat(file.fileno()).st_size
        try:
            os.write(file.fileno(), b"\n")  # ends a line that was cut short
            view = memoryview(lines.encode())
            while view:
                view = view[os.write(file.fileno(), view) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(before)  # or a command that reported failure would still take effect in part
            raise
    sync(home.data)


def begin(home: Home, keys: Iterable[int], erased: Iterable[int]) -> None:
    """Put a whole forget on the disk at once: its tombstones, and the keys of what else goes from the notes."""
    path = _pending(home)
    try:
        with open(open_private(f"{path}.new", os.O_TRUNC), "w") as file:
            file.write("\n".join(" ".join(map(spelled, sorted(part))) for part in (keys, erased)))
            file.flush()
            os.fsync(file.fileno())
        os.replace(f"{path}.new", path)
    finally:
        remove(f"{path}.new")
    sync(home.data)


def unfinished(home: Home) -> tuple[list[int], list[int]]:
    """What `begin` was given, until `end`."""
    keys, _, erased = read(_pending(home)).partition(b"\n")
    return _keys(keys), _keys(erased)


def end(home: Home) -> None:
    remove(_pending(home))
    sync(home.data)  # done again after a power cut, it would take a note that was written anew


def _pending(home: Home) -> str:
    return f"{home.forgotten}.pending"


def _keys(text: bytes) -> list[int]:
    return [parsed(word) for word in text.decode(errors="replace").split() if _KEY.fullmatch(word)]
