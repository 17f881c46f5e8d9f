"""Begin to sync through a folder, and check each time that it is still the one that was joined."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable

from deja.errors import DejaError
from deja.store.folders import is_within, portable
from deja.store.home import Home
from deja.sync import keys, peers, share
from deja.sync.keys import Key
from deja.sync.outcome import PROTOCOL
from deja.sync.peers import Peer
from deja.sync.share import PLAIN, Share

GIVE_KEY = "run `deja sync --show-key` on a machine that has it, and here `deja sync {} --key -`"


def join(home: Home, peer: Peer, given: Key | None, encrypt: bool, ask: Callable[[], Key | None]) -> bool:
    """Settle which key the folder has, and keep it as a peer. Returns whether that made a key."""
    folder = peer.target
    if is_within(portable(os.path.realpath(home.data)), [portable(os.path.realpath(folder))]):
        raise DejaError(f"{peer.shown} holds deja's own data, which must not be shared; give another folder")
    if not os.path.isdir(folder) and (peer.writer or os.path.lexists(folder) or not os.path.isdir(_above(folder))):
        raise DejaError(f"{peer.shown} is not a folder; is it mounted?")
    others = _others(peer)
    if not encrypt and (given or others - {PLAIN} or (peer.key and not others)):
        raise DejaError(f"{peer.shown} is encrypted; for files that are not, use another folder")
    if encrypt and PLAIN in others and (given or peer.key or not peer.writer):
        raise DejaError(f"{peer.shown} is not encrypted; pass --no-encrypt to agree to that, or use another folder")
    key, made = None, False
    if encrypt and (given or peer.key or not peer.writer):
        key = given or _usual_key(home, peer, others) or (ask() if others else None)
        if others and not (key and key.fingerprint in others):
            problem = "has another key" if key else "is encrypted, and this machine lacks its key"
            raise DejaError(f"{peer.shown} {problem}; {GIVE_KEY.format(peer.shown)}")
        if not key:
            if not peer.writer and share.is_used(folder):
                raise DejaError(f"another machine's files are still arriving in {peer.shown}; try again in a moment")
            key, made = Key(), True
        keys.keep(home, key)
    former, fingerprint = peer.writer, key.fingerprint if key else ""
    if not former or fingerprint != peer.key:
        peer.writer, peer.key = share.new_part(), fingerprint
    Share(folder, peer.writer, key).join()
    peers.put(home, peer)
    if former not in ("", peer.writer):  # nobody else could read it, and the store has all that it held
        shutil.rmtree(f"{folder}/{former}", ignore_errors=True)
    return made


def opened(home: Home, peer: Peer) -> Share:
    """Raises DejaError, having changed nothing, unless it is as it was left."""
    if not share.is_used(peer.target):
        raise DejaError(f"{peer.shown} is missing or empty; mount it, or run `deja sync {peer.shown}` to fill it again")
    _others(peer)
    if peer.key and peer.key not in keys.known(home):
        raise DejaError(f"the key of {peer.shown} is lost; {GIVE_KEY.format(peer.shown)}")
    found = Share(peer.target, peer.writer, keys.known(home).get(peer.key))
    found.join()
    return found


def strangers(peer: Peer) -> str:
    """What is wrong if two machines began the folder at the same time."""
    if _others(peer) - {peer.key or PLAIN}:
        return f"a machine writes to {peer.shown} with another key or none; {GIVE_KEY.format(peer.shown)}"
    return ""


def _usual_key(home: Home, peer: Peer, others: set[str]) -> Key | None:
    """Its own if another machine has that too or there is none, or else one of theirs that this machine knows."""
    known = keys.known(home)
    choices = [peer.key] if peer.key in others or not others else sorted(others)
    return next((known[each] for each in choices if each in known), None)


def _others(peer: Peer) -> set[str]:
    """The keys that other machines have stated."""
    stated = [each for part, each in share.markers(peer.target).items() if part != peer.writer]
    if any(protocol > PROTOCOL for protocol, _ in stated):
        raise DejaError(f"a newer deja writes to {peer.shown}; upgrade deja here. Nothing was changed")
    if any(protocol < PROTOCOL for protocol, _ in stated):
        raise DejaError(f"an older deja writes to {peer.shown}; upgrade it on that machine. Nothing was changed")
    return {key for _, key in stated}


def _above(folder: str) -> str:
    return os.path.dirname(folder.rstrip("/\\"))
