"""The project's digest as a conversation's opening block, for those who have set `hook.digest`."""

from __future__ import annotations

from deja.digest.project import project_digest
from deja.recall import block, units
from deja.recall.scope import Scope
from deja.store.reader import Store


def opening_digest(store: Store, scope: Scope) -> tuple[str, list[int]]:
    """The block, and the keys of its quotes, which the prompt hook then leaves out."""
    digest = project_digest(store, scope, block.ROOM)
    framed = block.framed(digest.lines())
    return framed, [units.checksum(line.quote) for lines in digest.sections.values() for line in lines if framed]
