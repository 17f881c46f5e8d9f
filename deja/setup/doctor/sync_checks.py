"""How syncing with each peer has gone. It calls none of them."""

from __future__ import annotations

from collections.abc import Iterator

from deja.archive import waiting
from deja.errors import DejaError
from deja.setup.doctor.findings import OK, WARN, Finding
from deja.store.home import Home
from deja.sync.peers import load, moment


def peers(home: Home) -> Iterator[Finding]:
    try:
        found, waits = load(home), bool(waiting.load(home))
    except (DejaError, OSError) as error:
        yield Finding("sync", WARN, str(error))
        return
    for peer in found:
        detail = f"{peer.shown}: {peer.last_synced()}"
        if peer.error:
            remedy = "Run `deja sync` to try now, or `deja sync --remove` with its name to stop."
            yield Finding("sync", WARN, f"{detail}; since {moment(peer.failing_since)}: {peer.error}", remedy)
        else:
            yield Finding("sync", OK, detail)
    if waits:
        yield Finding("sync", WARN, "another machine's deletions wait for a yes", "See `deja sync --status`.")
