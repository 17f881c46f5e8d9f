"""Where each of deja's files lives. Fast zone."""

from __future__ import annotations

from deja.errors import DejaError
from deja.store.folders import portable
from deja.system import host
from deja.system.files import listing, make_folder, move, read, size_of

PROGRAM = ".local/lib/deja"  # below HOME: the launcher, and what has to be known without the data directory
# Each holds the path of the hooks' store. The first is renamed to the second once there is a store at that path.
AWAITED, KNOWN = "store-awaited", "store-known"


class Home:
    """The data directory and the config file, as absolute paths."""

    def __init__(self, data: str, config: str) -> None:
        self.data = data = portable(data)
        self.config = portable(config)
        self.store = f"{data}/store.db"
        self.backups = f"{data}/backups"
        self.notes = f"{data}/notes"
        self.log = f"{data}/deja.log"
        self.lock = f"{data}/ingest.lock"
        self.unswept = f"{data}/unswept"  # with `dirty`: the news may be anywhere, and not only in what is watched
        self.dirty = f"{data}/dirty"  # present while a request for indexing is unanswered
        self.watch = f"{data}/watch"  # what the freshness check looks at
        self.spool = f"{data}/spool"  # events that the ingester has yet to store
        self.reading = f"{data}/ingest.reading"  # present during a read, and so after one that was fatal
        self.forgotten = f"{data}/forgotten"  # tombstones
        self.rulings = f"{data}/rulings"  # rejected turns and dropped lessons
        self.semantic = f"{data}/semantic"  # the models and vectors of the semantic extra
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
            move(program_file(AWAITED), program_file(KNOWN))

    def refuse_second_store(self) -> None:
        if not has_history(self) and self.had_store():
            raise gone_error(self)

    def _is_named_in(self, name: str) -> bool:
        return read(program_file(name)).decode(errors="surrogateescape") == self.store


def program_file(name: str) -> str:
    return f"{host.home()}/{PROGRAM}/{name}"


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
