"""DEJA_DISABLE keeps a conversation out for good, DEJA_QUIET only withholds blocks, and the spool holds no prompt."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from deja.redact.scan import MASK
from deja.store import backups, outline
from deja.store.home import backups_of
from tests.machine import run

OFF = {"DEJA_DISABLE": "1"}
ASKED, SAID = "What is the Norwell severance figure?", "The Norwell severance figure is 96,000 GBP."
QUESTION = "why does parse_port use rsplit?"
ANSWER = "`parse_port` uses rsplit because IPv6 addresses hold colons of their own."
PASSWORD = "Vq7!mossy-Heron"


@pytest.fixture(autouse=True)
def earlier(machine):
    chat = machine.chat().turn("ports are parsed wrongly", ANSWER)
    machine.hook_command()
    machine.deja("index")
    return chat


def now(chat, ago=0):
    """The next line is dated so many seconds ago."""
    chat.time = datetime.now(timezone.utc).replace(tzinfo=None) - timedelta(seconds=ago + 5)
    return chat


def fork_of(machine, chat):
    fork = machine.chat()
    return fork.write(chat.path.read_bytes().replace(chat.session.encode(), fork.session.encode()))


def everything(machine, *flags):
    """All of deja's files, once it has caught up."""
    machine.settle()
    machine.deja("index", *flags)
    found = machine.stored_bytes()
    for backup in backups_of(machine.home):
        assert backups.unpack(backup, str(machine.root / "unpacked"))
        found += (machine.root / "unpacked").read_bytes()
    return found


def ask(machine, tool, env=None, **arguments):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return machine.deja("mcp", stdin=json.dumps(call) + "\n", cwd="shop", env=env).stdout


@pytest.mark.parametrize("first", ["SessionStart", "UserPromptSubmit", "Stop"])
@pytest.mark.parametrize("read_first", [False, True])
def test_a_disabled_conversation_is_never_kept(machine, first, read_first):
    chat = now(machine.chat(), 10).turn(ASKED, SAID)
    if read_first:
        machine.deja("index")
    assert machine.fire(first, session=chat.session, env=OFF, prompt=ASKED, source="startup") == {}
    assert b"Norwell" not in everything(machine)
    now(chat).turn("and Norwell's notice period?", "Norwell gets three months.")  # resumed without the variable
    machine.block("and Norwell's notice period?", session=chat.session)
    assert b"Norwell" not in everything(machine, "--rebuild")
    assert ANSWER in machine.block(QUESTION)


@pytest.mark.parametrize("first", ["SessionStart", "UserPromptSubmit"])
def test_resuming_under_the_variable_spares_what_came_before(machine, earlier, first):
    machine.block(ASKED, session=earlier.session)
    now(earlier, 6).turn(ASKED, "I cannot tell you yet.")
    everything(machine)
    machine.sql("UPDATE events SET id = id - 6000000000")
    machine.fire(first, session=earlier.session, env=OFF, prompt=ASKED, source="resume")
    now(earlier).turn(ASKED, SAID).write(b'{"type":"ai-title","aiTitle":"96,000 for Norwell"}\n')
    assert b"96,000" not in everything(machine, "--rebuild")
    earlier.path.unlink()
    assert machine.hits("rsplit") and machine.hits("cannot tell")


def test_a_disabled_fork_costs_its_origin_nothing(machine):
    origin = now(machine.chat(), 30).turn("uploads hang", "The socket was half closed.")
    fork = fork_of(machine, origin)
    machine.fire("SessionStart", session=fork.session, env=OFF, source="fork")
    now(fork).turn(ASKED, SAID)
    assert b"Norwell" not in everything(machine) and machine.hits("socket")


@pytest.mark.parametrize("origin_read", [False, True])
def test_subagents_and_forks_copies_stay_out_through_a_repair(machine, origin_read):
    chat = machine.chat()
    machine.fire("SessionStart", session=chat.session, env=OFF, source="startup")
    machine.settle()
    now(chat).turn(ASKED, SAID).write(b'{"type":"ai-title","aiTitle":"Norwell terms"}\n')
    subagent = chat.path.with_suffix("") / "subagents/agent-a1.jsonl"
    subagent.parent.mkdir(parents=True)
    subagent.write_bytes(chat.line("user", "look up Norwell", isSidechain=True, agentId="a1"))
    if origin_read:
        machine.deja("index")
    now(fork_of(machine, chat), -60).turn("uploads hang", "The socket was half closed.")
    assert b"Norwell" not in everything(machine) and machine.hits("socket")
    chat.path.unlink()
    with open(machine.home.store, "r+b") as store:
        store.write(b"garbage!" * 64)
    machine.deja("doctor", "--repair", status=None)
    assert b"Norwell" not in everything(machine) and machine.hits("socket")


@pytest.mark.parametrize("fault", ["python", "data"])
def test_the_mark_is_made_while_indexing_has_stopped(machine, tmp_path, fault):
    launcher = machine.root / ".local/lib/deja/hook.sh"
    good, chat = launcher.read_text(), machine.chat()
    if fault == "python":
        launcher.write_text(re.sub(r"(?m)^package=.*", "package=/nowhere", good))
    else:
        shutil.move(machine.home.data, tmp_path / "away")
    for _ in range(2):
        machine.block(f'{ASKED} "session_id": "other"', session=chat.session, env=OFF)
    now(chat).turn(ASKED, SAID)
    launcher.write_text(good) if fault == "python" else shutil.move(tmp_path / "away", machine.home.data)
    assert b"Norwell" not in everything(machine)
    assert [mark.name.rpartition(".")[2] for mark in Path(machine.home.disabled).iterdir()] == [chat.session]


def test_the_worker_of_a_disabled_conversation_indexes_the_others(machine):
    machine.chat().turn("uploads hang", "The socket was half closed.")
    machine.fire("Stop", env=OFF)
    machine.settle()
    assert machine.sql("SELECT 1 FROM records WHERE text LIKE '%half closed%'")


def test_its_mcp_calls_are_not_logged_even_if_the_server_lacks_the_variable(machine):
    assert "IPv6" in ask(machine, "recall", OFF, query="Norwell rsplit")
    assert "DEJA_DISABLE" in ask(machine, "remember", OFF, text="Norwell gets 96,000")
    machine.block(ASKED, session="private", env=OFF)
    assert "IPv6" in ask(machine, "recall", query="Norwell rsplit")
    assert b"Norwell" not in everything(machine)
    machine.fire("Stop", session="private", env=OFF)
    ask(machine, "recall", query="wombat rsplit")
    assert b"wombat" in everything(machine)


def test_a_quiet_run_gets_no_block_and_is_remembered(machine):
    chat, quiet = machine.chat(), {"DEJA_QUIET": "1"}
    assert machine.block(QUESTION, session=chat.session, env=quiet) == ""
    now(chat).turn(ASKED, SAID)
    machine.fire("Stop", session=chat.session, env=quiet)
    machine.settle()
    assert SAID in machine.block(ASKED)


def test_no_file_holds_a_secret_and_the_log_still_has_what_was_asked(machine):
    chat, command = machine.chat(), "psql -h db"
    prompts = ["go on", f"the db password is {PASSWORD}", "go on with the export"]
    error = f"Exit code 2\nFATAL: login refused for DB_PASSWORD={PASSWORD}"
    for prompt in prompts:
        machine.block(prompt, session=chat.session)
        assert PASSWORD.encode() not in machine.stored_bytes()
        machine.deja("index")  # before the agent has written the prompt down
        now(chat).turn(prompt, run(command, error.partition("\n")[2], 2), "Done.")
    machine.fire("PostToolUseFailure", session=chat.session, tool_input={"command": command}, error=error)
    ask(machine, "recall", query=prompts[1])
    assert PASSWORD.encode() not in machine.stored_bytes()
    logged = [entry["prompt"] for entry in machine.json("log", "--all")["entries"]][::-1]
    expected = [*prompts, error.partition("\n")[2], prompts[1]]
    assert logged == [text.replace(PASSWORD, MASK) for text in expected]
    assert machine.json("why")["prompt"] == prompts[-1]
    assert outline.MASK == MASK


def spool_as_released(machine, chat, prompt):
    event = [int(datetime.now().timestamp() * 1e9), 1, "prompt", "claude", chat.session, str(chat.cwd), prompt, ""]
    Path(machine.home.spool).write_text(json.dumps(event) + "\n")


def test_an_install_redacts_an_older_spool_even_if_no_worker_can_run(machine, earlier):
    machine.configure("not toml")
    spool_as_released(machine, earlier, f"the db password is {PASSWORD}")
    machine.deja("install", "--no-index")
    assert PASSWORD.encode() not in machine.stored_bytes() and b"the db password is" in machine.stored_bytes()
    assert ANSWER in machine.deja("export", "-").stdout


@pytest.mark.parametrize("folded", [True, False])
def test_an_upgrade_masks_stored_answers_with_their_titles_events_and_backups(machine, folded):
    chat = now(machine.chat(), 10).turn("deploy it", "What is the database password?").turn("placeholder", "Thanks.")
    machine.deja("index")
    chat.path.unlink()
    spool_as_released(machine, chat, "placeholder" if folded else "tulip4ever")
    if folded:
        machine.deja("index")
    for table, column in (("records", "text"), ("events", "prompt")):
        machine.sql(f"UPDATE {table} SET {column} = 'tulip4ever' WHERE {column} = 'placeholder'")
    machine.sql("UPDATE conversations SET title = 'Deploy with tulip4ever' WHERE session = ?", chat.session)
    with closing(sqlite3.connect(machine.home.store, isolation_level=None)) as db:
        backups.take(machine.home, db)
    machine.sql("UPDATE meta SET value = 2 WHERE key = 'redaction'")
    assert b"tulip4ever" not in everything(machine) and backups_of(machine.home)
    assert machine.sql("SELECT prompt FROM events") == [(MASK,)]
    assert (f"Deploy with {MASK}",) in machine.sql("SELECT title FROM conversations")
