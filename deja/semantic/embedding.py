"""Give each passage its vectors, the newest first. `extra.start_embedding` runs this detached, holding the lock."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path

from deja.errors import DejaError
from deja.index import reader, vectors
from deja.semantic import extra
from deja.semantic.texts import pieces
from deja.store.home import Home
from deja.store.log import log
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.system import host

BATCH = 32  # passages that are committed together
ROUND = 2048  # passages, after which newer ones are looked for
STUCK_SECONDS = 600  # for one batch

Progress = Callable[[int, int], None]  # passages done, passages in all


def catch_up(home: Home, progress: Progress | None = None) -> None:
    """For someone who waits: on every core, as soon as the background process has made way."""
    if extra.is_usable(home):
        with host.locked(_waiting(home)), host.locked(extra.lock(home)):
            _embed(home, host.cores(), progress or (lambda *_: None))


def main() -> None:
    home = Home(*sys.argv[1:3])
    host.detach()
    host.at_deadline(None)

    def go_on(*_: int) -> None:
        host.set_deadline(STUCK_SECONDS)
        if (free := host.try_lock(_waiting(home))) is None:
            sys.exit()
        os.close(free)

    try:
        go_on()
        _embed(home, 1, go_on)
    except Exception as error:
        if extra.is_wanted(home) and not isinstance(error, DejaError):  # the ingester reports the store's troubles
            log(home, "embedding", error)


def _waiting(home: Home) -> str:
    return f"{home.semantic}/waiting.lock"


def _embed(home: Home, threads: int, progress: Progress) -> None:
    embedder, done = None, 0
    while True:
        with Store(home) as store:
            lacking = vectors.prune(home, store.db)
        if not lacking:
            return
        if embedder is None:
            from deja.semantic.networks import Embedder

            embedder = Embedder(Path(extra.models(home)), threads)
        for start in range(0, min(len(lacking), ROUND), BATCH):
            batch = lacking[start : start + BATCH]
            with Store(home) as store:
                with store.snapshot():
                    scope = Scope.by_hand(store)
                    texts = {passage: pieces(scope, passage) for passage in reader.passages(scope, batch)}
                rows = [(each.id, vectors.checksum(each.terms), embedder.packed(own)) for each, own in texts.items()]
                vectors.add(home, store.db, rows)
            progress(done + start + len(batch), done + len(lacking))
        done += min(len(lacking), ROUND)
