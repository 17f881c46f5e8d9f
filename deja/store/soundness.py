"""Tell search tables that have lost their rows from ones that hold no match. Fast zone."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

PASSAGES = "passages"  # the key in `meta` of how many passages were written


def index_is_whole(db: sqlite3.Connection) -> bool:
    """A check that costs the same for any size of store. Raises sqlite3.Error if a table cannot be read at all."""
    counts = "SELECT value, (SELECT total(passages) FROM frequencies WHERE term = '') FROM meta WHERE key = ?"
    for written, counted in db.execute(counts, (PASSAGES,)).fetchall():
        if written != counted or (written and not db.execute("SELECT 1 FROM passages LIMIT 1").fetchall()):
            return False
    for (term,) in db.execute("SELECT term FROM frequencies WHERE term > '' LIMIT 1").fetchall():
        return bool(db.execute("SELECT rowid FROM postings WHERE postings MATCH ? LIMIT 1", (f'"{term}"',)).fetchall())
    return True
