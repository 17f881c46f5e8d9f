"""What the ingester needs to know about an agent."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from deja.records.record import Batch, Json
from deja.system import host


class Source(ABC):
    """One agent's history on disk. A source only finds and parses: it never writes, redacts or cuts."""

    name: str  # as in `--agent NAME`
    label: str  # as people write it
    version = 1  # raise it when parsing improves, and files that still exist are read again
    depth = 0  # how many levels of folders below a root can hold transcripts

    @abstractmethod
    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        """The folders or single files where history would be. They need not exist.

        `checkouts` are the projects' known folders, for an agent that keeps its history there.
        """

    @abstractmethod
    def wants(self, path: str) -> bool:
        """Whether a file under a root is history, judging by its path alone."""

    def enters(self, folder: str) -> bool:
        """Whether a folder under a root can hold history."""
        return True

    def companions(self, path: str) -> Sequence[str]:
        """Other files whose change means that `path` has to be read again, such as a write-ahead log."""
        return ()

    @abstractmethod
    def read(self, path: str, cursor: Json) -> Batch:
        """Read on from `cursor`, which is empty at first, using a bounded amount of memory.

        An exception is recorded against the file, shown by `deja doctor`, and tried again later.
        """

    def resume(self, session: str) -> list[str]:
        """The command that resumes a session from its directory; empty if the agent has none."""
        return []


def user_home(env: Mapping[str, str]) -> str:
    return env.get("HOME") or os.path.expanduser("~")


def folder_from(env: Mapping[str, str], variable: str, default: str) -> str:
    """The folder that a relocation variable names, or `default` under the user's home."""
    return os.path.abspath(os.path.expanduser(env.get(variable) or os.path.join(user_home(env), default)))


def editor_folder(env: Mapping[str, str], editor: str) -> str:
    """Where VS Code, or an editor derived from it, keeps one user's state."""
    return os.path.join(folder_from(env, *host.settings_folder()), editor, "User")
