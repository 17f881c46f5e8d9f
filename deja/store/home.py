"""Where each of deja's files lives. Fast zone."""

from __future__ import annotations

import posix

from deja.errors import DejaError

PROGRAM = ".local/lib/deja"  # below HOME: the launcher, and what has to be known without the data directory
# Each holds the path of the hooks' store. The first is renamed to the second once there is a store at that path.
AWAITED, KNOWN = "store-awaited", "store-known"


class Home:
    """The data directory and the config file, as absolute paths."""

    def __init__(self, data: str, config: str) -> None:
        self.data = data
        self.config = config
        self.store = f"{data}/store.db"
        self.backups = f"{data}/backups"
        self.notes = f"{data}/notes"
        self.log = f"{data}/deja.log"
        self.lock = f"{data}/ingest.lock"
        self.dirty = f"{data}/dirty"  # present while a request for indexing is unanswered
        self.watch = f"{data}/watch"  # what the freshness check looks at
        self.spool = f"{data}/spool"  # events that the ingester has yet to store
        self.reading = (
            f"{data}/ingest.reading"  # present while transcripts are read, and so after a read that was fatal
        )
        self.forgotten = f"{data}/forgotten"  # tombstones
        self.disabled = f"{data}/disabled"  # a mark for each conversation held under DEJA_DISABLE
        self.windows = f"{data}/windows"  # the context windows that agents have stated
        self.page = f"{data}/view.html"  # where `deja view` writes by default
        self.repairing = f"{data}/store.db.repairing"  # where a repair builds the new store
        self.shown = f"{data}/shown"  # a file for each conversation: the evidence it has been given

    def create(self) -> None:
        """Make the data directory, private to the user, unless that would put an empty one in place of the real one."""
        if size_of(self.store) < 0 and size_of(self.lock) < 0 and not backups_of(self):
            self.refuse_second_store()
        make_folder(self.data)

    def had_store(self) -> bool:
        return self._is_named_in(KNOWN)

    def note_store(self) -> None:
        if self._is_named_in(AWAITED):
            posix.replace(program_file(AWAITED), program_file(KNOWN))

    def refuse_second_store(self) -> None:
        if not has_history(self) and self.had_store():
            raise gone_error(self)

    def _is_named_in(self, name: str) -> bool:
        return read(program_file(name)).decode(errors="surrogateescape") == self.store


def program_file(name: str) -> str:
    return f"{posix.environ.get(b'HOME', b'').decode(errors='surrogateescape')}/{PROGRAM}/{name}"


def has_history(home: Home) -> bool:
    return size_of(home.store) > 0 or bool(backups_of(home))


def gone_error(home: Home) -> DejaError:
    return DejaError(
        f"the store is gone from {home.data}; put it back, or run `DEJA_DATA_DIR=NEW_FOLDER deja install` "
        "if it has moved, or `deja install --fresh` to begin a new one"
    )


def backups_of(home: Home) -> list[str]:
    """The store's backups, by name. `deja.store.backups` knows which is best."""
    names = sorted(listing(home.backups), reverse=True)
    return [f"{home.backups}/{name}" for name in names if name.startswith("store-") and name.endswith(".db.zst")]


def set_aside(home: Home) -> list[str]:
    """The damaged stores that repairs have kept, with their write-ahead logs."""
    return [f"{home.data}/{name}" for name in sorted(listing(home.data)) if name.startswith("store.db.damaged-")]


def listing(folder: str) -> list[str]:
    try:
        return posix.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def make_folder(path: str) -> None:
    """Make a folder with mode 0700, and any missing parents."""
    try:
        posix.mkdir(path, 0o700)
    except FileExistsError:
        pass
    except FileNotFoundError:
        make_folder(path.rpartition("/")[0])
        make_folder(path)


def open_private(path: str, flags: int = 0) -> int:
    """A descriptor for writing to a file which, if it has to be created, gets mode 0600."""
    return posix.open(path, posix.O_WRONLY | posix.O_CREAT | flags, 0o600)


def append(path: str, data: bytes) -> int:
    """Append in one write, which concurrent writers cannot interleave. Returns the new size."""
    fd = open_private(path, posix.O_APPEND)
    try:
        posix.write(fd, data)
        return posix.fstat(fd).st_size
    finally:
        posix.close(fd)


def replace(path: str, data: bytes) -> None:
    """Swap in new content, so that a reader sees all of the old or all of the new."""
    draft = f"{path}.new"
    with open(open_private(draft, posix.O_TRUNC), "wb") as file:
        file.write(data)
    posix.replace(draft, path)


def sync(path: str) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    fd = posix.open(path, posix.O_RDONLY)
    try:
        posix.fsync(fd)
    except OSError:  # some file systems cannot do this for a folder
        pass
    finally:
        posix.close(fd)


def read(path: str) -> bytes:
    """A file's content, or nothing if it is missing."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except FileNotFoundError:
        return b""


def remove(path: str) -> None:
    try:
        posix.unlink(path)
    except FileNotFoundError:
        pass


def size_of(path: str) -> int:
    """A file's size, or -1 if it is missing."""
    try:
        return posix.stat(path).st_size
    except (OSError, ValueError):
        return -1
