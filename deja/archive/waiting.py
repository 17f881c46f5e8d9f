"""Deletions that a sync has brought and the user has not agreed to. They hold no text.

What they name stays here, but goes to no other machine. Nor do the deletions themselves.
"""

from __future__ import annotations

import orjson

from deja.archive.facts import Facts
from deja.store import syncing
from deja.store.durable import write
from deja.store.home import Home
from deja.system.files import read, remove

CONVERSATIONS = NOTES = 5  # that one sync may delete from, and may delete, unasked

WAITING, DECLINED = "waiting", "declined"


def load(home: Home, which: str = WAITING) -> Facts:
    try:
        keys, removed = orjson.loads(read(syncing.path(home, which)) or b"[[], []]")
        return Facts(set(keys), dict(removed))
    except (ValueError, TypeError):  # a sync brings them again
        return Facts()


def save(home: Home, facts: Facts, which: str = WAITING) -> None:
    """Only the holder of the ingester's lock may."""
    if facts:
        write(syncing.path(home, which), orjson.dumps([sorted(facts.keys), sorted(facts.removed.items())]))
    else:
        remove(syncing.path(home, which))


def unheeded(home: Home) -> Facts:
    facts = load(home)
    facts.add(load(home, DECLINED))
    return facts
