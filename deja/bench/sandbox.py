"""A temporary home in which the production code runs, out of reach of the user's history and data."""

from __future__ import annotations

import os
import random
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from deja.bench.transcripts import Transcript, new_id
from deja.config import default_home
from deja.ingest.run import Summary, index
from deja.recall.prompt.engine import recall
from deja.recall.search.find import search
from deja.store.lock import locked
from deja.store.reader import Store
from deja.store.references import chosen
from deja.store.scope import Scope
from deja.store.seen import Seen

# Everything else is dropped, so that no agent's relocation variable, present or future, can lead out of the sandbox.
KEPT_VARIABLES = ("PATH", "TMPDIR", "LD_LIBRARY_PATH")


class Sandbox:
    """Made by `sandbox()`, and valid only inside that block."""

    def __init__(self, root: Path, seed: int) -> None:
        self.root = root
        self.home = default_home()
        self.transcripts = root / ".claude" / "projects"
        self.transcripts.mkdir(parents=True)
        self.rng = random.Random(f"ids {seed}")

    def project(self, name: str) -> Path:
        """A project's checkout, created on first use."""
        path = self.root / "code" / name
        if not path.exists():
            (path / ".git").mkdir(parents=True)
            (path / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        return path

    def transcript(self, project: str, start: datetime) -> Transcript:
        """A new Claude Code conversation in a project."""
        cwd = self.project(project)
        folder = self.transcripts / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
        folder.mkdir(exist_ok=True)
        return Transcript(folder, cwd, start, self.rng)

    def index(self) -> Summary:
        return index(self.home)

    def store(self) -> Store:
        return Store(self.home)

    def scope(self, store: Store, project: str, session: str = "") -> Scope:
        """What a conversation in that project may see; a new conversation, unless one is named."""
        return Scope.for_agent(
            store, str(self.project(project)), Seen.in_session(store, "claude", session or new_id(self.rng))
        )

    def block(self, store: Store, project: str, prompt: str, session: str = "") -> str:
        """What the prompt hook would add."""
        return recall(self.scope(store, project, session), prompt).block

    def search(self, store: Store, text: str, limit: int, project: str = "") -> list[str]:
        """The sessions that `deja recall` lists, best first: from all projects, unless one is named."""
        return [hit.conversation.session for hit in search(chosen(store, project), text, limit).hits]

    def settle(self) -> None:
        """Wait for a worker that a hook has started."""
        with locked(self.home):
            pass


@contextmanager
def sandbox(seed: int = 0) -> Iterator[Sandbox]:
    """Move this process, and those it starts, into an empty home. The environment and directory are put back after."""
    variables, cwd = dict(os.environ), os.getcwd()
    with tempfile.TemporaryDirectory(prefix="deja-bench-") as folder:
        root = Path(folder).resolve()
        kept = {name: variables[name] for name in KEPT_VARIABLES if name in variables}
        try:
            _set_environment(kept | {"HOME": str(root)})
            os.chdir(root)
            box = Sandbox(root, seed)
            try:
                yield box
            finally:
                box.settle()
        finally:
            _set_environment(variables)
            os.chdir(cwd)


def _set_environment(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)
