"""opencode."""

from deja.sources.agents.opencode.source import SOURCE

__all__ = ["SOURCE"]
