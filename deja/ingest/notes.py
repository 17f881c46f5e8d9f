"""Keep the archive's copy of the Markdown notes equal to the files."""

from __future__ import annotations

from deja.ingest.archive import Archive
from deja.store import watch
from deja.store.home import Home


def sync(archive: Archive, home: Home) -> dict[str, str]:
    """Returns the stamps of the paths that the freshness check has to watch."""
    return {home.notes: watch.stamp(home.notes)}
