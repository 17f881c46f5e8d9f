"""Where the reading of each transcript goes on, and when one that failed is tried again."""

from __future__ import annotations

import time

import orjson

from deja.ingest.prepare import Reading
from deja.ingest.scan import Found
from deja.records.record import Json
from deja.sources import all_sources
from deja.store.keys import sealed_path
from deja.store.sql import Db
from deja.store.write import files

RETRY_SECONDS = 60  # doubles with each failure of a file
PREAMBLE_BYTES = 1 << 20


def cursor(db: Db, found: Found) -> Json:
    file = files.get(db, found.path)
    return orjson.loads(file.cursor) if file and file.version == all_sources()[found.agent].version else {}


def note_reading(db: Db, found: Found, reading: Reading, withheld: int) -> None:
    """Record a reading, in the transaction that stores its records. A failed one moves nothing but the next try."""
    path = sealed_path(found.path) if found.sealed else found.path
    if found.sealed and files.has_history_from(db, found.path):  # new work has been done there
        files.drop(db, path)
        path = found.path
    file = (None if reading.restarted else files.get(db, path)) or files.File(path, found.agent)
    file.agent, file.version, file.size = found.agent, all_sources()[found.agent].version, found.size
    file.stamp, file.error = "" if reading.more else found.stamp, reading.error if path == found.path else ""
    file.records += reading.records
    file.skipped += reading.skipped
    file.withheld += withheld
    file.failures = file.failures + 1 if reading.error else 0
    file.retry_at = int(time.time()) + (RETRY_SECONDS << min(file.failures - 1, 10)) if file.failures else 0
    # A title can come before the first record, when there is no conversation to keep it in, so that part is read again.
    again = path != found.path or (not file.records and found.size < PREAMBLE_BYTES)
    file.cursor = orjson.dumps({} if again else cursor(db, found) if reading.error else reading.cursor).decode()
    files.put(db, file)
