"""The detached ingester. `store.lock` starts it at low priority, with the lock held and DATA CONFIG as arguments."""

from __future__ import annotations

import os
import sys
import time

from deja.preload import Bundle
from deja.store import lock, outage, syncing
from deja.store.home import Home
from deja.store.log import log
from deja.system import host

MAX_SECONDS = 1800  # what is left then waits for the next prompt
GRACE_SECONDS = 600  # then it is stuck, and must not keep the lock for ever


def work(home: Home, held: int | None) -> None:
    """After a failure the lock stays held, so that the cause is noted before anyone looks for it."""
    with Bundle():  # here, so that a missing library is reported
        from deja.ingest.run import catch_up
        from deja.store.write.connection import explained

    deadline = time.monotonic() + MAX_SECONDS
    while held is not None:
        with explained(home):
            catch_up(home, held, deadline=deadline, sweep=False)
        os.close(held)
        held = lock.try_lock(home) if os.path.exists(home.dirty) and time.monotonic() < deadline else None


def main() -> None:
    home = Home(*sys.argv[1:3])
    held = host.detach()
    host.at_deadline(None)
    host.set_deadline(MAX_SECONDS + GRACE_SECONDS)
    try:
        work(home, held)
        syncing.request(home)
    except Exception as error:
        log(home, "worker", error)
        outage.note(outage.named_by(error))
