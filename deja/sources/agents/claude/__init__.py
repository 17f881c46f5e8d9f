"""Claude Code."""

from deja.sources.agents.claude.parser import read
from deja.sources.base import Source

__all__ = ["SOURCE", "read"]

SOURCE = Source(
    "claude",
    "Claude Code",
    ["$CLAUDE_CONFIG_DIR/projects | ~/.claude/projects", "{config}/claude/projects"],
    ["*.jsonl"],
    depth=5,
    skips=["tool-results", "model-calls", "memory"],
    version=2,
    resumes="claude --resume {}",
    starts="claude {}",
)
