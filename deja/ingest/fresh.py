"""A store that is current, or as near as a second allows, for commands that people run by hand."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from deja.errors import CannotWriteError, DejaError, IndexDamagedError, NoStoreError, StoreBehindError
from deja.index.soundness import index_is_whole
from deja.preload import Bundle
from deja.store import lock, watch
from deja.store.home import Home
from deja.store.log import log
from deja.store.reader import Store

PATIENCE = 1.0
NOT_INDEXED = "new history was not indexed"
BEHIND = "still indexing in the background, so recent history may be missing; `deja index` waits for it"


def fresh_store(home: Home, events: bool = False) -> tuple[Store, str]:
    """The store, and a warning if it is behind. With `events`, what the hook has spooled counts as new too."""
    deadline = time.monotonic() + PATIENCE
    try:
        store = Store(home)
    except NoStoreError:
        pass
    except StoreBehindError:
        return _upgraded(home, deadline)
    else:
        if not index_is_whole(store.db):
            store.close()
            raise IndexDamagedError
        if store.meta.get("config_stamp") != watch.stamp(home.config):
            store.close()
            return _upgraded(home, deadline)  # an exclusion has to hold at once
        if not ((events and os.path.exists(home.spool)) or _is_behind(store)):
            return store, ""
        store.close()
    warning = _catch_up(home, deadline)
    try:
        return Store(home), warning
    except (NoStoreError, StoreBehindError):
        if warning.startswith(NOT_INDEXED):
            raise DejaError(warning) from None
        if warning != BEHIND:
            raise
        return _upgraded(home, deadline)


def _is_behind(store: Store) -> bool:
    """Among many files, only those that the hook watches are looked at, and a sweep that is due is the worker's."""
    if not watch.has_many_files(store.db):
        with Bundle():
            from deja.ingest.scan import scan

        return watch.is_stale(store.home) or bool(scan(store.db).pending)
    if watch.has_news(store.home):
        return True
    if watch.is_sweep_due(store.home):
        with suppress(OSError):  # what is stored can still be searched
            lock.request_indexing(store.home)
    return False


def _upgraded(home: Home, deadline: float) -> tuple[Store, str]:
    """Wait for the lock, since there is nothing to answer from until then."""
    from deja.ingest.run import catch_up, holding

    with holding(home) as held:
        finished = catch_up(home, held, deadline=deadline).finished
    return Store(home), "" if finished else BEHIND


def _catch_up(home: Home, deadline: float) -> str:
    with Bundle():  # not needed, and not loaded, when nothing is new
        from deja.ingest.run import catch_up, hand_over
        from deja.store.write.connection import explained

    try:
        with explained(home):
            while (held := lock.try_lock(home)) is None:
                if time.monotonic() > deadline:
                    lock.request_indexing(home)
                    return BEHIND
                time.sleep(0.02)
            try:
                finished = catch_up(home, held, deadline=deadline, sweep=False).finished
            finally:
                os.close(held)
            hand_over(home)
    except (OSError, CannotWriteError) as error:  # what is stored can still be searched
        log(home, "index", error)
        return f"{NOT_INDEXED}: {error}"
    return "" if finished else BEHIND
