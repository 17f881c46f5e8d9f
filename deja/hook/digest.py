"""The project's digest as a conversation's opening block, for those who have set `hook.digest`."""

from __future__ import annotations

from deja.evidence import block
from deja.index import units
from deja.recall.digest.project import project_digest
from deja.store.scope import Scope


def opening_digest(scope: Scope) -> tuple[str, list[int]]:
    """The block, and the keys of its quotes, which the prompt hook then leaves out."""
    digest = project_digest(scope, block.ROOM)
    framed = block.framed(digest.lines())
    return framed, [units.checksum(line.quote) for lines in digest.sections.values() for line in lines if framed]
