"""The keys of what was forgotten, one a line, in a file that outlives any store or backup. They hold no text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from deja.store.home import Home, open_private, read, sync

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
    return [parsed(line) for line in read(home.forgotten).decode(errors="replace").split() if _KEY.fullmatch(line)]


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
