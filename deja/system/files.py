"""Small operations on deja's own files, which are private to the user. Fast zone."""

from __future__ import annotations

from deja.system.host import flush, open_private, os, patiently


def listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def make_folder(path: str) -> None:
    """Make a folder with mode 0700, and any missing parents."""
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        pass
    except FileNotFoundError:
        make_folder(path.rpartition("/")[0])
        make_folder(path)


def touch(path: str) -> None:
    """Make an empty private file, unless there is one."""
    os.close(open_private(path))


def append(path: str, data: bytes) -> int:
    """Append in one write, which concurrent writers cannot interleave. Returns the new size."""
    fd = open_private(path, os.O_APPEND)
    try:
        os.write(fd, data)
        return os.fstat(fd).st_size
    finally:
        os.close(fd)


def replace(path: str, data: bytes) -> None:
    """Swap in new content, so that a reader sees all of the old or all of the new."""
    draft = f"{path}.new"
    with open(open_private(draft, os.O_TRUNC), "wb") as file:
        file.write(data)
    move(draft, path)


def move(path: str, target: str) -> None:
    """Rename a file, over any that is at the target."""
    patiently(lambda: os.replace(path, target))


def sync(path: str) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    flush(path)


def read(path: str) -> bytes:
    """A file's content, or nothing if it is missing."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except FileNotFoundError:
        return b""


def remove(path: str) -> None:
    try:
        patiently(lambda: os.unlink(path))
    except FileNotFoundError:
        pass


def size_of(path: str) -> int:
    """A file's size, or -1 if it is missing."""
    try:
        return os.stat(path).st_size
    except (OSError, ValueError):
        return -1
