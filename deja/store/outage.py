"""Whether indexing has stopped, and whether the user has been told. Fast zone.

Both are kept in the program's folder, since the data directory may be what is full or gone. hooks/hook.sh does the
telling where no Python runs, and shares the `told` files.
"""

from __future__ import annotations

import time

from deja.errors import DejaError
from deja.store.home import Home, program_file
from deja.system.files import read, remove, replace, touch
from deja.system.host import free_bytes, os

REMIND_SECONDS = 3 * 86400
SPARE_BYTES = 4 << 20  # with less than this free, even a small append may fail
REINSTALL = "run `sh install.sh` in a clone of deja, or reinstall the package and run `deja install`"

_CAUSE = "stopped"
# A scripted run shows its messages to nobody, so it must not use up the one that a person gets.
_TOLD = {True: "told", False: "told-script"}


def named_by(error: Exception) -> str:
    """What the user has to mend, if an error is of a kind that does not pass by itself."""
    if isinstance(error, ImportError):
        return f"{error}; {REINSTALL}"
    if isinstance(error, SyntaxError):
        return f"its package is broken; {REINSTALL}"
    return str(error) if isinstance(error, DejaError) and not str(error).startswith("the store is busy") else ""


def note(cause: str) -> None:
    """Keep why a worker failed. A full disk has no room for that, and is found by `cause` instead."""
    try:
        replace(program_file(_CAUSE), cause.encode(errors="replace"))
    except OSError:
        pass


def cause(home: Home) -> str:
    """Why the last worker failed, as far as that is known."""
    if (free := free_bytes(home.data)) is not None and free < SPARE_BYTES:
        return f"the disk that holds {home.data} is full; free some space, then run `deja index`"
    return read(program_file(_CAUSE)).decode(errors="replace")


def end() -> None:
    for name in (_CAUSE, *_TOLD.values()):
        try:
            remove(program_file(name))
        except OSError:
            pass


def message(cause: str, attended: bool) -> str:
    """What to tell the user, or nothing if they were told lately. An empty file says so, which a full disk allows."""
    told = program_file(_TOLD[attended])
    try:
        if abs(time.time() - os.stat(told).st_mtime) < REMIND_SECONDS:
            return ""
    except OSError:
        pass
    try:
        touch(told)
        os.utime(told)
    except OSError:  # to say it again is better than never to say it
        pass
    remedy = "" if "`deja " in cause else ". Mend that, then run `deja index`"
    return f"deja has stopped indexing: {cause}{remedy}."
