"""Codex."""

from deja.sources.agents.codex.parser import read
from deja.sources.base import Source

__all__ = ["SOURCE", "read"]

SOURCE = Source(
    "codex",
    "Codex",
    [f"$CODEX_HOME/{folder} | ~/.codex/{folder}" for folder in ("sessions", "archived_sessions")],
    ["*.jsonl", "*.jsonl.zst"],
    depth=3,
    version=2,
    resumes="codex resume {}",
    starts="codex {}",
)
