"""opencode."""

from deja.sources.agents.opencode.sweep import read

__all__ = ["read"]
