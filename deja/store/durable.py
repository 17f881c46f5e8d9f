"""Small files beside the store that say what nothing else does."""

from __future__ import annotations

import os

from deja.system.files import make_folder, move, remove, sync
from deja.system.host import open_private


def write(path: str, data: bytes) -> None:
    """Replace a private file at once. Returns when that is on the disk. The caller holds whichever lock guards it."""
    make_folder(os.path.dirname(path))
    try:
        with open(open_private(f"{path}.new", os.O_TRUNC), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        move(f"{path}.new", path)
    finally:
        remove(f"{path}.new")
    sync(os.path.dirname(path))
