"""Processes that die, race or cannot run, and files that are out to stop the ingester."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sqlite_utils import Migrations

from deja.index import writer
from deja.ingest import readers, run
from deja.ingest.writer import Writer
from deja.sources.base import Source
from deja.sources.formats import jsonl, lines
from deja.store import backups, lock, schema, versions
from deja.store.home import backups_of
from tests.machine import DEJA, edit
from tests.machine import run as command
from tests.stores import QUESTION, content, die, forked, ingest, said, search_tables, solved, start_afresh

KILLS = 50  # in ingest, and as many again in an upgrade


def some_history(machine):
    for n in range(4):
        chat = machine.chat(("shop", "blog")[n % 2], f"2026-03-0{n + 1}")
        for turn in range(3):
            failure = command("pytest", f"E  KeyError: 'rate{n}{turn}'", exit=1)
            chat.turn(f"mend report{turn}", failure, edit("a.py", "x", f"y{turn}"), command("pytest"), f"Mended {n}.")


def calls_made(action, fatal=None, fate=die):
    """Count the calls into SQLite and the operating system, dying at one of them."""
    count = 0

    def profile(frame, event, function):
        nonlocal count
        if event == "c_call" and (function.__module__ == "posix" or function.__name__.startswith("execute")):
            count += 1
            if count == fatal:
                fate()

    sys.setprofile(profile)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def assert_kills_change_nothing(machine, reset):
    """Half of the kills fall between two calls, and half at a moment, which may be within a commit."""

    def state():
        return content(machine), search_tables(machine)["passages"], machine.sql("PRAGMA integrity_check")

    reset()
    calls = calls_made(lambda: ingest(machine))
    clean = state()
    reset()
    started = time.monotonic()
    forked(lambda: ingest(machine))
    seconds = time.monotonic() - started
    chance, killed = random.Random(1), 0
    for point in range(KILLS):
        reset()
        share = (point + chance.random()) / KILLS
        if point % 2:
            status = forked(lambda: ingest(machine), kill_after=share * seconds)
        else:
            status = forked(lambda share=share: calls_made(lambda: ingest(machine), fatal=1 + int(share * calls)))
        assert status in (0, -signal.SIGKILL)
        killed += bool(status)
        assert ingest(machine).unreadable == []
        assert state() == clean, point
    assert killed >= KILLS // 2 - 1


def test_a_kill_at_any_point_of_ingest_loses_and_doubles_nothing(machine, monkeypatch):
    some_history(machine)
    monkeypatch.setattr(run, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(lines, "BATCH_BYTES", 3000)
    assert_kills_change_nothing(machine, lambda: start_afresh(machine))
    assert len(said(machine)) == 24


@pytest.fixture
def next_release(monkeypatch):
    """Call it to become a deja whose store has one more format, with a step that must not run twice."""

    def m002_mark_replies(db):
        db.execute("ALTER TABLE events ADD COLUMN extra")
        db.execute("UPDATE records SET text = text || ' (migrated)' WHERE kind = 'agent'")
        db.execute(f"PRAGMA user_version = {versions.FORMAT}")

    def upgrade():
        migrations = Migrations("deja")
        for step in schema.migrations._migrations:
            migrations(name=step.name)(step.fn)
        migrations()(m002_mark_replies)
        monkeypatch.setattr(schema, "migrations", migrations)
        for name in ("FORMAT", "DERIVATION"):
            monkeypatch.setattr(versions, name, getattr(versions, name) + 1)

    return upgrade


def test_a_kill_at_any_point_of_an_upgrade_loses_and_doubles_nothing(machine, next_release):
    some_history(machine)
    ingest(machine)
    shutil.rmtree(machine.transcripts)
    old = shutil.copytree(machine.home.data, machine.root / "old")
    next_release()

    def reset():
        start_afresh(machine)
        shutil.copytree(old, machine.home.data)

    assert_kills_change_nothing(machine, reset)
    assert said(machine, "agent").count("Mended 0. (migrated)") == 3


def test_racing_upgrades_migrate_once_after_a_backup(machine, next_release):
    machine.chat().turn("hello", "Hello.")
    ingest(machine)
    next_release()
    children = [os.fork() or os._exit(forked(lambda: ingest(machine))) for _ in range(10)]
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 10
    assert said(machine, "agent") == ["Hello. (migrated)"]
    (backup,) = backups_of(machine.home)
    assert backups.unpack(backup, machine.home.store) and said(machine, "agent") == ["Hello."]


def test_a_backup_of_an_older_format_is_migrated_when_it_is_restored(machine, next_release):
    from deja.archive.repair import repair

    machine.chat().turn("hello", "Hello.")
    ingest(machine)
    shutil.rmtree(machine.transcripts)
    next_release()
    ingest(machine)
    os.unlink(machine.home.store)
    assert repair(machine.home).restored == 2
    assert said(machine, "agent") == ["Hello. (migrated)"]


def workers(machine):
    listing = subprocess.run(["ps", "-axww", "-o", "pid=,ppid=,args="], capture_output=True, text=True, check=True)
    found = [line.split() for line in listing.stdout.splitlines() if f"follow() {machine.home.data}" in line]
    pids = {int(fields[0]) for fields in found}
    return {int(fields[0]) for fields in found if int(fields[1]) not in pids}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_fifty_hooks_at_once_share_one_worker(machine):
    some_history(machine)
    solved(machine)
    hook = machine.hook_command()
    # The worker waits for the store until all hooks are done, so that none of them can follow it with a second.
    machine.home.create()
    blocker = sqlite3.connect(machine.home.store, isolation_level=None)
    blocker.execute("BEGIN EXCLUSIVE")
    payload = {"hook_event_name": "UserPromptSubmit", "cwd": str(machine.project()), "prompt": QUESTION}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hooks = []
    for _ in range(50):
        hooks.append(subprocess.Popen(hook, env=machine.env, **pipes))
        hooks[-1].stdin.write(json.dumps(payload).encode() + b"\n")
        hooks[-1].stdin.flush()
    assert [(*each.communicate(timeout=60), each.returncode) for each in hooks] == [(b"", b"", 0)] * 50
    assert len(workers(machine)) == 1
    assert os.path.getsize(machine.home.lock) == 1
    blocker.close()
    eventually(lambda: not workers(machine))
    assert len(said(machine)) == 26


def test_a_killed_worker_is_replaced_at_the_next_event(machine):
    solved(machine)
    machine.hook_command()
    machine.home.create()
    blocker = sqlite3.connect(machine.home.store, isolation_level=None)
    blocker.execute("BEGIN EXCLUSIVE")
    machine.fire("Stop")
    (worker,) = workers(machine)
    os.kill(worker, signal.SIGKILL)
    machine.settle()
    blocker.close()
    machine.fire("Stop")
    machine.settle()
    assert len(said(machine)) == 2


def test_a_worker_that_cannot_run_is_not_started_again_and_again(machine):
    solved(machine)
    machine.hook_command()
    machine.configure("not toml")

    def failures_after(events):
        for _ in range(events):
            os.utime(machine.home.lock) if os.path.exists(machine.home.lock) else None  # no time passes
            machine.fire("Stop")
            machine.settle()
        eventually(lambda: not workers(machine))
        return Path(machine.home.log).read_text().count("does not parse")

    assert failures_after(6) == lock.FREE_STARTS
    machine.configure("")
    machine.fire("Stop")
    machine.settle()
    assert len(said(machine)) == 2 and os.path.getsize(machine.home.lock) == 0


def test_the_pause_after_failures_ends_by_itself(machine):
    solved(machine)
    machine.hook_command()
    machine.home.create()
    Path(machine.home.lock).write_bytes(bytes(40))
    os.utime(machine.home.lock, (0, time.time() - lock.LONGEST_PAUSE))
    machine.fire("Stop")
    machine.settle()
    assert len(said(machine)) == 2


def test_odd_things_among_the_transcripts_hold_nothing_up(machine):
    folder = solved(machine).path.parent
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "dangling.jsonl").symlink_to("nowhere")
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    (folder / "folder.jsonl").mkdir()
    (folder / "up").symlink_to("..")
    (folder / "noise.jsonl").write_bytes(random.Random(1).randbytes(100_000))
    summary = machine.json("index")
    assert summary["conversations"] == {"claude": 1} and len(said(machine)) == 2
    assert summary["unreadable"] and all("loop.jsonl" in problem for problem in summary["unreadable"])


def failing_on(monkeypatch, bad, fault):
    read = Source.read
    monkeypatch.setattr(Source, "read", lambda self, path, at: fault() if path == bad else read(self, path, at))


@pytest.mark.parametrize("fault", [die, lambda: time.sleep(60)], ids=["dies", "hangs"])
@pytest.mark.parametrize("parallel", [False, True])
def test_a_file_that_kills_its_reader_is_set_apart(machine, monkeypatch, fault, parallel):
    some_history(machine)
    bad = str(solved(machine).path)
    monkeypatch.setattr(readers, "TASK_SECONDS", 1 if fault is not die else 300)
    monkeypatch.setattr(readers, "PARALLEL_BYTES", 0 if parallel else 1 << 30)
    with monkeypatch.context() as patch:
        failing_on(patch, bad, die)
        forked(lambda: ingest(machine))
    start = machine.sql("SELECT count(*) FROM files WHERE error != ''")
    if start == [(1,)]:  # children did the reading, so the first run has already got past it
        machine.sql("UPDATE files SET retry_at = 1 WHERE error != ''")
    failing_on(monkeypatch, bad, fault)
    assert ingest(machine).unreadable == [f"{bad}: reading it killed the reader, or took too long"]
    assert len(said(machine)) == 24
    assert ingest(machine).unreadable == []


def test_a_read_error_keeps_the_files_place_and_is_tried_again_later(machine, monkeypatch):
    chat = solved(machine)
    ingest(machine)
    cursor = machine.sql("SELECT cursor, records FROM files")
    chat.turn("one more")
    with monkeypatch.context() as patch:
        failing_on(patch, str(chat.path), lambda: os.read(-1, 1))
        assert ingest(machine).unreadable == [f"{chat.path}: Bad file descriptor"]
    assert machine.sql("SELECT cursor, records FROM files") == cursor
    assert ingest(machine).files == 0
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 61)
    assert ingest(machine).files == 1
    assert said(machine)[2:] == ["one more"] and machine.sql("SELECT error, failures FROM files") == [("", 0)]


def test_a_file_that_cannot_be_stored_leaves_no_part_and_stops_no_other(machine, monkeypatch):
    some_history(machine)
    bad = solved(machine, "new")
    os.utime(bad.path, (1e9, 1e9))
    add = Writer.add
    monkeypatch.setattr(Writer, "add", lambda self, new: add(self, new) // (new.file != str(bad.path)))
    (problem,) = ingest(machine).unreadable
    assert problem.startswith(f"{bad.path}: ZeroDivisionError") and len(said(machine)) == 24
    tables = search_tables(machine)
    ingest(machine, rebuild=True)
    assert search_tables(machine) == tables


def test_a_fault_in_deriving_passages_loses_no_record(machine, monkeypatch):
    chat = solved(machine)
    ingest(machine)
    chat.turn("one more")
    monkeypatch.setattr(writer, "derive", lambda *_: 1 / 0)
    assert "is not searchable" in ingest(machine).unreadable[0]
    assert len(said(machine)) == 3


def peak_megabytes(machine):
    """Of the largest process of `deja index`. A fresh parent, since a child starts with its parent's peak."""
    code = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1)[2])"
    done = subprocess.run([sys.executable, "-c", code, DEJA, "index"], env=machine.env, capture_output=True, check=True)
    return int(done.stdout.split()[-1]) / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def test_memory_is_bounded_whatever_the_size_of_a_file_or_a_line(machine):
    chat = machine.chat().turn("begin")
    chat.turn("a paste of 20 MB " + "lorem ipsum " * 1_700_000, "Wombat follows the paste.")
    chat.write(chat.line("user", "x" * (jsonl.MAX_LINE + 1)), b'{"a":[' + b"[]," * 5_000_000 + b"0]}\n")
    filler = chat.line("progress", "y" * (1 << 20))
    chat.write(*[filler] * 330)
    with chat.path.open("ab") as file:  # a hole reads as a run of NULs, and takes no disk space
        file.truncate(file.tell() + (200 << 20))
    chat.write(b"\n").turn("numbat at the very end")
    assert chat.path.stat().st_size > 600e6
    try:
        assert peak_megabytes(machine) < 300
    finally:
        chat.path.unlink()
    assert machine.sql("SELECT skipped FROM files") == [(3,)]
    assert [text[:6] for text in said(machine)] == ["begin", "a past", "Wombat", "numbat"]
    assert os.path.getsize(machine.home.store) < 2e6  # a message is kept up to a million characters
