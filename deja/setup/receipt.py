"""What earlier installs did and were told, so that an upgrade repeats it and an uninstall undoes just that."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from deja.setup import files, program
from deja.setup.agents import AGENTS
from deja.setup.profiles import Profile


@dataclass
class Receipt:
    mcp: bool = True
    left_out: list[str] = field(default_factory=list)  # agents that the user chose not to wire
    wired: list[list[str]] = field(default_factory=list)  # an agent's name, and where its variable pointed
    folders: list[str] = field(default_factory=list)  # those that deja created

    @classmethod
    def load(cls) -> Receipt:
        """A lost or damaged receipt counts as empty: deja's entries are still known by the path in them."""
        try:
            saved = json.loads(_path().read_bytes())
            return cls(**{key: saved[key] for key, blank in asdict(cls()).items() if type(saved[key]) is type(blank)})
        except (OSError, ValueError, LookupError, TypeError):
            return cls()

    def save(self) -> None:
        text = json.dumps(asdict(self), indent=2) + "\n"
        if files.read(_path()) != text:
            files.write(_path(), text)

    def profiles(self) -> list[Profile]:
        return [Profile(AGENTS[name], moved_to) for name, moved_to in self.wired if name in AGENTS]

    def mark(self, profile: Profile, *, wired: bool) -> None:
        entry = [profile.agent.name, profile.moved_to]
        self.wired = sorted([other for other in self.wired if other != entry] + ([entry] if wired else []))

    def make_parents(self, path: Path) -> None:
        for folder in reversed(Path(os.path.realpath(path)).parents):
            if not folder.exists():
                folder.mkdir(0o700)
                self.folders.append(str(folder))

    def remove_empty_folders(self) -> None:
        for folder in sorted(self.folders, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)
        self.folders = [folder for folder in self.folders if os.path.isdir(folder)]


def backup_of(path: Path) -> Path:
    """Where a settings file is kept as deja first found it. There is none for a file that deja created."""
    return program.folder() / "originals" / f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}-{path.name}"


def _path() -> Path:
    return program.folder() / "receipt.json"
