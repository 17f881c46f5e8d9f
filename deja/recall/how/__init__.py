"""The commands that worked for a task. Fast zone."""
