"""What each conversation has been given, so that it never gets the same evidence twice. One small file each."""

from __future__ import annotations

from deja.hook.payload import Event
from deja.index.units import checksum
from deja.store.home import Home
from deja.system.files import append, make_folder, read, remove


def load(home: Home, event: Event) -> set[int]:
    return {int(key) for key in read(_path(home, event)).split() if key.isdigit()} if event.session else set()


def add(home: Home, event: Event, keys: list[int]) -> None:
    if event.session and keys:
        make_folder(home.shown)
        append(_path(home, event), "".join(f"{key}\n" for key in keys).encode())


def reset(home: Home, event: Event) -> None:
    """Compaction drops earlier blocks from the context, so they may be shown again."""
    remove(_path(home, event))


def _path(home: Home, event: Event) -> str:
    return f"{home.shown}/{checksum(f'{event.agent}:{event.session}'):x}"
