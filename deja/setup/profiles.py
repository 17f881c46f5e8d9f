"""An agent that deja can wire, and one settings folder of it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from deja.setup import program
from deja.setup.registrations import (
    Part,
)
from deja.store.home import Home


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    default: str  # its folder, under HOME
    variable: str  # what moves that folder, if anything does
    build: Callable[[Profile, Home], list[Part]]  # the hooks come first, if it has any
    below: str = ""  # the folder's place under the variable's value
    on_path: bool = True  # whether a program of this name is sure to be the agent
    advice: str = ""  # what the user has to do after its hooks change
    signs: tuple[str, ...] = ("",)  # folders that show it to be in use: from its own, or from ~/

    def profile(self) -> Profile:
        """The agent's folder in the present environment."""
        moved = os.environ.get(self.variable)
        return Profile(self, os.path.abspath(os.path.expanduser(moved)) if moved else "")


@dataclass(frozen=True)
class Profile:
    """One settings folder of an agent."""

    agent: Agent
    moved_to: str

    @property
    def folder(self) -> Path:
        return Path(self.moved_to, self.agent.below) if self.moved_to else Path.home() / self.agent.default

    def detected(self) -> bool:
        found = any((self.folder / os.path.expanduser(sign)).is_dir() for sign in self.agent.signs)
        return found or (self.agent.on_path and shutil.which(self.agent.name) is not None)

    def parts(self, home: Home) -> list[Part]:
        return self.agent.build(self, home)

    def command(self, home: Home) -> str:
        """What the agent runs for a prompt."""
        spell = program.hook_script if self.agent.name == "claude" else program.hook_command
        return spell(home, self.agent.name)
