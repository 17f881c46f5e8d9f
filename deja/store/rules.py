"""What the config's `exclude` and `isolate` lists take in. Fast zone.

Letter case, Unicode form and the spelling of a Windows drive make no difference, and `~` is any machine's home.
"""

from __future__ import annotations

from deja.store import aliases
from deja.store.folders import ancestors, home_of, is_within, located, portable, real_path, user_home
from deja.store.repos import find_repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection


class Rule:
    """A list of folders, and of projects' names and ids. Each may use `*`."""

    def __init__(self, db: Connection, entries: list[str]) -> None:
        self.db = db
        self.names = [_folded(entry) for entry in entries if not is_folder(entry)]
        folders = [portable(entry) for entry in entries if is_folder(entry)]
        home = user_home() if folders else ""
        folders = [(home + folder[1:] if folder[0] == "~" else folder).rstrip("/") for folder in folders]
        folders += map(real_path, tuple(folders))
        self.folders = list({_folded(folder) or "/*" for folder in folders})
        self._in_homes = [_folded(folder[len(home) :]) for folder in folders if is_within(folder, [home])]

    def __bool__(self) -> bool:
        return bool(self.names or self.folders)

    def has_project(self, project: int) -> bool:
        """Whether it takes in the whole of a project."""
        if not self:
            return False
        labels = self.db.execute("SELECT uid, name FROM projects WHERE id = ?", (project,)).fetchall()
        folders, checkouts = (aliases.names(self.db, project, *kinds) for kinds in (["folder"], ["checkout", "was"]))
        called = [*(labels[0] if labels else ()), *(path.rpartition("/")[2] for path in checkouts)]
        called += [name for folder in folders for name in _folder_names(folder)]
        return self._has_name(called) or any(self.has_folder(path, project) for path in folders + checkouts)

    def has_stranger(self, cwd: str) -> bool:
        """Whether it takes in the project that a directory would get, which has none yet."""
        if not self:
            return False
        path = located(cwd)
        if repository := find_repository(path):
            return self._has_name([repository.main.rpartition("/")[2]]) or self.has_folder(repository.main)
        return self._has_name(_folder_names(path))

    def has_folder(self, cwd: str, project: int | None = None) -> bool:
        """Whether one of its folders holds a directory."""
        if not self.folders:
            return False
        path = located(cwd)
        if self._fits(self.folders, [*ancestors(_folded(path)), *ancestors(_folded(portable(cwd)))]):
            return True
        if not self._in_homes or is_within(path, [user_home()]):
            return False
        if home := home_of(path):
            return self._fits(self._in_homes, ["", *ancestors(_folded(path[len(home) :]))])
        if project and is_within(path, aliases.names(self.db, project, "was")):  # imported: its home is not known
            return self._fits([f"*{tail}" for tail in self._in_homes if tail], ancestors(_folded(path)))
        return False

    def _has_name(self, names: list[str]) -> bool:
        return self._fits(self.names, list(map(_folded, names)))

    def _fits(self, patterns: list[str], candidates: list[str]) -> bool:
        return any(
            pattern in candidates
            or (
                "*" in pattern
                and any(self.db.execute("SELECT ? GLOB ?", (c, pattern)).fetchone()[0] for c in candidates)
            )
            for pattern in patterns
        )


def is_folder(entry: str) -> bool:
    return entry == "~" or "/" in entry or "\\" in entry


def _folder_names(path: str) -> list[str]:
    """Outside a repository nothing says where a project begins, so each folder on the way from the home counts."""
    home = home_of(path)
    return path[len(home) :].split("/")[1:] if home and home != path else [path.rpartition("/")[2]]


def _folded(text: str) -> str:
    if not text.isascii():
        import unicodedata  # a shared library, which most prompts never need

        text = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())
    text = text.lower()
    drive = text.removeprefix("/mnt")  # as WSL and Git Bash spell it
    return f"{drive[1]}:{drive[2:]}" if drive[:1] == drive[2:3] == "/" and drive[1].isalpha() else text
