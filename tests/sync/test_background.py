"""Once it is set up, it goes on by itself and speaks only of trouble that lasts."""

import os
import shutil
import time

from deja.setup.doctor import sync_checks
from deja.store import syncing
from deja.sync import background, peers
from tests.stores import FIX, solved
from tests.sync import fleet as on
from tests.sync.servers import eventually


def test_a_conversation_leaves_when_it_ends(desk, shared):
    on.through(desk, shared)
    chat = solved(desk)
    desk.fire("SessionEnd", session=chat.session)
    eventually(lambda: FIX.encode() in on.opened(shared, desk), 60)


def test_otherwise_it_waits_out_the_interval_whatever_the_clock_says(desk, shared):
    on.through(desk, shared)
    assert not background.is_due(desk.home)
    for shift in (-background.INTERVAL - 1, 86400):
        os.utime(syncing.path(desk.home, syncing.PEERS), (time.time() + shift,) * 2)
        assert background.is_due(desk.home)


def test_a_peer_that_has_failed_for_days_is_told_once(desk, shared):
    def fails(days):
        (peer,) = peers.load(desk.home)
        peer.failing_since -= days * 86400 * bool(peer.failing_since)
        peers.put(desk.home, peer)
        with on.at(desk):
            background.sync_all(desk.home)

    def told():
        return desk.fire("UserPromptSubmit", prompt="hello").get("systemMessage", "")

    on.through(desk, shared)
    shutil.rmtree(shared)
    for days in (0, 2):
        fails(days)
    assert not syncing.notice(desk.home)
    fails(1)
    assert "failing for 3 days" in told()
    fails(9)
    assert not told()
    (finding,) = sync_checks.peers(desk.home)
    assert finding.status == "warn" and "last synced" in finding.detail and "missing or empty" in finding.detail
    assert "missing or empty" in desk.deja("sync", "--status").stdout


def test_deletions_that_wait_are_told_of_and_settled_by_hand(desk, laptop):
    for _ in range(6):
        solved(desk)
    on.meet(laptop, desk)
    on.forgets(laptop, matching="quokka")
    on.meet(laptop, desk)
    assert "deja sync --status" in syncing.notice(desk.home) and not syncing.notice(desk.home)
    assert "--yes" in desk.deja("sync", stdin="y\n").stdout
    assert "Deleted 6 records" in desk.deja("sync", "--yes").stdout
