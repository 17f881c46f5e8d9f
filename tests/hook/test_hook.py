"""The prompt hook as `deja install` registers it."""

import fcntl
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from deja.hook import windows
from deja.setup import bytecode
from deja.store.lock import locked
from tests.machine import REPOSITORY

QUESTION = "why does parse_port use rsplit?"
ANSWER = "`parse_port` uses rsplit because IPv6 addresses hold colons of their own."

# All that a prompt may load beyond deja's preloaded modules and what the interpreter starts with.
C_MODULES = {"__future__", "_json", "_sqlite3", "gc", "math", "unicodedata", "zlib"}


@pytest.fixture
def chat(machine):
    chat = machine.chat().turn("ports are parsed wrongly", ANSWER)
    machine.hook_command()
    machine.deja("index")
    return chat


def payload(machine, **fields):
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "cwd": str(machine.project()),
        "prompt": QUESTION,
    }
    return json.dumps(event | fields).encode()


def pipe(machine, data):
    done = subprocess.run(machine.hook_command(), input=data, env=machine.env, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def logged(machine):
    return Path(machine.home.log).read_text()


def test_a_question_gets_the_earlier_answer_with_its_source(machine, chat):
    block = machine.block(QUESTION)
    assert ANSWER in block
    assert f"[{machine.hits('rsplit')[0]['id']}:1 2026-03-04 claude]" in block


def test_a_subfolder_shares_the_project_and_another_project_does_not(machine, chat):
    (machine.project() / "src").mkdir()
    assert ANSWER in machine.block(QUESTION, machine.project() / "src")
    assert machine.block(QUESTION, "blog") == ""


def test_the_live_conversation_is_not_recalled_to_itself(machine, chat):
    assert machine.block(QUESTION, session=chat.session) == ""


def test_a_fork_is_not_given_what_it_copied(machine, chat):
    fork = machine.chat(date="2026-03-05")
    fork.write(chat.path.read_bytes().replace(chat.session.encode(), fork.session.encode())).turn("go on", "Done.")
    machine.deja("index")
    assert machine.block(QUESTION, session=fork.session) == ""
    assert machine.block(QUESTION).count("IPv6") == 1


def test_evidence_is_given_once_until_compaction(machine, chat):
    assert ANSWER in machine.block(QUESTION, session="one")
    assert machine.block("remind me why parse_port has rsplit", session="one") == ""
    assert ANSWER in machine.block(QUESTION, session="two")
    machine.fire("SessionStart", session="one", source="compact")
    assert ANSWER in machine.block(QUESTION, session="one")


@pytest.mark.parametrize("tag", ["<task-notification>", "<system-reminder>", '<cross-session-message from="a">'])
def test_a_machine_prompt_gets_nothing_and_uses_nothing_up(machine, chat, tag):
    assert machine.block(f"{tag}{QUESTION}", session="one") == ""
    assert ANSWER in machine.block(QUESTION, session="one")


def test_the_hook_can_be_switched_off(machine, chat):
    assert machine.block(QUESTION, env={"DEJA_DISABLE": "1"}) == ""
    assert ANSWER in machine.block(QUESTION, env={"DEJA_DISABLE": "0"})


def test_a_new_exclusion_holds_from_the_next_prompt(machine, chat):
    machine.configure('[projects]\nexclude = ["shop"]\n')
    assert machine.block(QUESTION) == ""
    machine.settle()
    assert machine.block(QUESTION) == ""


@pytest.mark.parametrize("event", ["Stop", "SessionEnd", "UserPromptSubmit"])
def test_what_was_just_solved_is_indexed_in_the_background(machine, chat, event):
    machine.chat().turn("uploads hang", "`flush_chunks` stalled because the socket was half closed.")
    machine.fire(event, prompt="thanks")
    machine.settle()
    assert "half closed" in machine.block("why did flush_chunks stall?")


def test_the_first_prompt_builds_a_missing_store(machine):
    machine.chat().turn("ports are parsed wrongly", ANSWER)
    assert machine.block(QUESTION) == ""
    machine.settle()
    assert ANSWER in machine.block(QUESTION)


def test_an_unchanged_history_starts_no_worker(machine, chat):
    before = os.stat(machine.home.watch).st_mtime_ns
    machine.block(QUESTION)
    machine.settle()
    assert os.stat(machine.home.watch).st_mtime_ns == before


def test_the_worker_holds_none_of_the_hooks_pipes(machine, chat):
    with closing(sqlite3.connect(machine.home.store)) as db:
        db.execute("BEGIN IMMEDIATE")  # keeps the worker alive, and waiting
        machine.chat().turn("more", "Work.")
        machine.fire("Stop")  # returns only once both pipes have closed
        with open(machine.home.lock) as lock, pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_the_hook_answers_while_the_ingester_writes(machine, chat):
    with locked(machine.home), closing(sqlite3.connect(machine.home.store)) as db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("DELETE FROM passages")
        assert ANSWER in machine.block(QUESTION)


@pytest.mark.parametrize(
    "data", [b"", b"not json", b"[]", b'{"prompt": ', b"\xff\xfe\0", b"[" * 100_000 + b"}"], ids=len
)
def test_bad_input_is_silent_and_logged(machine, chat, data):
    assert pipe(machine, data) == b""
    assert "JSON" in logged(machine)


@pytest.mark.parametrize("fields", [{"prompt": 7}, {"prompt": None}, {"hook_event_name": "Unheard"}, {"cwd": "/\0"}])
def test_fields_of_the_wrong_kind_are_silent(machine, chat, fields):
    assert pipe(machine, payload(machine, **fields)) == b""


def test_lone_surrogates_and_a_foreign_locale_do_no_harm(machine, chat):
    machine.chat().turn("кнопка", "`render_badge` падал, потому что шрифт не знает 😀 \ud83d\u2028точка.")
    machine.deja("index")
    block = machine.block("почему падал render_badge? \udce9\0", env={"PYTHONIOENCODING": "cp1252", "LANG": "C"})
    assert "шрифт не знает 😀 \ufffd" in block
    assert "\u2028" not in block


@pytest.mark.parametrize("answered", [True, False])
def test_a_pipe_that_never_closes_does_not_hold_the_hook(machine, chat, answered):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": machine.env}
    with subprocess.Popen(machine.hook_command(), **options) as hook:
        hook.stdin.write(payload(machine) if answered else b"")
        hook.stdin.flush()
        assert hook.wait(timeout=30) == 0
        assert (b"IPv6" in hook.stdout.read()) == answered
    assert answered or "deadline" in logged(machine)


@pytest.mark.parametrize("filler", ["a-", "lorem ipsum ", "}", "\n", "汉"])
def test_a_huge_paste_passes(machine, chat, filler):
    reply = pipe(machine, payload(machine, prompt=filler * (5_000_000 // len(filler.encode()))))
    assert reply == b""


def test_a_corrupt_store_is_silent_and_logged(machine, chat):
    with open(machine.home.store, "r+b") as store:
        store.write(b"garbage!" * 64)
    assert machine.block(QUESTION) == ""
    assert "doctor" in logged(machine)


def test_a_newer_store_is_left_alone(machine, chat):
    machine.sql("PRAGMA user_version = 999")
    assert machine.block(QUESTION) == ""
    machine.fire("Stop")
    machine.settle()
    assert machine.sql("PRAGMA user_version") == [(999,)]
    assert "upgrade deja" in logged(machine)


def test_search_tables_of_another_release_are_rebuilt_on_the_next_prompt(machine, chat):
    machine.sql("UPDATE meta SET value = 0 WHERE key = 'derivation'")
    assert machine.block(QUESTION) == ""
    machine.settle()
    assert ANSWER in machine.block(QUESTION)


def test_a_prompt_loads_only_the_fast_zone(machine, chat):
    def imported(code, *arguments, data=b""):
        command = [sys.executable, "-I", "-S", "-X", "importtime", "-c", code, *arguments]
        done = subprocess.run(command, input=data, env=machine.env, capture_output=True, check=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}, done.stdout

    boot = "import sys; sys.path.append(sys.argv[1]); from deja.hook.main import main; main(*sys.argv[2:])"
    data = payload(machine, prompt=f"{QUESTION} é\nKeyError: 'port_name'\nparse_port rsplit IPv6 colons addresses")
    loaded, reply = imported(boot, str(REPOSITORY), machine.home.data, machine.home.config, data=data)
    loaded -= imported("pass")[0] | (imported("import _sqlite3")[0] if sys.version_info >= (3, 14) else set())
    assert b"IPv6" in reply
    assert loaded - bytecode.modules(bytecode.FAST_ZONE).keys() - {"deja"} <= C_MODULES


def test_a_stated_context_window_is_noted(machine, chat):
    machine.fire("Stop", session="one", context_window={"context_window_size": 1_000_000})
    assert windows.stated(machine.home, "claude", "one") == 1_000_000
