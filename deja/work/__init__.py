"""Recall of the work itself: what fixed an error, which commands work, who changed a file. Fast zone."""
