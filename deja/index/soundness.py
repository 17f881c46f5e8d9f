"""Tell search tables that have lost their rows from ones that hold no match. Fast zone."""

from __future__ import annotations

from deja.system.native import sqlite3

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


def index_damage(db: sqlite3.Connection) -> str:
    """What is wrong with the search tables of a store that is up to date, if anything."""
    sql = "SELECT value = (SELECT count(*) FROM passages) FROM meta WHERE key = ?"
    try:
        if not index_is_whole(db) or db.execute(sql, (PASSAGES,)).fetchall() == [(0,)]:
            return "it has lost rows"
        if db.execute("SELECT 1 FROM passages WHERE length(marks) AND NOT EXISTS (SELECT 1 FROM marks)").fetchone():
            return "it has lost rows"
    except sqlite3.Error as error:
        return str(error)
    return ""
