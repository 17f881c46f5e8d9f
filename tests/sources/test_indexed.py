"""Other agents' histories, through `deja index` and out of `deja recall` and `deja show`."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.histories import (
    ASKED,
    FIXED,
    HOMES,
    INJECTED,
    TEST,
    Reader,
    add_message,
    agent_of,
    files_of,
    first_file,
    lay_out,
)
from tests.machine import FIXTURES

ARCHIVE = "SELECT * FROM records ORDER BY id"


def give_aider_a_known_project(machine):
    machine.chat(machine.root / "src" / "portal").turn("what is here?", "A small web server.")


@pytest.mark.parametrize("fixture", HOMES)
def test_an_answer_is_recalled_and_stored_once_without_injected_text(machine, fixture):
    agent = agent_of(fixture)
    file = first_file(fixture, machine.root)
    if agent == "aider":
        give_aider_a_known_project(machine)
    machine.deja("index")

    hit = machine.hits("parse_port host:port last colon", "--agent", agent)[0]
    assert (hit["agent"], hit["project"]) == (agent, "portal")
    assert FIXED in [excerpt["text"] for excerpt in hit["excerpts"]]
    shown = machine.json("show", hit["id"])
    assert shown["turns"][0]["steps"][0]["text"] == ASKED
    assert " ".join(Reader(agent).source.resume(hit["session"])) in (shown["resume"] or "")
    assert INJECTED.encode() not in machine.stored_bytes()

    archive = machine.sql(ARCHIVE)
    shutil.copy(file, file.with_name("copy")).replace(file)  # a new inode, so that all of it is read again
    machine.deja("index")
    assert machine.sql(ARCHIVE) == archive
    assert machine.sql("SELECT path FROM files WHERE error != '' OR skipped OR NOT records") == []


@pytest.mark.parametrize("order", [("codex-0.130", "codex-migrated"), ("codex-migrated", "codex-0.130")])
def test_a_codex_session_in_its_old_and_its_migrated_form_is_stored_once(machine, order):
    for fixture in order:
        lay_out(fixture, machine.root)
        machine.deja("index")
    assert machine.sql("SELECT agent, turns FROM conversations") == [("codex", 3)]
    assert machine.sql("SELECT text, outcome FROM records WHERE kind = 'run' ORDER BY id") == [(TEST, 1), (TEST, 0)]
    counts = dict(machine.sql("SELECT kind, count(*) FROM records GROUP BY kind"))
    assert (counts["user"], counts["agent"], counts["edit"], counts["usage"]) == (3, 3, 1, 6)


RELOCATIONS = [  # fixture, variable, and what the variable stands for
    ("codex", "CODEX_HOME", ".codex"),
    ("gemini", "GEMINI_CLI_HOME", ""),
    ("qwen", "QWEN_HOME", ".qwen"),
    ("qwen", "QWEN_RUNTIME_DIR", ".qwen"),
    ("copilot", "COPILOT_HOME", ".copilot"),
    ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
    ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions/--home-dev-src-portal--"),
    ("opencode", "XDG_DATA_HOME", ".local/share"),
    ("opencode", "OPENCODE_DB", ".local/share/opencode/opencode.db"),
    ("aider", "AIDER_CHAT_HISTORY_FILE", "src/portal/.aider.chat.history.md"),
    ("cursor-cli", "CURSOR_DATA_DIR", ".cursor"),
    ("cline", "CLINE_DIR", ".cline"),
    ("cline", "CLINE_DATA_DIR", ".cline/data"),
    ("cline", "CLINE_SESSION_DATA_DIR", ".cline/data/sessions"),
    ("goose", "XDG_DATA_HOME", ".local/share"),
]


@pytest.mark.parametrize(("fixture", "variable", "place"), RELOCATIONS)
def test_relocated_history_is_found(machine, tmp_path, fixture, variable, place):
    lay_out(fixture, tmp_path / "elsewhere")
    machine.deja("index", env={variable: str(tmp_path / "elsewhere" / place), "DEJA_DATA_DIR": machine.home.data})
    assert machine.sql("SELECT DISTINCT agent FROM conversations") == [(agent_of(fixture),)]


def test_gooses_root_can_be_moved(tmp_path):
    moved = tmp_path / "root/data/sessions/sessions.db"
    moved.parent.mkdir(parents=True)
    first_file("goose", tmp_path).rename(moved)
    assert files_of("goose", tmp_path, GOOSE_PATH_ROOT=str(tmp_path / "root")) == [moved]


@pytest.mark.parametrize("agent", ["opencode", "goose", "cursor"])
def test_a_commit_that_is_only_in_the_log_is_indexed(machine, agent):
    with closing(sqlite3.connect(first_file(agent, machine.root), isolation_level=None)) as writer:
        writer.execute("SELECT * FROM sqlite_master").fetchall()
        machine.deja("index")
        add_message(agent, writer, "why does the zeppelin exporter hang?")
        machine.deja("index")
        assert [hit["agent"] for hit in machine.hits("zeppelin exporter")] == [agent]


def test_a_store_that_cannot_be_read_is_reported_and_stops_no_other(machine):
    lay_out("pi", machine.root)
    rollout = first_file("codex-migrated", machine.root)
    rollout.write_bytes(rollout.read_bytes()[:2000])
    with closing(sqlite3.connect(first_file("opencode", machine.root))) as db:
        db.execute("ALTER TABLE part RENAME COLUMN data TO body")
    said = machine.deja("index", status=None).stderr
    assert "cut short" in said and "no such column" in said
    assert machine.sql("SELECT agent FROM conversations") == [("pi",)]


def test_the_support_table_lists_every_agent():
    table = (FIXTURES.parent.parent / "docs" / "agents.md").read_text()
    assert [agent for agent in map(agent_of, HOMES) if f"(`{agent}`)" not in table] == []
