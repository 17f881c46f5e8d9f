"""Follow a file from the checkout in which it was edited to the one in use, and see what has become of it."""

from __future__ import annotations

from deja.store import aliases, history, repos
from deja.store.folders import is_absolute, real_path
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.system.files import size_of
from deja.system.host import os
from deja.text.safe import clipped, quoted

UNCHANGED, CHANGED, UNDONE, GONE, UNKNOWN = "unchanged", "changed", "undone", "gone", "unknown"
NOTICES = {CHANGED: "file changed since", UNDONE: "file changed since, this edit is no longer in it", GONE: "file gone"}

SLACK = 120  # seconds between an edit being recorded and reaching the disk, as when the user has to allow it
MAX_READ = 1 << 20
SPAN_BYTES = 160
_WORKTREE_FOLDERS = ("/.claude/worktrees/", "/.worktrees/")


class Checkouts:
    """The folders in which a project has been worked on."""

    def __init__(self, scope: Scope, project: int, here: str = "") -> None:
        """`here` is a directory in the checkout that is in use, if that is one of this project's."""
        self.roots = aliases.names(scope.store.db, project, "checkout")
        repository = repos.find_repository(real_path(here)) if here else None
        self.current = repository.checkout if repository else ""
        if repository:
            self.roots += [repository.checkout, repository.main, *repository.worktrees()]
        # A folder outside git is a project by itself, and so, for all that is known, was a deleted worktree.
        others = history.folders(scope, project).union(aliases.names(scope.store.db, project, "folder"))
        for path in sorted(others, key=len):
            is_above = any(root.startswith(f"{path}/") for root in self.roots)  # an agent was started there
            if path and not (is_above or self.split(f"{path}/")[0] or self.split(f"{real_path(path)}/")[0]):
                self.roots.append(path)

    def split(self, path: str) -> tuple[str, str]:
        """The checkout that holds a path, and the path within it; no checkout if it lies outside them all."""
        root = max((root for root in self.roots if path.startswith(f"{root}/")), key=len, default="")
        for folder in _WORKTREE_FOLDERS:
            if root and path.startswith(root + folder):
                root += folder + path[len(root + folder) :].partition("/")[0]
        return root, path[len(root) + 1 :] if root else path

    def successor(self, root: str) -> str:
        """Where to look for the files of a checkout: in the one in use, or else in one that is still there."""
        return self.current or next((path for path in (root, *self.roots) if size_of(path) >= 0), root)

    def locate(self, record: Stored) -> tuple[str, str]:
        """`split` for the file of an edit, which may have been named through a link or from the directory."""
        path = record.target if is_absolute(record.target) else f"{record.cwd}/{record.target}"
        found = self.split(path)
        return found if found[0] and "/." not in found[1] else self.split(real_path(path))


class Change:
    """An edit that was made, and the state of its file now."""

    def __init__(self, record: Stored, checkouts: Checkouts) -> None:
        self.record = record
        self.old, self.new = record.detail, record.text
        root, self.path = checkouts.locate(record)
        self._root = checkouts.successor(root) if root else ""
        self._state = ""

    @property
    def state(self) -> str:
        self._state = self._state or self._look()
        return self._state

    def spans(self) -> str:
        old, new = quoted(self.old), quoted(self.new)
        same = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
        start = old.rfind(" ", 0, max(0, same - 20)) + 1 if same > SPAN_BYTES // 2 else 0  # so the difference shows
        old, new = (clipped("…" * bool(start) + span[start:], SPAN_BYTES) for span in (old, new))
        return f"`{old}` → `{new}`" if old and new else f"added `{new}`" if new else f"removed `{old}`" if old else ""

    def _look(self) -> str:
        path = f"{self._root}/{self.path}" if self._root else self.path
        try:
            status = os.stat(path)
            if status.st_mode >> 12 != 8:  # not a regular file, so reading it could block
                return UNKNOWN
            content = None
            if status.st_size <= MAX_READ:
                with open(path, "rb") as file:
                    content = "".join(file.read().decode(errors="replace").split())
        except (FileNotFoundError, NotADirectoryError):
            return GONE
        except (OSError, ValueError):
            return UNKNOWN
        written = "".join(self.new.partition("[redacted]")[0].removesuffix("…").split())
        if content is not None and written not in content:
            return UNDONE
        return CHANGED if status.st_mtime > self.record.time + SLACK else UNCHANGED


def checkouts_for(scope: Scope, project: int, cwd: str) -> Checkouts:
    return Checkouts(scope, project, cwd if project == scope.project else "")


def notice(changes: list[Change]) -> str:
    """What to say after the name of a file, judged by the last of its changes."""
    text = NOTICES.get(changes[-1].state)
    return f" ({text})" if text else ""
