"""Find the news among many transcripts at a cost that does not grow, by looking only at those that are watched."""

from __future__ import annotations

import os
import sqlite3

from deja.errors import DejaError
from deja.ingest.scan import Found, Scan
from deja.sources import all_sources
from deja.store import watch
from deja.store.home import Home
from deja.store.reader import Store
from deja.store.write import files


def glance(home: Home) -> Scan | None:
    """None if it takes a sweep: one is cheap, due or asked for, or something other than a transcript has changed."""
    if os.path.exists(home.unswept) or os.path.exists(home.reading) or watch.is_sweep_due(home):
        return None
    try:
        with Store(home) as store:
            return _among_watched(store) if watch.has_many_files(store.db) else None
    except (DejaError, OSError, sqlite3.Error):  # the store is behind or damaged, or a file is gone
        return None


def _among_watched(store: Store) -> Scan | None:
    result = Scan(watched=watch.saved(store.home), swept=False)
    for path in [path for path, stamp in result.watched.items() if watch.stamp(path) != stamp]:
        file = files.get(store.db, path)
        if not (file and (source := all_sources().get(file.agent))) or source.companions(path):
            return None
        status = os.stat(path)
        stamp = result.watched[path] = watch.stamp_of(status)
        result.pending.append(Found(source.name, path, stamp, status.st_size, status.st_mtime))
    return result if result.watched else None
