"""The detached process that syncs with every peer. `store.syncing` starts it with its lock held.

It is asked after each pass of the ingester. If the last sync was a moment ago it sleeps out the interval, so that the
last turn of a conversation leaves too, with an agent that never says that one has ended.
"""

from __future__ import annotations

import os
import sys
import time

from deja.errors import DejaError
from deja.store import syncing
from deja.store.home import Home
from deja.store.log import log
from deja.system import host
from deja.system.files import remove

INTERVAL = 300  # seconds
MAX_SECONDS = 3600  # for one round. Then it is stuck, and the next goes on from where it was.


def work(home: Home, held: int | None) -> None:
    wanted = syncing.path(home, syncing.WANTED)
    while held is not None:
        while syncing.is_set_up(home) and not is_due(home):
            time.sleep(1)
        for flag in (wanted, syncing.path(home, syncing.URGENT)):
            remove(flag)
        if syncing.is_set_up(home):
            host.set_deadline(MAX_SECONDS)
            sync_all(home)
            host.set_deadline(0)
        os.close(held)
        held = host.try_lock(syncing.path(home, syncing.BACKGROUND)) if os.path.exists(wanted) else None


def is_due(home: Home) -> bool:
    """The list of peers is written after each attempt. A date that is yet to come says nothing."""
    age = time.time() - os.stat(syncing.path(home, syncing.PEERS)).st_mtime
    return not -1 < age < INTERVAL or os.path.exists(syncing.path(home, syncing.URGENT))


def sync_all(home: Home) -> None:
    from deja.sync import peers, run  # not while it sleeps

    with run.alone(home), run.announcing(home):
        for peer in [peer for peer in peers.load(home) if peer.kind != peers.VISITOR]:
            try:
                run.sync(home, peer)
            except DejaError:  # kept with the peer
                pass
            except Exception as error:
                log(home, "sync", error)
                peers.note_outcome(home, peer, f"an unforeseen {type(error).__name__}; run `deja sync`", False)


def main() -> None:
    home = Home(*sys.argv[1:3])
    held = host.detach()
    host.at_deadline(None)
    try:
        work(home, held)
    except Exception as error:
        log(home, "sync", error)
