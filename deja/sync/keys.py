"""The age keys of shared folders. They stand in one identity file, which `age -d -i` reads too."""

from __future__ import annotations

import re
from hashlib import blake2b
from typing import Any

from deja.errors import DejaError
from deja.store import syncing
from deja.store.durable import write
from deja.store.home import Home
from deja.system.files import read

_KEY = re.compile(r"AGE-SECRET-KEY-1[0-9A-Z]+", re.IGNORECASE)


class Key:
    """Its public half is kept secret too, so only a holder of the key can write what it opens."""

    def __init__(self, text: str = "") -> None:
        """A new one, or that in some text."""
        found, pyrage = _KEY.search(text), _age()
        try:
            kind = pyrage.x25519.Identity
            self._identity = kind.from_str(found[0].upper() if found else "") if text else kind.generate()
        except pyrage.IdentityError:
            raise DejaError("that is not a whole key; `deja sync --show-key` prints it on the other machine") from None
        self.secret = str(self._identity)
        self.fingerprint = blake2b(self.secret.encode(), digest_size=8, person=b"deja").hexdigest()

    def encrypt(self, data: bytes) -> bytes:
        return bytes(_age().encrypt(data, [self._identity.to_public()]))

    def decrypt(self, data: bytes, name: str) -> bytes:
        pyrage = _age()
        try:
            return bytes(pyrage.decrypt(data, [self._identity]))
        except (pyrage.DecryptError, OSError):
            raise DejaError(f"{name} was not written with this folder's key") from None


def known(home: Home) -> dict[str, Key]:
    """By fingerprint. None is ever dropped: a folder may outlive its place among the peers."""
    keys = map(Key, _KEY.findall(read(_path(home)).decode(errors="replace")))
    return {key.fingerprint: key for key in keys}


def keep(home: Home, key: Key) -> None:
    if key.fingerprint not in known(home):
        write(_path(home), read(_path(home)) + f"{key.secret}\n".encode())


def _age() -> Any:
    """Its binary does not load on every system, and only an encrypted folder needs it."""
    try:
        import pyrage
    except ImportError as error:
        raise DejaError(
            f"encryption needs the library pyrage, which does not load here ({error}); "
            "install deja again, or sync over ssh"
        ) from None
    return pyrage


def _path(home: Home) -> str:
    return syncing.path(home, "keys")
