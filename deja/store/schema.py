"""The store's tables, as migrations. Steps are only ever appended; each raises `versions.FORMAT` by one.

A step never touches the search tables, which backups lack: raising `versions.DERIVATION` rebuilds them.
"""

from __future__ import annotations

from sqlite_utils import Database, Migrations

migrations = Migrations("deja")

# The archive: once an agent deletes its transcripts, these tables are the only copy.
_ARCHIVE = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE projects (
    id INTEGER PRIMARY KEY, uid TEXT NOT NULL, name TEXT NOT NULL,
    excluded INTEGER NOT NULL DEFAULT 0, isolated INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE aliases (alias TEXT PRIMARY KEY, project INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE places (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, project INTEGER NOT NULL);
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY, short TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    parent TEXT NOT NULL DEFAULT '', title TEXT NOT NULL DEFAULT '', named INTEGER NOT NULL DEFAULT 0,
    branch TEXT NOT NULL DEFAULT '', file TEXT NOT NULL DEFAULT '', place INTEGER NOT NULL,
    started INTEGER NOT NULL, ended INTEGER NOT NULL,
    turns INTEGER NOT NULL DEFAULT 0, compacted INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX conversations_session ON conversations (session, agent);
CREATE INDEX conversations_parent ON conversations (parent) WHERE parent != '';
CREATE TABLE records (
    id INTEGER PRIMARY KEY, key INTEGER NOT NULL, kind TEXT NOT NULL, time INTEGER NOT NULL, place INTEGER NOT NULL,
    tool TEXT NOT NULL, text TEXT NOT NULL, target TEXT NOT NULL, detail TEXT NOT NULL,
    outcome INTEGER, size INTEGER NOT NULL, data TEXT, copied INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX records_key ON records (key);
CREATE TABLE forks (
    conversation INTEGER, origin INTEGER, last_turn INTEGER NOT NULL, PRIMARY KEY (conversation, origin)
) WITHOUT ROWID;
CREATE TABLE tombstones (key INTEGER PRIMARY KEY);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, via TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL, cwd TEXT NOT NULL,
    project INTEGER, prompt TEXT NOT NULL, reply TEXT NOT NULL, micros INTEGER NOT NULL
)
"""

# How far each transcript has been read.
_PROGRESS = """
CREATE TABLE roots (agent TEXT, path TEXT, PRIMARY KEY (agent, path)) WITHOUT ROWID;
CREATE TABLE files (
    path TEXT PRIMARY KEY, agent TEXT NOT NULL, stamp TEXT NOT NULL, version INTEGER NOT NULL, cursor TEXT NOT NULL,
    size INTEGER NOT NULL, records INTEGER NOT NULL, skipped INTEGER NOT NULL, withheld INTEGER NOT NULL,
    error TEXT NOT NULL, failures INTEGER NOT NULL, retry_at INTEGER NOT NULL
)
"""

# Derived from the archive, and rebuilt from it at will.
SEARCH_TABLES = ("passages", "postings", "frequencies", "marks", "activity", "lessons")
SEARCH = """
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, time INTEGER NOT NULL, closing INTEGER NOT NULL,
    units BLOB NOT NULL, marks BLOB NOT NULL, length INTEGER NOT NULL, terms BLOB NOT NULL
);
CREATE VIRTUAL TABLE postings USING fts5 (
    terms, content='', columnsize=0, detail=none, tokenize="ascii tokenchars '_'"
);
CREATE TABLE frequencies (
    term TEXT, project INTEGER, passages INTEGER NOT NULL, PRIMARY KEY (term, project)
) WITHOUT ROWID;
CREATE TABLE marks (mark INTEGER, passage INTEGER, PRIMARY KEY (mark, passage)) WITHOUT ROWID;
CREATE TABLE activity (project INTEGER PRIMARY KEY, newest INTEGER NOT NULL, learnt INTEGER NOT NULL);
CREATE TABLE lessons (
    project INTEGER, key INTEGER, kind TEXT NOT NULL, evidence TEXT NOT NULL, PRIMARY KEY (project, key)
) WITHOUT ROWID
"""


@migrations()
def m001_initial(db: Database) -> None:
    for statement in f"{_ARCHIVE};{_PROGRESS};{SEARCH}".split(";"):
        db.execute(statement)
    db.execute("PRAGMA user_version = 1")
