"""Read and replace files that belong to the user, keeping all about them but the text."""

from __future__ import annotations

import difflib
import errno
import os
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from deja.system import host
from deja.system.files import move

BOM = "\ufeff"


def read(path: Path) -> str | None:
    """A file's text, or None if it is missing. Bytes that are not UTF-8 survive a round trip through `write`."""
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


def write(path: Path, text: str, mode: int = 0o600) -> None:
    """Replace a file in one step, through any symlink. `mode` is for a new file; an old one keeps its own."""
    target = Path(os.path.realpath(path))
    data = text.encode(errors="surrogateescape")
    old = target.stat() if target.exists() else None
    if old and old.st_nlink > 1:  # a rename would part it from its other names
        _overwrite(target, data)
        return
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if old:
                host.copy_owner(descriptor, old)
            os.chmod(draft, stat.S_IMODE(old.st_mode) if old else mode)
            os.fsync(descriptor)
        move(draft, str(target))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        _overwrite(target, data)  # a single file mounted into a container
    finally:
        Path(draft).unlink(missing_ok=True)


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()


@dataclass(frozen=True)
class Change:
    """A file's text before and after; None means no file."""

    path: Path
    before: str | None
    after: str | None

    def apply(self) -> bool:
        """False if another program has changed the file since it was read."""
        if read(self.path) != self.before:
            return False
        if self.after is None:
            os.unlink(os.path.realpath(self.path))
        else:
            write(self.path, self.after)
        return True

    def diff(self) -> str:
        """Without context lines, since settings hold keys and tokens."""
        names = [os.devnull if text is None else str(self.path) for text in (self.before, self.after)]
        lines = [(text or "").splitlines() for text in (self.before, self.after)]
        return "\n".join(difflib.unified_diff(lines[0], lines[1], names[0], names[1], n=0, lineterm=""))


def short(path: Path | str) -> str:
    """A path as people write it."""
    path = Path(path)
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)
