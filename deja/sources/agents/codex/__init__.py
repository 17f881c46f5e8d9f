"""Codex."""

from deja.sources.agents.codex.parser import read

__all__ = ["read"]
