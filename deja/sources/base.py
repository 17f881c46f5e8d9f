"""What the ingester needs to know about an agent. It is plain data, so that finding history imports no reader."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from deja.sources.places import expand

if TYPE_CHECKING:
    from deja.records.record import Batch, Json


@dataclass
class Source:
    """One agent's history on disk. It is only found and parsed here: never written, redacted or cut.

    `files`, `folders` and `skips` hold globs for the end of a path, in which `*` stops at a slash.
    """

    name: str  # as in `--agent NAME`
    label: str  # as people write it
    places: Sequence[str]  # the folders or single files where history would be, as `deja.sources.places` spells them
    files: Sequence[str] = ()  # those in a folder that are history
    depth: int = 0  # how many levels of folders below a place can hold them
    folders: Sequence[str] = ()  # the only ones to enter, if any are given
    skips: Sequence[str] = ()  # folders and files to leave out
    has_log: bool = False  # what is not JSON is an SQLite database, whose news may be in a write-ahead log
    beside: Sequence[str] = ()  # the names of what lies beside a file, and is read with it
    version: int = 1  # raise it when the reader improves, and files that still exist are read again
    resumes: str = ""  # the command that resumes a session from its directory, with {} for the session
    resumable: str = ""  # a regular expression found in the ids that this command takes, if it does not take all
    starts: str = ""  # the command that opens an interactive session, with {} for its first prompt
    module: str = ""  # whose `read` parses a file; the catalog fills it in

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        """The places on this machine, which need not exist. `checkouts` are the projects' known folders."""
        return list(dict.fromkeys(root for place in self.places for root in expand(place, env, checkouts)))

    @property
    def in_projects(self) -> bool:
        return any("{project}" in place for place in self.places)

    def wants(self, path: str) -> bool:
        """Whether a file under a root is history, judging by its path alone."""
        return bool(self._files.search(path)) and not (self.skips and self._skips.search(path))

    def enters(self, folder: str) -> bool:
        """Whether a folder under a root can hold history."""
        return not ((self.skips and self._skips.search(folder)) or (self.folders and not self._folders.search(folder)))

    def companions(self, path: str) -> Sequence[str]:
        """Other files whose change means that `path` has to be read again."""
        if self.has_log and not path.endswith((".json", ".jsonl")):
            return [f"{path}-wal"]
        return [os.path.join(os.path.dirname(path), name) for name in self.beside]

    def read(self, path: str, cursor: Json) -> Batch:
        """Read on from `cursor`, which is empty at first, using a bounded amount of memory.

        An exception is recorded against the file, shown by `deja doctor`, and tried again later.
        """
        batch: Batch = import_module(self.module).read(path, cursor)
        return batch

    def resume(self, session: str) -> list[str]:
        """The words of the command that resumes a session; none if the agent has no such command."""
        return [word.format(session) for word in self.resumes.split()] if re.search(self.resumable, session) else []

    def start(self, prompt: str) -> list[str]:
        """The words of the command that opens a session with a prompt; none if the agent has no such command."""
        return [word.format(prompt) for word in self.starts.split()]

    @cached_property
    def _files(self) -> re.Pattern[str]:
        return _ending(self.files)

    @cached_property
    def _folders(self) -> re.Pattern[str]:
        return _ending(self.folders)

    @cached_property
    def _skips(self) -> re.Pattern[str]:
        return _ending(self.skips)


def _ending(globs: Sequence[str]) -> re.Pattern[str]:
    """A leading `*` is dropped, since trying it at every slash would take most of the time."""
    spelled = (re.escape(glob[1:] if glob.startswith("*") else f"/{glob}") for glob in globs)
    either = "|".join(each.replace("/", r"[/\\]").replace(r"\*", r"[^/\\]*") for each in spelled)
    return re.compile(rf"(?:{either})\Z")
