"""The search tables: derived from the archive, written and read here alone. Fast zone: `units` and `reader`."""
