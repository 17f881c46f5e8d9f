"""Lay other agents' histories out in a home, and read them as the ingester does.

Every fixture tells the same story: a test fails, the agent edits ports.py, the test passes, and the user asks why.
"""

import dataclasses
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from deja.records import kinds
from deja.records.record import Transcript
from deja.sources import all_sources
from tests.machine import FIXTURES

PROJECT = "/home/dev/src/portal"
ASKED = "test_ports.py fails with a ValueError, please fix parse_port"
TEST = "python3 test_ports.py"
OLD, NEW = "    return int(value)", '    return int(value.rsplit(":", 1)[-1])'
FIXED = (
    "parse_port passed the whole host:port string to int(). "
    "It now takes the text after the last colon, and the test passes."
)
WHY = "Why rsplit rather than split?"
BECAUSE = "rsplit keeps IPv6 addresses such as [::1]:8080 working, because only the last colon separates the port."
INJECTED = "RECALL-7731"

# A fixture is a folder named AGENT or AGENT-VARIANT, laid out as a home.
HOMES = sorted(
    folder.name for folder in FIXTURES.iterdir() if folder.name.partition("-")[0] in set(all_sources()) - {"claude"}
)


def agent_of(fixture):
    return fixture.partition("-")[0]


def about(fixture):
    """What a fixture's sample.json says. CONTRIBUTING.md describes its keys."""
    file = FIXTURES / fixture / "sample.json"
    return {"lacks": [], "replies": 6} | (json.loads(file.read_text()) if file.exists() else {})


def contents(fixture, home):
    """The bytes of each file of a fixture, by its place in a home."""
    found = {}
    for file in sorted((FIXTURES / fixture).rglob("*")):
        relative = file.relative_to(FIXTURES / fixture)
        if file.is_file() and relative.parts[0] not in ("sample.json", "refused"):
            content, name = file.read_bytes(), relative.as_posix()
            for path in about(fixture).get("moved", ()):
                content = content.replace(path.encode(), path.replace("/home/dev", str(home)).encode())
            name = name.replace(".config/", "Library/Application Support/") if sys.platform == "darwin" else name
            found[Path(home, name)] = content
    return found


def write(target, content):
    """A `.sql` dump is run on a WAL database, which is then closed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.suffix == ".sql":
        with closing(sqlite3.connect(target.with_suffix(""))) as db:
            db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {content.decode()}")
    else:
        target.write_bytes(content)


def lay_out(fixture, home):
    for target, content in contents(fixture, home).items():
        write(target, content)


def files_of(agent, home, **env):
    source = all_sources()[agent]

    def walk(path, depth):
        if path.is_file():
            yield path
        for child in sorted(path.iterdir()) if path.is_dir() else ():
            if (depth and source.enters(str(child))) if child.is_dir() else source.wants(str(child)):
                yield from walk(child, depth - 1)

    roots = source.roots({"HOME": str(home), **env}, [f"{home}/src/portal"])
    return [file for root in roots for file in walk(Path(root), source.depth)]


def first_file(fixture, home):
    lay_out(fixture, home)
    return files_of(agent_of(fixture), home)[0]


def write_lines(path, *entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(entry) + "\n" for entry in entries)
    return path


class Reader:
    """Keeps each file's cursor, and merges what it reads by the rules in `deja.records.record`."""

    def __init__(self, agent):
        self.source = all_sources()[agent]
        self.cursors = {}
        self.conversations = {}
        self.batches = []

    def read(self, *paths):
        for path in paths:
            while True:
                batch = self.source.read(str(path), json.loads(self.cursors.get(path, "{}")))
                self.cursors[path] = json.dumps(batch.cursor)
                self.batches.append(batch)
                for transcript in batch.transcripts:
                    self._merge(transcript)
                if not batch.more:
                    break
        return self

    def _merge(self, new):
        known = self.conversations.setdefault(new.session, Transcript(new.session))
        for name in ("parent", "cwd", "title", "named", "branch", "remote"):
            setattr(known, name, getattr(new, name) or getattr(known, name))
        records = {record.id: record for record in known.records}
        for record in new.records:
            if record.kind != kinds.RESULT:
                records[record.id] = dataclasses.replace(record)
            elif call := records.get(record.id):
                call.outcome, call.size, call.data = record.outcome, record.size, record.data or call.data
                call.detail = call.detail if call.kind == kinds.EDIT else record.detail
        known.records = list(records.values())

    @property
    def first(self):
        return next(iter(self.conversations.values()))

    @property
    def skipped(self):
        return sum(batch.skipped for batch in self.batches)

    def records(self, *wanted):
        found = (record for transcript in self.conversations.values() for record in transcript.records)
        return [record for record in found if not wanted or record.kind in wanted]

    def texts(self, *wanted):
        return [record.text for record in self.records(*wanted)]

    def runs(self):
        return [(record.text, record.outcome) for record in self.records(kinds.RUN)]

    def edits(self):
        return [(record.target, record.detail, record.text, record.outcome) for record in self.records(kinds.EDIT)]


def add_message(agent, db, text):
    """Add a prompt to the conversation in a fixture's database, as its agent would."""
    if agent == "opencode":
        message, session = db.execute("SELECT id, session_id FROM message ORDER BY rowid LIMIT 1").fetchone()
        part = json.dumps({"type": "text", "text": text})
        db.execute("INSERT INTO part VALUES ('new', ?, ?, 1798189000000, 1798189000000, ?)", (message, session, part))
    elif agent == "goose":
        content = json.dumps([{"type": "text", "text": text}])
        db.execute("INSERT INTO messages VALUES (NULL, '20261225_1', 'user', ?, 1798189000, NULL)", (content,))
    else:
        key, value = db.execute("SELECT * FROM cursorDiskKV WHERE key LIKE 'composerData:%' AND value > ''").fetchone()
        composer, bubble = json.loads(value), {"bubbleId": "new", "type": 1, "text": text}
        composer["fullConversationHeadersOnly"].append({"bubbleId": "new", "type": 1})
        rows = {f"bubbleId:{composer['composerId']}:new": bubble, key: composer}
        db.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", [(key, json.dumps(row)) for key, row in rows.items()])
