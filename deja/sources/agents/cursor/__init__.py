"""Cursor."""

from deja.sources.agents.cursor.transcripts import read

__all__ = ["read"]
