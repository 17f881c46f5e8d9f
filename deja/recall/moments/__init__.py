"""What to say when no prompt asks: as a conversation opens, a file is opened, or a subagent starts. Fast zone."""
