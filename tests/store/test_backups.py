"""Backups are taken after an import, chosen by what they hold, and never displaced by an emptied store."""

import os
import shutil
import time
from pathlib import Path

import pytest

from deja.archive.forget import Selection, forget
from deja.archive.repair import repair
from deja.store import backups, integrity, tally
from deja.store.home import backups_of
from tests.machine import Machine
from tests.stores import back_up, content, die, exported, forked, ingest, said, solved, take


def dated(backup, days):
    """As it is named and stamped by a clock that is some days ahead."""
    moment = time.time() + days * 86400
    os.utime(backup, (moment, moment))
    return backup.rename(backup.with_name(time.strftime("store-%Y%m%dT%H%M%SZ-routine.db.zst", time.gmtime(moment))))


def delete_rows(machine):
    for table in ("records", "conversations", "places", "projects", "aliases"):
        machine.sql(f"DELETE FROM {table}")


LOSSES = {
    "deleted": lambda machine: os.unlink(machine.home.store),
    "zero bytes": lambda machine: os.truncate(machine.home.store, 0),
    "all rows": delete_rows,
    "some rows": lambda machine: machine.sql("DELETE FROM records WHERE kind = 'agent'"),
}


@pytest.mark.parametrize("killed", [False, True])
def test_imported_history_is_backed_up_at_once_or_by_the_next_pass(machine, tmp_path, monkeypatch, killed):
    other = Machine(tmp_path / "other")
    solved(other)
    other.deja("index")
    path = exported(other)
    ingest(machine)
    dated(back_up(machine), -0.1)
    with monkeypatch.context() as patch:
        patch.setattr(backups, "take", (lambda *_: die()) if killed else backups.take)
        assert bool(forked(lambda: take(machine, path))) == killed
    if killed:
        ingest(machine)
    os.unlink(machine.home.store)
    repair(machine.home)
    assert content(machine) == content(other)


def test_the_fullest_backups_are_kept_and_restored_whatever_the_clock_said(machine):
    chat = machine.chat()
    for days in (365, 200, -3, -900):
        chat.turn(f"with the clock at {days}")
        ingest(machine)
        for extra in backups_of(machine.home):  # the routine one, which is due while all others are dated ahead
            if abs(os.stat(extra).st_mtime - time.time()) < 600:
                os.unlink(extra)
        dated(back_up(machine), days)
    held = sorted(backups.holding(path).records for path in backups_of(machine.home))
    assert held[-2:] == [3, 4] and 1 not in held
    shutil.rmtree(machine.transcripts)
    exported(machine)
    os.unlink(machine.home.store)
    assert backups.holding(repair(machine.home).backup).records == len(said(machine)) == 4
    exported(machine)  # it is still the same store, so this may replace that


def test_a_backup_dated_ahead_neither_stops_nor_hurries_the_next(machine):
    chat = solved(machine)
    ingest(machine)
    dated(back_up(machine), 365)
    stamps = set()
    for _ in range(3):
        chat.turn("more")
        ingest(machine)
        stamps |= {os.stat(path).st_mtime_ns for path in backups_of(machine.home)}
    assert len(stamps) == 2


@pytest.mark.parametrize("has_tally", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
def test_an_emptied_store_is_noticed_and_displaces_no_backup(machine, loss, has_tally):
    solved(machine)
    ingest(machine)
    before, backup = content(machine), back_up(machine)
    saved = backup.read_bytes()
    shutil.rmtree(machine.transcripts)
    machine.sql("UPDATE meta SET value = 1 WHERE key = 'redaction'")  # an upgrade, which replaces the backups
    LOSSES[loss](machine)
    if not has_tally:
        os.unlink(tally.path(machine.home))
    assert "doctor --repair" in machine.deja("index", status=2).stderr
    assert integrity.archive_damage(machine.home) and backup.read_bytes() == saved
    repair(machine.home)
    assert content(machine) == before and not integrity.archive_damage(machine.home)


@pytest.mark.parametrize("loss", LOSSES)
def test_with_no_backup_the_doctor_reports_the_loss_until_a_repair(machine, loss):
    solved(machine)
    ingest(machine)
    shutil.rmtree(machine.transcripts)
    LOSSES[loss](machine)
    assert "has lost" in machine.deja("doctor", status=2).stdout
    ingest(machine)
    back_up(machine)
    ingest(machine)
    assert "has lost" in integrity.archive_damage(machine.home)
    repair(machine.home)
    assert not integrity.archive_damage(machine.home)


def test_forgetting_and_deleting_notes_are_no_loss(machine):
    solved(machine)
    machine.deja("remember", "Squash commits", cwd="shop")
    back_up(machine)
    shutil.rmtree(machine.home.notes)
    ingest(machine)
    forget(machine.home, Selection(project="shop"))
    assert not integrity.archive_damage(machine.home) and not content(machine)


def test_a_repair_keeps_a_conversation_whose_number_went_to_another(machine):
    machine.chat().turn("the first")
    ingest(machine)
    backup = Path(shutil.move(back_up(machine), machine.root))
    shutil.rmtree(machine.transcripts)
    delete_rows(machine)
    machine.chat().turn("the second")
    machine.sql("DELETE FROM meta WHERE key = 'derivation'")
    ingest(machine)
    shutil.move(backup, machine.home.backups)
    machine.sql("DELETE FROM places")
    repair(machine.home)
    assert sorted(said(machine)) == ["the first", "the second"]
