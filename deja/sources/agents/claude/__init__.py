"""Claude Code."""

from deja.sources.agents.claude.parser import read

__all__ = ["read"]
