"""Names that stay the same across rebuilds and machines. They are stored and exported, so they never change."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import blake2b
from struct import unpack


def short_id(agent: str, session: str) -> str:
    """What people type. A hash, because some agents' ids begin with a time and so share their prefixes."""
    return _digest(f"{agent}:{session}", 4).hex()


def project_uid(alias: str) -> str:
    return _digest(alias, 3).hex()


def record_key(agent: str, source_id: str) -> int:
    return record_keys(agent, [source_id])[0]


def record_keys(agent: str, source_ids: Iterable[str]) -> tuple[int, ...]:
    """What identifies each record across rereads and forks: 64 bits of the digest of AGENT:ID."""
    begun, digests = blake2b(f"{agent}:".encode(errors="replace"), digest_size=8), []
    for source_id in source_ids:
        whole = begun.copy()
        whole.update(str(source_id).encode("utf-8", "replace"))
        digests.append(whole.digest())
    return unpack(f">{len(digests)}q", b"".join(digests))


def conversation_key(agent: str, session: str) -> int:
    """What stands for a whole conversation among the tombstones."""
    return record_key(agent, f"conversation:{session}")


def labels_key(agent: str, session: str) -> int:
    """What stands for a conversation's title and branch among the tombstones."""
    return record_key(agent, f"labels:{session}")


def event_key(event: int) -> int:
    return record_key("event", str(event))


def sealed_path(path: str) -> str:
    """What `files` holds in place of a transcript's path, when that would name a forgotten project."""
    return f"sealed:{_digest(path, 16).hex()}"


def repository_mark(birth: str, checkout: str) -> str:
    """An alias for "this very repository" that holds across machines, where a path or a birth alone can coincide."""
    return f"mark:{_digest(f'{birth} {checkout}', 8).hex()}"


def _digest(text: str, size: int) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=size).digest()
