"""The conversations that were held under DEJA_DISABLE. Fast zone.

Each has an empty file named TIME.START.AGENT.SESSION, which a full disk allows and hooks/hook.sh can make as well. Its
mtime is that of the turn under way, or 0. While the data directory is out of reach, the program's folder takes it.
"""

from __future__ import annotations

import time

from deja.errors import DejaError
from deja.store.home import Home, program_file
from deja.system.files import listing, make_folder, remove, touch
from deja.system.host import os

# Where the part that is kept out starts. Any other value is the outline of its first prompt.
NEW = "new"  # with the conversation
FORK = "fork"  # at TIME, after what was copied from another conversation
NOW = "now"  # at TIME
TURN = "turn"  # with the turn that was under way at TIME

LONGEST_TURN = 6 * 3600  # seconds. An interrupted turn has no event for its end.


class Mark:
    def __init__(self, folder: str, file: str) -> None:
        moment, self.start, self.name = file.split(".", 2)
        self.time = int(moment)
        self.path = f"{folder}/{file}"


def name(agent: str, session: str) -> str:
    """In ASCII, and short enough for any file system."""
    return f"{agent}.{session}".encode("unicode_escape").decode().replace("/", "%")[:200]


def folders(home: Home) -> tuple[str, str]:
    return home.disabled, program_file("disabled")


def marks(home: Home) -> dict[str, Mark]:
    """The earliest mark of each conversation, by `name`."""
    found = [
        Mark(folder, file)
        for folder in folders(home)
        for file in listing(folder)
        if file.count(".") > 2 and file.partition(".")[0].isdecimal()
    ]
    return {mark.name: mark for mark in sorted(found, key=lambda mark: -mark.time)}


def add(home: Home, conversation: str, moment: int, start: str) -> Mark:
    file = f"{moment}.{start}.{conversation}"
    try:
        home.create()
        return _create(home.disabled, file)
    except (OSError, DejaError):
        return _create(folders(home)[1], file)


def _create(folder: str, file: str) -> Mark:
    make_folder(folder)
    touch(f"{folder}/{file}")
    set_busy(mark := Mark(folder, file), False)
    return mark


def bring_home(home: Home) -> None:
    """Move marks to the data directory, which outlives an uninstall."""
    if home.had_store():
        for mark in marks(home).values():
            if not mark.path.startswith(f"{home.disabled}/"):
                move(mark, home.disabled, mark.time, mark.start)


def move(mark: Mark, folder: str, moment: int, start: str) -> Mark:
    moved = _create(folder, f"{moment}.{start}.{mark.name}")
    os.utime(moved.path, (0, os.stat(mark.path).st_mtime))
    remove(mark.path)
    return moved


def set_busy(mark: Mark, busy: bool) -> None:
    try:
        os.utime(mark.path, None if busy else (0, 0))
    except OSError:  # another process has just moved it
        pass


def any_busy(home: Home) -> bool:
    """Whether such a conversation may be in the middle of a turn."""
    since = time.time() - LONGEST_TURN
    try:
        return any(os.stat(mark.path).st_mtime > since for mark in marks(home).values())
    except FileNotFoundError:  # a worker is moving a new mark
        return True
