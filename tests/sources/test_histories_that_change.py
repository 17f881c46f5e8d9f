"""Rewinds, compactions and subagents in the formats that the samples' story does not take that far."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from deja.records import kinds
from tests.histories import ASKED, BECAUSE, FIXED, NEW, WHY, Reader, first_file, write_lines


def undone(reader):
    return [
        record
        for batch in reader.batches
        for each in batch.transcripts
        for record in each.records
        if record.kind == kinds.UNDO
    ]


def change(file, *statements):
    with closing(sqlite3.connect(file)) as db, db:
        for statement, *values in statements:
            db.execute(statement, values)


@pytest.mark.parametrize(
    ("agent", "entry"),
    [
        ("kimi", {"type": "context.undo", "agentId": "main", "count": 1}),
        ("grok", {"params": {"update": {"sessionUpdate": "rewind_marker", "target_prompt_index": 1}}}),
    ],
)
def test_a_rewind_takes_back_the_last_turn(agent, entry, tmp_path):
    file = first_file(agent, tmp_path)
    reader = Reader(agent).read(file).read(write_lines(file, entry))
    assert [record.size for record in undone(reader)] == [1]


def test_a_request_removed_in_vs_code_is_undone(tmp_path):
    file = first_file("vscode", tmp_path)
    reader = Reader("vscode").read(file).read(write_lines(file, {"kind": 2, "k": ["requests"], "i": 1}))
    assert len(undone(reader)) == 1
    assert [record.text for record in reader.batches[-1].transcripts[-1].records if record.kind == kinds.USER] == [
        ASKED
    ]


def test_hermes_compaction_repeats_no_message_and_a_rewind_is_noticed(tmp_path):
    file = first_file("hermes", tmp_path)
    reader = Reader("hermes").read(file)
    insert = (
        "INSERT INTO messages (id, session_id, role, content, timestamp, active) SELECT ?, id, ?, ?, ?, 1 FROM sessions"
    )
    rows = [("user", "[CONTEXT COMPACTION] Read this.\nPorts were fixed."), ("user", WHY), ("assistant", BECAUSE)]
    change(
        file,
        ["UPDATE messages SET active = 0, compacted = 1"],
        *([insert, 100 + n, *row, 1799000000.5] for n, row in enumerate(rows)),
        [insert, 199, "user", "Go on", 1799000030],
        [insert, 200, "user", WHY, 1799000060],
    )
    assert reader.read(file).texts(*kinds.SPEECH) == [ASKED, FIXED, WHY, BECAUSE, "Ports were fixed.", "Go on", WHY]
    assert undone(reader) == []
    change(file, ["UPDATE messages SET active = 0 WHERE id = 200"], ["UPDATE sessions SET message_count = 3"])
    assert len(undone(reader.read(file))) == 1


def test_only_a_conversation_that_changed_is_read_again(tmp_path):
    file = first_file("hermes", tmp_path)
    reader = Reader("hermes").read(file)
    change(file, ["INSERT INTO sessions (id, started_at) VALUES ('other', 1799000000)"])
    assert [each.session for each in reader.read(file).batches[-1].transcripts] == ["other"]


@pytest.mark.parametrize(
    ("agent", "table", "column", "update"),
    [
        ("zed", "threads", "data", "data = ?, data_type = 'zstd'"),
        ("openclaw", "transcript_events", "event_json", "event_zstd = ?, event_json = NULL"),
    ],
)
def test_compressed_rows_read_as_plain_ones_and_a_damaged_one_is_counted(agent, table, column, update, tmp_path):
    file = first_file(agent, tmp_path)
    plain = Reader(agent).read(file).conversations
    with closing(sqlite3.connect(file)) as db:
        rows = db.execute(f"SELECT CAST({column} AS BLOB), rowid FROM {table}").fetchall()
    statement = f"UPDATE {table} SET {update} WHERE rowid = ?"
    change(file, *([statement, zstandard.compress(data), rowid] for data, rowid in rows))
    assert Reader(agent).read(file).conversations == plain
    change(file, [statement, b"damaged", rows[-1][1]])
    assert Reader(agent).read(file).skipped == 1


def test_what_other_people_write_to_openclaw_is_not_the_users_speech(tmp_path):
    def said(n, text, **more):
        return {"type": "message", "id": f"{n}", "message": {"role": "user", "content": text, **more}}

    others = [{"__openclaw": {"senderIsOwner": False}}, {"provenance": {"kind": "inter_session"}}]
    entries = [
        said(0, "mine"),
        said(1, "[OpenClaw heartbeat poll]"),
        *(said(2 + n, "x", **m) for n, m in enumerate(others)),
    ]
    assert Reader("openclaw").read(write_lines(tmp_path / "s.jsonl", *entries)).texts() == ["mine"]


def test_oh_my_pis_numbered_edits_and_ranges_name_their_files(tmp_path):
    patch = f"*** Begin Patch\n[ports.py#1A2B]\nPUT 2.=2:\n+{NEW}\n*** End Patch\n"
    calls = [("edit", {"input": patch}), ("read", {"path": "ports.py:50-200:raw"})]
    content = [{"type": "toolCall", "id": name, "name": name, "arguments": given} for name, given in calls]
    entries = (
        {"type": "session", "id": "child", "cwd": "/p"},
        {"type": "message", "message": {"role": "assistant", "content": content}},
    )
    reader = Reader("omp").read(write_lines(tmp_path / "2026-12-30T02-14-30-447Z_lead/0-Task.jsonl", *entries))
    assert [(record.target, record.text) for record in reader.records()] == [("/p/ports.py", NEW), ("/p/ports.py", "")]
    assert reader.first.parent == "lead"


def test_continue_keeps_what_its_compaction_dropped_and_tells_a_repeated_prompt_from_the_first(tmp_path):
    file = first_file("continue", tmp_path)
    reader, document = Reader("continue").read(file), json.loads(file.read_text())
    summary = {"message": {"role": "assistant", "content": "Ports."}, "conversationSummary": "Ports."}
    file.write_text(json.dumps(document | {"history": [summary, {"message": {"role": "user", "content": WHY}}]}))
    assert reader.read(file).texts(*kinds.SPEECH) == [ASKED, FIXED, WHY, BECAUSE, "Ports.", WHY]
    assert [record.target for record in undone(reader)] == [reader.records(kinds.USER)[-1].id]


def test_a_row_that_cannot_be_read_keeps_no_other_conversation_out(tmp_path):
    file = first_file("zed", tmp_path)
    change(file, ("INSERT INTO threads (summary, updated_at, data_type, data) VALUES ('', '', 'json', '{}')",))
    reader = Reader("zed").read(file)
    assert FIXED in reader.texts() and reader.skipped == 1
