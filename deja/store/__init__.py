"""The data directory: the SQLite archive, its search tables, and the small files beside it."""
