"""Among many transcripts, a worker looks through them all only when what is watched cannot tell it the news."""

import os
import time

import pytest

from deja.ingest import run, scan
from deja.ingest.worker import work
from deja.store import lock, tally, watch
from tests.stores import ingest


@pytest.fixture
def chats(machine, monkeypatch):
    """One that is not watched, and one that is."""
    monkeypatch.setattr(watch, "MANY_FILES", 1)
    monkeypatch.setattr(scan, "WATCHED_FILES", 1)
    old, new = (machine.chat().turn("hello", "Hello.") for _ in range(2))
    os.utime(old.path, (0, 0))
    ingest(machine)
    return old, new


def turns_after_a_worker(machine):
    work(machine.home, lock.try_lock(machine.home))
    return machine.sql("SELECT sum(turns) FROM conversations")[0][0]


def test_a_turn_in_a_watched_transcript_takes_no_sweep_and_does_not_put_off_the_next(machine, chats, monkeypatch):
    swept = os.stat(machine.home.watch).st_mtime_ns
    monkeypatch.setattr(run, "scan", None)
    for count in (3, 4):
        chats[1].turn("one more", "Done.")
        assert turns_after_a_worker(machine) == count
        assert not watch.is_stale(machine.home)
    assert os.stat(machine.home.watch).st_mtime_ns == swept


@pytest.mark.parametrize("cause", ["asked", "due", "new conversation", "config"])
def test_a_transcript_that_is_not_watched_is_read_by_the_next_sweep(machine, chats, cause):
    chats[0].turn("resumed", "Done.")
    assert turns_after_a_worker(machine) == 2
    if cause == "asked":
        lock.set_dirty(machine.home)
    elif cause == "due":
        os.utime(machine.home.watch, (0, time.time() - watch.SWEEP_SECONDS - 1))
    elif cause == "config":
        machine.configure("[hook]\nnotice = false\n")
    else:
        machine.chat().turn("another", "Done.")
    assert turns_after_a_worker(machine) == 3 + (cause == "new conversation")
    assert not os.path.exists(machine.home.unswept)


def test_the_end_of_a_turn_asks_for_a_sweep_unless_its_transcript_is_watched(machine, chats):
    machine.hook_command()
    with lock.locked(machine.home):  # so that no worker takes the request
        machine.fire("Stop", transcript_path=str(chats[1].path))
        assert os.path.exists(machine.home.dirty) and not os.path.exists(machine.home.unswept)
        machine.fire("Stop", transcript_path=str(chats[0].path))
        assert os.path.exists(machine.home.unswept)


def test_the_tally_never_claims_more_than_a_pass_without_a_count_left(machine, chats):
    with run.holding(machine.home), run.opened(machine.home, counted=False) as writer:
        writer.db.execute("DELETE FROM records WHERE id = (SELECT max(id) FROM records)")
    ingest(machine)
    records = machine.sql("SELECT count(*) FROM records")[0][0]
    with open(tally.path(machine.home)) as file:
        assert file.read().split() == ["0", str(records), "0"]
    assert not os.path.exists(machine.home.log)


def test_a_pass_without_a_sweep_does_not_bring_back_a_list_that_was_deleted(machine, chats):
    stamps = watch.saved(machine.home)
    os.unlink(machine.home.watch)
    watch.save(machine.home, stamps, swept=False)
    assert watch.is_sweep_due(machine.home)
