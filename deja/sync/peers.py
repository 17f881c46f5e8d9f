"""The hosts and folders that this machine syncs with, the machines that call on it, and how each has fared."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields

import orjson

from deja.errors import DejaError
from deja.store import syncing
from deja.store.durable import write
from deja.store.home import Home
from deja.system import host
from deja.system.files import append, make_folder, read, remove

SSH, FOLDER, VISITOR = "ssh", "folder", "visitor"  # a visitor runs `deja sync` with this machine as its host
FAILING_DAYS = 3  # then the user is told

_VISITORS = "visitors"
_FAILING = "has been failing"


@dataclass
class Peer:
    kind: str
    target: str  # a host as ssh takes it, an absolute path, or a visitor's name
    ssh: str = ""  # the command that reaches the host, if not ssh
    program: str = ""  # deja on the host, if it is not to be looked for
    writer: str = ""  # the name of this machine's part of the folder
    key: str = ""  # the fingerprint of the folder's key; none if it is not encrypted
    machines: dict[str, int] = field(default_factory=dict)  # the others in the folder, and when each last wrote
    synced: int = 0  # when it last succeeded
    error: str = ""
    failing_since: int = 0
    told: bool = False

    @property
    def shown(self) -> str:
        home = os.path.expanduser("~")
        below = self.kind == FOLDER and self.target.startswith(home + os.sep)
        return f"~{self.target[len(home) :]}" if below else self.target

    def last_synced(self) -> str:
        return f"last synced {moment(self.synced)}" if self.synced else "never synced"

    def failing_days(self) -> int:
        return int(abs(time.time() - self.failing_since) // 86400) if self.error else 0


def moment(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def load(home: Home) -> list[Peer]:
    names = {each.name for each in fields(Peer)}
    found: list[Peer] = []
    for path in (syncing.path(home, name) for name in (syncing.PEERS, _VISITORS)):
        try:
            listed = orjson.loads(read(path) or b"[]")
            found += (Peer(**{name: value for name, value in each.items() if name in names}) for each in listed)
        except (ValueError, TypeError, AttributeError):
            raise DejaError(f"{path} is damaged; delete it, and run `deja sync` with each host or folder") from None
    return found


def put(home: Home, peer: Peer) -> None:
    with _changing(home) as peers:
        peers[:] = [peer if _same(each, peer) else each for each in peers]
        peers += [peer] * (peer not in peers)


def drop(home: Home, doomed: list[Peer]) -> None:
    with _changing(home) as peers:
        peers[:] = [each for each in peers if not any(_same(each, peer) for peer in doomed)]
        take_back(home, _FAILING)
    for peer in doomed:
        if peer.writer:  # what it remembered of the folder
            shutil.rmtree(syncing.path(home, peer.writer), ignore_errors=True)


def note_outcome(home: Home, peer: Peer, error: str, succeeded: bool) -> None:
    """A sync can succeed and leave something to complain of. A peer that was removed meanwhile stays so."""
    peer.error, peer.synced = error, int(time.time()) if succeeded else peer.synced
    peer.failing_since = (peer.failing_since or int(time.time())) if error else 0
    due = peer.failing_days() >= FAILING_DAYS and not peer.told
    peer.told = bool(error) and (peer.told or due)
    with _changing(home) as peers:
        if due and any(_same(each, peer) for each in peers):
            days = peer.failing_days()
            tell(home, f"deja's sync with {peer.shown} {_FAILING} for {days} days; see `deja sync --status`.")
        peers[:] = [peer if _same(each, peer) else each for each in peers]
        if not any(each.told for each in peers):
            take_back(home, _FAILING)


def tell(home: Home, message: str) -> None:
    """With the next prompt."""
    append(syncing.path(home, syncing.NOTICE), f"{message}\n".encode())


def take_back(home: Home, words: str) -> None:
    """What has not been told yet, and holds some words."""
    path = syncing.path(home, syncing.NOTICE)
    if words.encode() in (pending := read(path)):
        write(path, b"".join(line for line in pending.splitlines(True) if words.encode() not in line))


def _same(one: Peer, other: Peer) -> bool:
    return (one.kind, one.target) == (other.kind, other.target)


@contextmanager
def _changing(home: Home) -> Iterator[list[Peer]]:
    home.create()
    make_folder(os.path.dirname(lock := syncing.path(home, "peers.lock")))
    with host.locked(lock):
        peers = load(home)
        yield peers
        for name, visiting in ((syncing.PEERS, False), (_VISITORS, True)):
            if listed := [peer for peer in peers if (peer.kind == VISITOR) == visiting]:
                write(syncing.path(home, name), orjson.dumps(listed, option=orjson.OPT_INDENT_2))
            else:
                remove(syncing.path(home, name))
