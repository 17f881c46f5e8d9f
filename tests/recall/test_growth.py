"""The short cuts that a large history takes give the answers that a small one does."""

import os
import time

import pytest

from deja.index import reader
from deja.ingest import fresh, scan
from deja.recall.search import candidates, find
from deja.store import lock, watch
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.stores import ingest, project_of


@pytest.mark.parametrize("newer_elsewhere", [0, 45])
def test_a_large_projects_latest_conversations_are_found_however_long_ago(machine, monkeypatch, newer_elsewhere):
    chats = [machine.chat("shop", f"2026-03-0{day}").turn("mend the till") for day in (2, 4, 1, 3)]
    for _ in range(1 + newer_elsewhere):
        machine.chat("blog", "2026-03-05").turn("draft the post")
    ingest(machine)
    monkeypatch.setattr(reader, "_LARGE", 0)
    with Store(machine.home) as store:
        found = reader.latest_conversations(Scope.by_hand(store), project_of(machine, chats[0]), 2)
    assert [each.session for each in found] == [chats[1].session, chats[3].session]


def test_a_literal_scan_that_ends_early_has_the_newest(machine, monkeypatch):
    chats = [machine.chat(date=f"2026-03-0{day}").turn("is it c++", "Yes.") for day in (1, 2, 3, 4)]
    chats[0].time = chats[3].time.replace(day=9)  # it ended last, but said that first
    chats[0].turn("go on")
    ingest(machine)
    monkeypatch.setattr(find, "SCANNED_AT_ONCE", 1)
    with Store(machine.home) as store:
        hits = find.search(Scope.by_hand(store), "++", 2).hits
    assert [hit.conversation.session for hit in hits] == [chats[3].session, chats[2].session]


def test_among_many_files_a_command_reads_what_is_watched_and_leaves_the_sweep_to_the_worker(machine, monkeypatch):
    def turns():
        fresh.fresh_store(machine.home)[0].close()
        return machine.sql("SELECT sum(turns) FROM conversations")[0][0]

    requests = []
    monkeypatch.setattr(watch, "MANY_FILES", 1)
    monkeypatch.setattr(lock, "request_indexing", requests.append)
    chat, _ = (machine.chat().turn("hello") for _ in range(2))
    ingest(machine)
    chat.turn("one more")
    assert turns() == 3
    monkeypatch.setattr(scan, "scan", None)
    assert (turns(), requests) == (3, [])
    os.utime(machine.home.watch, (0, time.time() - watch.SWEEP_SECONDS - 1))
    assert (turns(), requests) == (3, [machine.home])


def test_a_word_that_is_everywhere_is_looked_for_lately_unless_too_little_of_it_is_there(machine, monkeypatch):
    def found(query, limit=1):
        with Store(machine.home) as store:
            return [hit.conversation.session for hit in find.search(Scope.by_hand(store), query, limit).hits]

    best = machine.chat(date="2026-01-01").turn("ledger ledger ledger vault", "The ledger.")
    old = [machine.chat(date="2026-01-02").turn(f"open vault {'x' * n}", "Opened.").turn("go on") for n in range(7)]
    for day in range(1, 17):
        machine.chat(date=f"2026-03-{day:02}").turn("mend the ledger, the till and the shop's door").turn("go on")
    ingest(machine)
    assert found("ledger") == [best.session]
    monkeypatch.setattr(candidates, "EVERYWHERE", 7)
    assert found("ledger") not in ([], [best.session])
    assert found('"ledger"') == [best.session]
    assert len(found("ledger", 20)) == 17
    assert set(found("vault", 2)) <= {chat.session for chat in (best, *old)} and found("vault")


@pytest.mark.parametrize("in_a_worker", [False, True])
def test_the_current_projects_files_are_read_first(machine, monkeypatch, in_a_worker):
    ingest(machine)
    own = machine.chat("blog").turn("draft the post")
    os.utime(own.path, (0, 0))
    for _ in range(3):
        machine.chat("shop").turn("mend the till")
    monkeypatch.setattr(scan, "FIRST_HERE", 2)
    monkeypatch.setenv("PWD", str(machine.project("blog" if in_a_worker else "shop")))
    monkeypatch.chdir("/" if in_a_worker else machine.project("blog"))
    with Store(machine.home) as store:
        assert scan.scan(store.db).pending[0].path == str(own.path)
