"""Which copy of the package the last install was made from. Every worker asks, so this loads little."""

from __future__ import annotations

import os
import sys
import time
import zlib

import deja
from deja.store.home import program_file
from deja.system.files import read, replace

RETRY_SECONDS = 86400  # after an agent's file could not be changed
_BUILD = "build"  # the file that names the package which the last install was made from
_UNFINISHED = b" unfinished"


def note(*, finished: bool) -> None:
    text = _build() if finished else _build() + _UNFINISHED
    if not finished or read(program_file(_BUILD)) != text:
        replace(program_file(_BUILD), text)


def is_current() -> bool:
    noted, build = read(program_file(_BUILD)), _build()
    if noted == build + _UNFINISHED:
        return abs(time.time() - os.stat(program_file(_BUILD)).st_mtime) < RETRY_SECONDS
    return noted == build


def _build() -> bytes:
    """Changes whenever the package is installed anew, which its version need not, or its set-up code is edited."""
    package = os.path.dirname(deja.__file__)
    stamps = [package, sys.version]
    for folder in (package, *(os.path.join(package, name) for name in ("setup", "hook"))):
        sources = (os.stat(entry) for entry in os.scandir(folder) if entry.name.endswith(".py"))
        stamps += sorted(f"{source.st_size}:{source.st_mtime_ns}:{source.st_ino}" for source in sources)
    return b"%08x" % zlib.crc32(ascii(stamps).encode())
