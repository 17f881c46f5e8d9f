"""The keys of what was forgotten, which hold no text.

They stand one a line in a file that outlives any store or backup, and in a table for looking them up.
"""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable

from deja.store.durable import write
from deja.store.home import Home
from deja.store.keys import conversation_key
from deja.store.sql import Db, column, value, with_keys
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


def bar(keys: Container[int], agent: str, *sessions: str) -> bool:
    """Whether some keys stand for the whole of a conversation, given its session and that of its parent."""
    return any(conversation_key(agent, session) in keys for session in sessions)


def stored(db: Db) -> list[int]:
    return column(db, "SELECT key FROM tombstones")


def among(db: Db, keys: Iterable[int]) -> set[int]:
    """Those of some keys that are in the table."""
    found = with_keys(db, "SELECT key FROM tombstones", keys) if value(db, "SELECT 1 FROM tombstones") else ()
    return {key for (key,) in found}


def store(db: Db, keys: Iterable[int]) -> None:
    db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?)", [(key,) for key in sorted(keys)])


def gather(home: Home, db: Db) -> set[int]:
    """Every key, once the file has been given those that only the table had."""
    filed = set(load(home))
    add(home, only_stored := [key for key in stored(db) if key not in filed])
    return filed.union(only_stored)


def load(home: Home) -> list[int]:
    """Every key in the file. A line that a crash cut short is passed over."""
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


def local(home: Home) -> set[int]:
    """The keys that were forgotten on this machine alone, and are passed on to no other."""
    return set(_keys(read(_local(home))))


def set_reach(home: Home, keys: set[int], here: bool) -> None:
    """Say whether some keys are `local`, before they are added. One that has been shared stays so."""
    before = local(home)
    after = before | keys.difference(load(home)) if here else before - keys
    if after != before:
        write(_local(home), "\n".join(map(spelled, sorted(after))).encode())


def begin(home: Home, keys: Iterable[int], erased: Iterable[int]) -> None:
    """Put a whole forget on the disk at once: its tombstones, and the keys of what else goes from the notes."""
    write(_pending(home), "\n".join(" ".join(map(spelled, sorted(part))) for part in (keys, erased)).encode())


def unfinished(home: Home) -> tuple[list[int], list[int]]:
    """What `begin` was given, until `end`."""
    keys, _, erased = read(_pending(home)).partition(b"\n")
    return _keys(keys), _keys(erased)


def end(home: Home) -> None:
    remove(_pending(home))
    sync(home.data)  # done again after a power cut, it would take a note that was written anew


def _pending(home: Home) -> str:
    return f"{home.forgotten}.pending"


def _local(home: Home) -> str:
    return f"{home.forgotten}.here"


def _keys(text: bytes) -> list[int]:
    return [parsed(word) for word in text.decode(errors="replace").split() if _KEY.fullmatch(word)]
