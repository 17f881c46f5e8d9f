"""What the ingester needs to know about an agent."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deja.records.record import Batch, Json


class Source(ABC):
    """One agent's history on disk. It is only found and parsed here: never written, redacted or cut."""

    name: str  # as in `--agent NAME`, and of its reader's module in `agents`
    label: str  # as people write it
    version = 1  # raise it when its reader improves, and files that still exist are read again
    depth = 0  # how many levels of folders below a root can hold transcripts
    endings: tuple[str, ...] = ()  # of the paths that are history
    has_log = False  # its files are SQLite databases, whose news may be in a write-ahead log
    resumes = ""  # the command that resumes a session from its directory, with {} for the session

    @abstractmethod
    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        """The folders or single files where history would be. They need not exist.

        `checkouts` are the projects' known folders, for an agent that keeps its history there.
        """

    def wants(self, path: str) -> bool:
        """Whether a file under a root is history, judging by its path alone."""
        return path.endswith(self.endings)

    def enters(self, folder: str) -> bool:
        """Whether a folder under a root can hold history."""
        return True

    def companions(self, path: str) -> Sequence[str]:
        """Other files whose change means that `path` has to be read again, such as a write-ahead log."""
        return (path + "-wal",) if self.has_log else ()

    def read(self, path: str, cursor: Json) -> Batch:
        """Read on from `cursor`, which is empty at first, using a bounded amount of memory.

        An exception is recorded against the file, shown by `deja doctor`, and tried again later.
        """
        batch: Batch = import_module(f"deja.sources.agents.{self.name}").read(path, cursor)
        return batch

    def resume(self, session: str) -> list[str]:
        """The words of the command that resumes a session; none if the agent has no such command."""
        return [word.format(session) for word in self.resumes.split()]
