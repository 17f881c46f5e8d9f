"""Cursor."""

from deja.sources.agents.cursor.source import SOURCE

__all__ = ["SOURCE"]
