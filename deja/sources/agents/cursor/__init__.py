"""Cursor."""

from deja.sources.agents.cursor.transcripts import DATABASE, read
from deja.sources.base import Source

__all__ = ["SOURCE", "read"]

SOURCE = Source(
    "cursor",
    "Cursor",
    [DATABASE, "$CURSOR_DATA_DIR/projects | ~/.cursor/projects"],
    [f"agent-transcripts/{folders}*.jsonl" for folders in ("", "*/", "*/*/")],
    depth=4,
    folders=["projects/*", "agent-transcripts", "agent-transcripts/*", "agent-transcripts/*/*"],
    has_log=True,
    version=2,
    resumes="cursor-agent --resume {}",
    starts="cursor-agent {}",
)
