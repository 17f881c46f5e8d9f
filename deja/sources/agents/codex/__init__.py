"""Codex."""

from deja.sources.agents.codex.source import SOURCE

__all__ = ["SOURCE"]
