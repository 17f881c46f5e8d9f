"""Claude Code."""

from deja.sources.agents.claude.source import SOURCE

__all__ = ["SOURCE"]
