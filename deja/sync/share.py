"""The files in a shared folder. Each is written once, by one machine, into that machine's own part:

    deja-WRITER/protocol-N-KEY        KEY is the fingerprint of the key, or "plain"
    deja-WRITER/KIND-SIZE-HASH.age    a parcel of facts or of history; .zst if it is not encrypted

A parcel's name says what it holds, so one that is cut short, or stands in for one not yet fetched, is never taken for
it. A conflict copy has a name of another form, and is passed over.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

from deja.archive.parcel import Parcel
from deja.errors import DejaError
from deja.sync.keys import Key
from deja.sync.outcome import PROTOCOL
from deja.system.files import listing, move, remove, size_of, sync

FACTS, HISTORY = "facts", "history"
PLAIN = "plain"

_PART = re.compile(r"deja-[0-9a-f]{12}")
_MARKER = re.compile(r"protocol-(\d+)-([0-9a-z]+)")
_PARCEL = re.compile(rf"({FACTS}|{HISTORY})-(\d+)-([0-9a-f]{{32}})\.(age|zst)")
_STUB = re.compile(r"\.(.+)\.icloud")  # what iCloud leaves of a file that it has not fetched
_DRAFT = ".draft"


@dataclass(frozen=True)
class File:
    part: str
    name: str
    kind: str
    size: int
    hash: str


def new_part() -> str:
    return f"deja-{os.urandom(6).hex()}"


def markers(folder: str) -> dict[str, tuple[int, str]]:
    """The protocol and key of each part that has stated them."""
    found: dict[str, tuple[int, str]] = {}
    for part in filter(_PART.fullmatch, listing(folder)):
        for match in filter(None, map(_MARKER.fullmatch, _names(f"{folder}/{part}"))):
            found[part] = max(found.get(part, (0, "")), (int(match[1]), match[2]))
    return found


def is_used(folder: str) -> bool:
    return any(map(_PART.fullmatch, listing(folder)))


class Share:
    def __init__(self, folder: str, own: str, key: Key | None) -> None:
        self.folder, self.own, self.key = folder, own, key
        self.stated = (PROTOCOL, key.fingerprint if key else PLAIN)
        self.moved = 0  # bytes

    def join(self) -> None:
        """Make this machine's part, and clear up after a write that was interrupted."""
        # On a network share, the user's other machines may have other accounts.
        os.makedirs(f"{self.folder}/{self.own}", 0o777 if self.key else 0o700, exist_ok=True)
        remove(f"{self.folder}/{self.own}/{_DRAFT}")
        if (marker := "protocol-{}-{}".format(*self.stated)) not in _names(f"{self.folder}/{self.own}"):
            self._write(marker, b"Written by `deja sync`. Change nothing in this folder.\n")

    def files(self) -> list[File]:
        """Those of the parts that have this protocol and key."""
        parts = sorted(part for part, stated in markers(self.folder).items() if stated == self.stated)
        found = ((part, _PARCEL.fullmatch(name)) for part in parts for name in _names(f"{self.folder}/{part}"))
        return [File(part, match[0], match[1], int(match[2]), match[3]) for part, match in found if match]

    def path(self, file: File) -> str:
        return f"{self.folder}/{file.part}/{file.name}"

    def read(self, file: File) -> Parcel | None:
        """None until all of it is there. Raises DejaError if it is whole, and is not a parcel."""
        if size_of(path := self.path(file)) != file.size:
            return None
        try:
            with open(path, "rb") as opened:
                data = opened.read(file.size)
        except OSError:  # a placeholder that cannot be fetched now
            return None
        if _hash(data) != file.hash:
            return None
        self.moved += len(data)
        name = f"{file.part}/{file.name}"
        return Parcel.decoded(self.key.decrypt(data, name) if self.key else data, name)

    def write(self, parcel: Parcel) -> File:
        data, kind = parcel.encoded(), HISTORY if parcel.conversations else FACTS
        data = self.key.encrypt(data) if self.key else data
        name = f"{kind}-{len(data)}-{_hash(data)}.{'age' if self.key else 'zst'}"
        self._write(name, data)
        self.moved += len(data)
        return File(self.own, name, kind, len(data), _hash(data))

    def remove(self, file: File) -> None:
        """With its conflict copies."""
        for name in listing(f"{self.folder}/{file.part}"):
            if file.hash in name:
                remove(f"{self.folder}/{file.part}/{name}")

    def _write(self, name: str, data: bytes) -> None:
        draft = f"{self.folder}/{self.own}/{_DRAFT}"
        try:
            with open(draft, "wb") as file:
                file.write(data)
            sync(draft)
            move(draft, f"{self.folder}/{self.own}/{name}")
            sync(f"{self.folder}/{self.own}")
        except OSError as error:
            with suppress(OSError):
                remove(draft)
            raise DejaError(f"cannot write to {self.folder}: {error.strerror}") from error


def _names(part: str) -> set[str]:
    return {stub[1] if (stub := _STUB.fullmatch(name)) else name for name in listing(part)}


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
