"""Sync with a peer, as the caller or as the host, and keep how it went."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from deja.archive import waiting
from deja.errors import DejaError
from deja.store import lock, syncing
from deja.store.home import Home
from deja.store.reader import explain
from deja.sync import folder, peers, session, ssh
from deja.sync.outcome import Bars, Outcome, no_bars
from deja.sync.peers import FOLDER, SSH, VISITOR, Peer
from deja.system import host
from deja.system.files import make_folder

DELETIONS_WAIT = "Another machine has deleted history that deja still has here; see `deja sync --status`."


def find(home: Home, typed: str) -> Peer:
    """The peer that a host or folder stands for, which may be new."""
    known = peers.load(home)
    if named := [peer for peer in known if peer.target == typed and peer.kind != VISITOR]:
        return named[0]
    if not typed.startswith("ssh://") and (typed.startswith((".", "~")) or "/" in typed or "\\" in typed):
        if ":" in typed.partition("/")[0][2:]:
            raise DejaError(f"give the host alone, as {typed.partition(':')[0]}; deja finds its own files there")
        path = os.path.abspath(os.path.expanduser(typed))
        folders = {os.path.realpath(peer.target): peer for peer in known if peer.kind == FOLDER}
        return folders.get(os.path.realpath(path), Peer(FOLDER, path))
    if typed.startswith("-") or not typed.isprintable() or len(typed.split()) != 1:
        raise DejaError(f"{typed!r} is neither a host nor a path; write a folder as ./NAME")
    if os.path.isdir(typed):
        raise DejaError(f"{typed!r} could be a folder or a host; give ./{typed} or ssh://{typed}")
    return Peer(SSH, typed)


@contextmanager
def alone(home: Home) -> Iterator[None]:
    """One caller at a time. A host takes no such lock, or two machines that call each other would both wait."""
    home.create()
    make_folder(os.path.dirname(path := syncing.path(home, "sync.lock")))
    with host.locked(path):
        yield


def sync(home: Home, peer: Peer, attended: bool = False, bars: Bars = no_bars) -> Outcome:
    """Within `alone`. Raises DejaError."""
    try:
        with _explained():
            outcome = folder.sync(home, peer, bars) if peer.kind == FOLDER else ssh.sync(home, peer, attended, bars)
    except DejaError as error:
        with suppress(OSError):
            peers.note_outcome(home, peer, str(error), succeeded=False)
        raise
    peers.note_outcome(home, peer, outcome.trouble, succeeded=True)
    return outcome


def serve(home: Home, reader: IO[bytes], writer: IO[bytes]) -> bool:
    """The host's part. Its errors go to the caller. Returns whether it succeeded."""
    line = session.Line(reader, writer, session.CALLER, Outcome())
    try:
        with _explained(), announcing(home):
            peer = Peer(VISITOR, session.answer(home, line))
    except DejaError as error:
        with suppress(DejaError):
            line.fail(error)
        return False
    peers.put(home, peer)
    peers.note_outcome(home, peer, "", succeeded=True)
    if any(vars(line.outcome.received).values()):
        lock.request_indexing(home)  # no agent may ever run here, to have it backed up and passed on
    return True


@contextmanager
def announcing(home: Home) -> Iterator[None]:
    """Around a sync that nobody here watches: have the user told of any deletions that it leaves waiting."""
    before = waiting.load(home)
    try:
        yield
    finally:
        if waiting.load(home).digests() - before.digests():
            peers.tell(home, DELETIONS_WAIT)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explain(error) from error
    except OSError as error:
        raise DejaError(str(error)) from error
