"""opencode's second format, upgrades to it, forks and reverts."""

import json

import pytest

from deja.records import kinds
from deja.sources.formats import database
from tests.histories import ASKED, BECAUSE, FIXED, TEST, WHY, Reader, files_of, first_file, lay_out
from tests.machine import FIXTURES
from tests.sources.test_decisions import opened, standing

SAMPLE = FIXTURES / "samples/opencode-2/.local/share/opencode/opencode.db.sql"
LATER = 1798600000000
STORY = [ASKED, FIXED, WHY, BECAUSE]


def session(db, table, id, created):
    """A session like the first one of the old tables."""
    names = "project_id, slug, directory, title, version"
    query = (
        f"INSERT INTO {table} (id, time_created, time_updated, {names}) SELECT ?1, ?2, ?2, {names} FROM session LIMIT 1"
    )
    db.execute(query, (id, created))


def say(db, session, id, text, created=LATER, kind="user"):
    data = {"text": text} if kind == "user" else {"content": [{"type": "text", "text": text}], "tokens": {"input": 100}}
    seq = db.execute("SELECT count(*) + max(0, coalesce(max(seq), 0)) FROM session_message").fetchone()[0]
    row = (id, session, kind, seq, created, created, json.dumps(data))
    db.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def upgrade(db):
    """Add the new tables, and copy the messages into them. Returns the session."""
    db.executescript(
        f"DROP TABLE session_message; {SAMPLE.read_text()} DELETE FROM session_message; DELETE FROM session_v2"
    )
    id, created = db.execute("SELECT id, time_created FROM session").fetchone()
    session(db, "session_v2", id, created)
    for message, at, data in db.execute("SELECT id, time_created, data FROM message").fetchall():
        say(db, id, message, "a copy", at, json.loads(data)["role"])
    return id


def input_tokens(machine):
    return machine.json("stats")["input_tokens"]


def test_a_database_with_only_the_new_tables_is_read(tmp_path):
    lay_out("samples/opencode-2", tmp_path)
    reader = Reader("opencode").read(*files_of("opencode", tmp_path))
    assert reader.texts(kinds.USER, kinds.AGENT) == ["please fix the port test", FIXED]
    assert reader.runs() == [(TEST, 1), (TEST, 0)]
    assert reader.records(kinds.RUN)[0].detail.endswith("'db:5432'\n")
    assert [(edit[0], edit[3]) for edit in reader.edits()] == [("/home/dev/code/portal/ports.py", 0)]
    assert [record.data for record in reader.records(kinds.USAGE)] == [[100, 0, 0, 20]] * 5
    assert (reader.first.title, reader.skipped) == ("Fix parse_port", 0)


@pytest.mark.parametrize("read_before", [False, True])
def test_an_upgrade_doubles_nothing_and_the_conversation_goes_on(machine, read_before):
    with opened(first_file("opencode", machine.root)) as db:
        if read_before:
            machine.deja("index")
        say(db, upgrade(db), "msg_new", "And IPv4?")
    assert (standing(machine), input_tokens(machine)) == ([*STORY, "And IPv4?"], 600)


def test_small_batches_of_an_upgraded_database_equal_one_read(tmp_path, monkeypatch):
    with opened(path := first_file("opencode", tmp_path)) as db:
        say(db, upgrade(db), "msg_new", "And IPv4?")
    whole = Reader("opencode").read(path).conversations
    monkeypatch.setattr(database, "BATCH_BYTES", 100)
    assert Reader("opencode").read(path).conversations == whole


def test_forks_of_forks_count_once(machine):
    with opened(first_file("opencode", machine.root)) as db:
        (origin,) = db.execute("SELECT id FROM session").fetchone()
        for n, fork in enumerate("ab"):
            session(db, "session", fork, LATER + n)
            copy = "SELECT id || ?1, ?1, time_created, time_updated, data FROM message WHERE session_id = ?2"
            db.execute(f"INSERT INTO message {copy}", (fork, origin))
            copy = "SELECT id || ?1, message_id || ?1, ?1, ?3, ?3, data FROM part WHERE session_id = ?2"
            db.execute(f"INSERT INTO part {copy}", (fork, origin, LATER + n))
            origin = fork
    assert (standing(machine), input_tokens(machine)) == (STORY, 600)


def test_a_fork_of_old_and_new_messages_counts_once(machine):
    with opened(first_file("opencode", machine.root)) as db:
        say(db, upgrade(db), "msg_new", "Also IPv4.", kind="assistant")
        session(db, "session_v2", "fork", LATER + 1)
        copy = "SELECT id || 'f', 'fork', type, seq, time_created, time_updated, data FROM session_message"
        db.execute(f"INSERT INTO session_message {copy}")
        say(db, "fork", "msg_own", "Its own.", LATER + 2, "assistant")
    assert (standing(machine), input_tokens(machine)) == ([*STORY, "Also IPv4.", "Its own."], 800)


@pytest.mark.parametrize("table", ["session", "session_v2"])
def test_a_revert_is_undone_until_it_is_redone(machine, table):
    with opened(first_file("opencode", machine.root)) as db:
        if table == "session_v2":
            upgrade(db)
        (first,) = db.execute("SELECT message_id FROM part WHERE data LIKE ?", (f"%{WHY}%",)).fetchone()
        db.execute("UPDATE part SET time_updated = ? WHERE rowid = 1", (LATER - 10**8,))  # no other is read again
        machine.deja("index")
        for revert, expected in ((json.dumps({"messageID": first}), STORY[:2]), (None, STORY)):
            db.execute(f"UPDATE {table} SET revert = ?", (revert,))
            assert standing(machine) == expected


def test_reverting_copied_messages_takes_back_their_originals(machine):
    with opened(first_file("opencode", machine.root)) as db:
        id = upgrade(db)
        machine.deja("index")
        db.execute("DELETE FROM session_message WHERE id IN (SELECT id FROM message ORDER BY id DESC LIMIT 2)")
        for n, prompt in enumerate(later := ["And IPv4?", "And IPv6?"], 1):
            say(db, id, f"msg_new{n}", prompt)
            assert standing(machine) == [ASKED, FIXED, *later[:n]]


def test_deleting_a_session_undoes_nothing(machine):
    with opened(first_file("opencode", machine.root)) as db:
        machine.deja("index")
        db.executescript("DELETE FROM part; DELETE FROM message; DELETE FROM session")
    assert standing(machine) == STORY
