"""Ask for a sync in the background, and pass on what it has to tell the user. Fast zone.

`deja.sync` lies above the hook and the worker, so they reach it only through these files and a process of its own.
Whoever wants a sync sets a flag and then tries that process's lock; it looks at the flag again after letting go.
"""

from __future__ import annotations

from deja.store.home import Home
from deja.system import host
from deja.system.files import read, remove, size_of, touch

PEERS = "peers"  # present while this machine has any to call
WANTED, URGENT = "wanted", "urgent"  # flags: sync soon, and do so at once
BACKGROUND = "background.lock"
NOTICE = "notice"

_BACKGROUND = "from deja.sync.background import main; main()"


def path(home: Home, name: str) -> str:
    return f"{home.data}/sync/{name}"


def is_set_up(home: Home) -> bool:
    return size_of(path(home, PEERS)) > 0


def hurry(home: Home) -> None:
    """Have the next sync that is asked for begin at once."""
    if is_set_up(home):
        touch(path(home, URGENT))


def request(home: Home) -> None:
    """Have a detached process sync with all peers, without waiting for it."""
    if not is_set_up(home):
        return
    touch(path(home, WANTED))
    if (held := host.try_lock(path(home, BACKGROUND))) is not None:
        try:
            host.start_detached(_BACKGROUND, [home.data, home.config], held)
        finally:
            host.os.close(held)


def notice(home: Home) -> str:
    """What the user has yet to be told. It is given out once."""
    try:
        if message := read(path(home, NOTICE)):
            remove(path(home, NOTICE))
    except OSError:
        return ""
    return message.decode(errors="replace").strip()
