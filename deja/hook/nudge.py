"""Tell the user, and not the model, when the live conversation has grown large. Fast zone."""

from __future__ import annotations

from deja.hook.payload import Event
from deja.index.units import checksum
from deja.records import kinds
from deja.store import ids
from deja.store.home import Home, make_folder, read, replace
from deja.store.log import log
from deja.store.reader import Store
from deja.system.native import parse_json

# The replies of a conversation's own thread and its compactions, between two ids.
_STEPS = f"""
    SELECT id, kind, data FROM records
    WHERE id BETWEEN ? AND ? AND kind IN ('{kinds.USAGE}', '{kinds.COMPACTION}') AND target = '' ORDER BY id"""


def nudge(home: Home, event: Event, store: Store) -> str:
    """A message the first time that the context is over the limit, and again if it grows back after a compaction."""
    sql = "SELECT id, short, compacted FROM conversations WHERE session = ? AND agent = ?"
    found = store.rows(sql, event.session, event.agent)
    if not found:
        return ""
    conversation, short, compacted = found[0]
    first, last = ids.record_range(conversation)
    limit = store.settings["hook.nudge_tokens"]
    latest = store.rows(f"{_STEPS} DESC LIMIT 1", first, last)
    if not latest or latest[0][1] != kinds.USAGE or (tokens := _context(latest[0][2])) < limit:
        return ""
    marker = f"{home.shown}/{checksum(f'{event.agent}:{event.session}'):x}.nudged"  # the reply last told of
    try:
        if (told := read(marker)).isdigit():
            told_at = first + int(told)
            if compacted < ids.locate_record(told_at)[1] or not _has_shrunk(store, told_at, last, limit):
                return ""
        make_folder(home.shown)
        replace(marker, b"%d" % (latest[0][0] - first))
    except OSError as error:  # without the marker it would be said on every prompt
        log(home, "nudge", error)
        return ""
    return (
        f"deja: this conversation now sends {tokens:,} tokens with every reply. Compacting it or starting a new one "
        f"sends fewer; `deja budget {short}` shows what fills it."
    )


def _has_shrunk(store: Store, first: int, last: int, limit: int) -> bool:
    compacted = False
    for _, kind, data in store.rows(_STEPS, first, last):
        if kind == kinds.COMPACTION:
            compacted = True
        elif compacted and _context(data) < limit:
            return True
    return False


def _context(usage: str) -> int:
    return int(sum(parse_json(usage)[:3]))
