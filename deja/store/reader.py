"""Read the store. Never writes, migrates or waits for long. Fast zone."""

from __future__ import annotations

from deja.errors import DejaError, NoStoreError, StoreBehindError, StoreDamagedError
from deja.records import kinds
from deja.store import ids, versions, watch
from deja.store.folders import unsuffixed
from deja.store.home import Home, backups_of
from deja.system.files import size_of
from deja.system.native import parse_json, sqlite3

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

MAPPED_BYTES = 1 << 30
HIDDEN = "hidden_places"  # the key in `meta` of the excluded places, whose records are kept but not shown
TOTAL = ""  # the term under which `frequencies` counts all of a project's passages


class Conversation:
    """A row of `conversations`, with the directory and project in which it began."""

    SELECT = """
        SELECT c.id, short, agent, session, parent, title, branch, file, started, ended, turns, compacted,
               places.path, places.project, c.place
        FROM conversations c JOIN places ON places.id = c.place"""

    def __init__(self, row: Sequence[Any], has_hidden_work: Callable[[int], bool]) -> None:
        self.hidden = False  # it began out of scope, though later turns are in it
        self.rejected: set[int] = set()  # the turns that were marked as wrong
        self._labels, self._has_hidden_work = row[5:7], has_hidden_work
        self.id: int = row[0]
        self.short: str = row[1]
        self.agent: str = row[2]
        self.session: str = row[3]
        self.parent: str = row[4]  # a subagent's parent session
        self.file: str = row[7]  # the transcript, which may be gone
        self.started: int = row[8]
        self.ended: int = row[9]
        self.turns: int = row[10]
        self.compacted: int = row[11]  # the turn in which the context was last compacted, or 0
        self.cwd = unsuffixed(row[12])
        self.project: int = row[13]
        self.place: int = row[14]

    @property
    def title(self) -> str:
        return self._label(0)

    @property
    def branch(self) -> str:
        return self._label(1)

    def _label(self, which: int) -> str:
        """An agent labels a conversation from any part of it, so one with hidden work has no labels."""
        return "" if not self._labels[which] or self._has_hidden_work(self.id) else self._labels[which]


class Stored:
    """A row of `records`. `deja.records.kinds` says what the fields hold for each kind."""

    SELECT = """
        SELECT r.id, kind, time, tool, text, target, detail, outcome, size, data, copied,
               places.path, places.project, r.place
        FROM records r CROSS JOIN places ON places.id = r.place"""

    def __init__(self, row: Sequence[Any]) -> None:
        self.id: int = row[0]
        self.conversation, self.turn, self.position = ids.locate_record(self.id)
        self.kind: str = row[1]
        self.time: int = row[2]
        self.tool: str = row[3]
        self.text: str = row[4]
        self.target: str = row[5]
        self.detail: str = row[6]
        self.outcome: int | None = row[7]
        self.size: int = row[8]
        self.data: Any = parse_json(row[9]) if row[9] else None
        self.copied: bool = bool(row[10])  # a fork's copy, which is searched and counted in its origin only
        self.cwd = unsuffixed(row[11])
        self.project: int = row[12]
        self.place: int = row[13]

    @property
    def void(self) -> str:
        """Why it did not happen, if it was refused or undone."""
        return self.data.get(kinds.VOID, "") if isinstance(self.data, dict) else ""

    @property
    def made(self) -> bool:
        """Whether it is an edit that took effect. Some agents record no outcomes, so an unknown one counts."""
        return self.kind == kinds.EDIT and not (self.outcome or self.void)


class Project:
    SELECT = "SELECT id, uid, name, excluded, isolated FROM projects"

    def __init__(self, row: Sequence[Any]) -> None:
        self.id: int = row[0]
        self.uid: str = row[1]  # what people see and type; `id` is private to this store
        self.name: str = row[2]
        self.excluded: bool = bool(row[3])
        self.isolated: bool = bool(row[4])


class Store:
    """A read-only connection. History is read through a `Scope`; each read ends at once, and so frees the WAL."""

    def __init__(self, home: Home, patience: float = 5.0, mapped: bool = False) -> None:
        """Raises a DejaError that says why, if the store cannot be used as it is.

        `mapped` pages are not copied, which saves a prompt 0.5 ms. But they are mapped megabytes at a time, so a
        process that reads here and there comes to hold most of a large store.
        """
        if size_of(home.store) <= 0:
            refuse_fresh_start(home)
            home.refuse_second_store()
            raise NoStoreError("nothing is indexed yet; run `deja index`")
        self.home = home
        try:
            self.db, found = connect(home.store, patience)
            if found > versions.FORMAT:
                raise newer_store(found)
            if mapped and self.value("PRAGMA journal_mode") == "wal":  # only a store on a local disk has one
                self.db.execute(f"PRAGMA mmap_size = {MAPPED_BYTES}")
            self.meta: dict[str, Any] = dict(self.rows("SELECT * FROM meta")) if found == versions.FORMAT else {}
        except sqlite3.Error as error:
            if "readonly" in str(error) and size_of(f"{home.store}-journal") > 0:
                raise StoreBehindError("a write to the store was interrupted; run `deja index`") from error
            raise explain(error) from error
        if self.meta.get("derivation") != versions.DERIVATION or self.meta.get("redaction", 0) < versions.REDACTION:
            self.close()
            raise StoreBehindError("the store needs upgrading; run `deja index`")
        self.settings: dict[str, Any] = parse_json(self.meta.get("settings", "{}"))  # config.toml, compiled

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def snapshot(self) -> sqlite3.Connection:
        """For a `with` block of queries that see no half of an update, and take the file's locks only once."""
        self.db.execute("BEGIN")
        return self.db

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self.db.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def notes_are_current(self, conversation: int) -> bool:
        """Whether a file of notes is as it was when last read. Until it is read again, any of them may be wrong."""
        sql = "SELECT path, stamp FROM files WHERE path = (SELECT file FROM conversations WHERE id = ?)"
        return all(f":{watch.stamp(path)}:" in stamp for path, stamp in self.rows(sql, conversation))

    def projects(self, where: str = "1", *parameters: object) -> list[Project]:
        return [Project(row) for row in self.rows(f"{Project.SELECT} WHERE {where}", *parameters)]

    def project(self, project: int) -> Project:
        """A project, or for notes that apply everywhere a stand-in without a name."""
        return (self.projects("id = ?", project) or [Project((project, "", "", 0, 0))])[0]


def connect(path: str, patience: float = 5.0) -> tuple[sqlite3.Connection, int]:
    """A read-only connection, and the store's format."""
    uri = "file:" + path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    # Reading a WAL database takes side files, which Apple's SQLite makes only for a connection that could write.
    for mode in ("ro", "rw"):
        try:
            db, found = _connect(f"{uri}?mode={mode}", patience)
        except sqlite3.OperationalError as error:
            if "locked" in str(error) or size_of(f"{path}-wal") > 0 or size_of(f"{path}-journal") > 0:
                raise
        else:
            if mode == "rw":
                db.execute("PRAGMA query_only = ON")
            return db, found
    return _connect(f"{uri}?immutable=1", patience)  # where no side file can be made, nothing can be writing either


def _connect(uri: str, patience: float) -> tuple[sqlite3.Connection, int]:
    db = sqlite3.connect(uri, timeout=patience, isolation_level=None, uri=True)
    try:
        return db, db.execute("PRAGMA user_version").fetchall()[0][0]
    except BaseException:
        db.close()
        raise


def refuse_fresh_start(home: Home) -> None:
    """An empty store beside backups has lost its history, and must not begin again as if it had none."""
    if backups_of(home):
        raise StoreDamagedError(
            f"the store is missing or empty; run `deja doctor --repair` to restore it from {home.backups}, "
            "or delete that folder to start afresh"
        )


def slots(values: Sequence[object]) -> str:
    """The placeholders for `IN (...)`."""
    return ",".join("?" * len(values))


def newer_store(found: int) -> DejaError:
    return DejaError(f"the store has format {found}, which this deja (format {versions.FORMAT}) predates; upgrade deja")


def explain(error: Exception) -> DejaError:
    """What an SQLite error means for the user."""
    text = str(error).partition(" with text ")[0]  # a decoding error quotes the stored text
    if "locked" in text or "busy" in text or "interrupted" in text:
        return DejaError(f"the store is busy ({text}); try again")
    if "full" in text or "disk I/O" in text:
        return DejaError(f"cannot write to the store ({text}); free some disk space. Nothing stored is lost")
    if "readonly" in text or "unable to open" in text:
        return DejaError(f"cannot use the store ({text}); check the permissions of the data directory")
    return StoreDamagedError(f"the store is damaged ({text}); run `deja doctor --repair`")
