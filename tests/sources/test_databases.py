"""Agents' SQLite stores are read as they are, while in use, and are left untouched."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from deja.errors import DejaError
from deja.records import kinds
from deja.sources.agents import goose
from deja.sources.agents.cursor import editor
from deja.sources.agents.opencode import sweep
from deja.sources.formats import database
from tests.histories import ASKED, PROJECT, TEST, Reader, add_message, files_of, first_file, lay_out, write_lines

AGENTS = ("opencode", "goose", "cursor")
LATER = 1798189000000


@pytest.fixture
def live(tmp_path):
    """Opens a fixture's database as its agent would, and keeps it open."""
    writers = []

    def live(agent):
        path = first_file(agent, tmp_path / "a home? #1")
        writers.append(sqlite3.connect(path, isolation_level=None))
        return path, writers[-1], Reader(agent).read(path)

    yield live
    for writer in writers:
        writer.close()


def folder_state(path):
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}


def add_part(db, id, data, role="assistant"):
    message, session = db.execute("SELECT id, session_id FROM message WHERE data LIKE ?", (f'%"{role}"%',)).fetchone()
    db.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", (id, message, session, LATER, LATER, json.dumps(data)))


@pytest.mark.parametrize("agent", AGENTS)
def test_reading_a_closed_database_leaves_no_trace(agent, tmp_path):
    path = first_file(agent, tmp_path)
    before = folder_state(path)
    assert ASKED in Reader(agent).read(path).texts()
    assert folder_state(path) == before and list(before) == [path.name]


@pytest.mark.parametrize("agent", AGENTS)
def test_rows_still_in_the_log_are_read_without_a_checkpoint(agent, live):
    path, writer, reader = live(agent)
    main = path.stat().st_size, path.stat().st_mtime_ns
    add_message(agent, writer, "the pool holds twelve")
    assert reader.read(path).texts(kinds.USER)[-1] == "the pool holds twelve"
    assert (path.stat().st_size, path.stat().st_mtime_ns) == main


@pytest.mark.parametrize("agent", AGENTS)
def test_a_log_without_its_index_is_read_from_a_private_copy(agent, live, tmp_path):
    path, writer, _ = live(agent)
    add_message(agent, writer, "the pool holds twelve")
    crashed = shutil.copytree(path.parent, tmp_path / "crashed", ignore=shutil.ignore_patterns("*-shm")) / path.name
    before = folder_state(crashed)
    assert "the pool holds twelve" in Reader(agent).read(crashed).texts()
    assert folder_state(crashed) == before


def test_a_database_locked_by_its_agent_is_still_read(live, monkeypatch):
    path, writer, reader = live("goose")
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    writer.execute("PRAGMA journal_mode = DELETE")
    add_message("goose", writer, "the pool holds twelve")
    writer.execute("BEGIN EXCLUSIVE")
    assert "the pool holds twelve" in reader.read(path).texts()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_missing_database_is_not_created(agent, tmp_path):
    with pytest.raises(FileNotFoundError):
        Reader(agent).read(tmp_path / "state.vscdb")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("agent", "table", "column"),
    [
        ("opencode", "part", "data"),
        ("opencode", "session", "directory"),
        ("goose", "messages", "content_json"),
        ("goose", "sessions", "working_dir"),
        ("cursor", "cursorDiskKV", "value"),
    ],
)
def test_a_renamed_column_is_an_error(agent, table, column, live):
    path, writer, _ = live(agent)
    writer.execute(f"ALTER TABLE {table} RENAME COLUMN {column} TO renamed")
    with pytest.raises(DejaError, match=f"format may have changed: no such column: .*{column}"):
        Reader(agent).read(path)


def test_a_file_that_is_no_database_is_an_error(tmp_path):
    (tmp_path / "opencode.db").write_bytes(b"garbage " * 500)
    with pytest.raises(DejaError, match="not a database"):
        Reader("opencode").read(tmp_path / "opencode.db")


@pytest.mark.parametrize("agent", AGENTS)
def test_only_conversations_tables_are_read(agent, tmp_path):
    path, tables = first_file(agent, tmp_path), set()

    def note(action, table, *_):
        if action == sqlite3.SQLITE_READ:
            tables.add(table)
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(path)) as db:
        db.set_authorizer(note)
        rows = {"cursor": editor.Conversations(str(path)), "goose": goose, "opencode": sweep}[agent].rows
        rows(db, {})
    needed = {"opencode": "session message part", "goose": "sessions messages usage_ledger", "cursor": "cursorDiskKV"}
    assert tables - {"pragma_table_info", "sqlite_master"} == set(needed[agent].split())


@pytest.mark.parametrize("agent", AGENTS)
def test_a_new_message_does_not_cost_the_old_ones(agent, live, monkeypatch):
    monkeypatch.setattr(editor, "OVERLAP", 1)
    path, writer, reader = live(agent)
    add_message(agent, writer, "the pool holds twelve")
    fresh = [record.text for record in reader.read(path).batches[-1].transcripts[0].records]
    assert fresh[-1] == "the pool holds twelve" and TEST not in fresh


def test_opencode_rows_updated_in_place_are_read_again(live):
    path, writer, reader = live("opencode")
    call = {"type": "tool", "tool": "bash", "state": {"status": "running", "input": {"command": "make"}}}
    add_part(writer, "prt_make", call)
    assert reader.read(path).runs()[-1] == ("make", None)
    call["state"] |= {"status": "completed", "output": "no rule", "metadata": {"exit": 2}}
    writer.execute("UPDATE part SET data = ?, time_updated = ? WHERE id = 'prt_make'", (json.dumps(call), LATER + 9000))
    writer.execute("UPDATE session SET title = 'Renamed'")
    assert reader.read(path).runs()[2:] == [("make", 2)]
    assert reader.first.title == "Renamed"


def test_opencode_rows_written_after_an_undo_are_read(live):
    path, writer, reader = live("opencode")
    writer.execute("DELETE FROM part WHERE rowid > (SELECT max(rowid) - 3 FROM part)")
    for n in range(3):
        add_part(writer, f"prt_{n}", {"type": "text", "text": f"again {n}"})
    assert reader.read(path).texts()[-3:] == ["again 0", "again 1", "again 2"]


def test_opencode_subagents_have_a_parent_and_a_brief(live):
    path, writer, _ = live("opencode")
    writer.execute("UPDATE session SET parent_id = 'ses_lead'")
    reader = Reader("opencode").read(path)
    assert (reader.first.parent, reader.texts(kinds.BRIEF)[0], reader.texts(kinds.USER)) == ("ses_lead", ASKED, [])


def test_a_damaged_row_is_counted_and_hides_no_other(live):
    path, writer, reader = live("opencode")
    add_part(writer, "prt_bad", None)
    add_part(writer, "prt_odd", {"type": "text", "text": "half \ud83d"})
    assert (reader.read(path).texts()[-1], reader.skipped) == ("half \ufffd", 1)


def test_goose_compaction_rewrites_rows_without_doubling_them(live):
    path, writer, reader = live("goose")
    before = reader.texts()
    columns = "session_id, role, content_json, created_timestamp, metadata_json"
    writer.execute(f"INSERT INTO messages ({columns}) SELECT {columns} FROM messages")
    writer.execute("DELETE FROM messages WHERE id <= 13")
    for role, text in (("user", "We fixed the ports."), ("assistant", "Your context was compacted. Go on.")):
        row = ("20261225_1", role, json.dumps([{"type": "text", "text": text}]), LATER, '{"userVisible": false}')
        writer.execute(f"INSERT INTO messages ({columns}) VALUES (?, ?, ?, ?, ?)", row)
    assert reader.read(path).texts() == [*before, "", "We fixed the ports."]
    assert [record.kind for record in reader.records()[-2:]] == [kinds.COMPACTION, kinds.SUMMARY]


def test_cursor_finds_an_older_conversations_folder_in_its_workspace(live):
    path, writer, reader = live("cursor")
    writer.execute("UPDATE cursorDiskKV SET value = replace(value, 'workspaceIdentifier', 'other')")
    workspace = path.parent.parent / "workspaceStorage" / "5f1c"
    write_lines(workspace / "workspace.json", {"folder": "file:///home/dev/my%20portal"})
    with closing(sqlite3.connect(workspace / "state.vscdb")) as db, db:
        db.execute("CREATE TABLE ItemTable (key, value)")
        listed = json.dumps({"allComposers": [{"composerId": reader.first.session}]})
        db.execute("INSERT INTO ItemTable VALUES ('composer.composerData', ?)", (listed,))
    assert Reader("cursor").read(path).first.cwd == "/home/dev/my portal"


def test_a_cursor_conversation_in_both_stores_is_read_once(machine):
    lay_out("cursor", machine.root)
    lay_out("cursor-cli", machine.root)
    editor, transcript = files_of("cursor", machine.root)
    alone = Reader("cursor").read(editor)
    mirror = transcript.rename(transcript.with_stem(alone.first.session))
    assert Reader("cursor").read(mirror, editor).records() == alone.records()
    assert alone.first.cwd == PROJECT
