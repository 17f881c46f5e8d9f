"""A damaged store, a full disk and a read-only folder: a clear message, no blocked prompt, and nothing lost."""

import os
import random
import resource
import shlex
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from deja.archive import repair as repairing
from deja.archive.forget import Selection, forget
from deja.archive.repair import repair
from deja.errors import StoreDamagedError
from deja.store import backups, integrity, log
from deja.store.home import backups_of, set_aside
from deja.store.write import connection
from deja.store.write.connection import PAGE_SIZE
from deja.system import mounts
from tests.machine import DEJA
from tests.stores import (
    QUESTION,
    back_up,
    content,
    destroy_page,
    die,
    forked,
    ingest,
    overwrite,
    said,
    search_tables,
    solved,
)


def long_history(machine):
    """Enough for the records to fill many pages."""
    for n in range(6):
        chat = machine.chat(("shop", "blog")[n % 2], f"2026-03-0{n + 1}")
        for turn in range(12):
            chat.turn(f"Question {n}.{turn}!", f"Answer {n}.{turn}! " + "Some words of padding. " * 30)
    solved(machine)
    ingest(machine)
    return content(machine)


DAMAGE = {
    "header": lambda machine: overwrite(machine, 0, b"garbage " * 12),
    "first page": lambda machine: overwrite(machine, 0, bytes(PAGE_SIZE)),
    "postings emptied": lambda machine: machine.sql("INSERT INTO postings (postings) VALUES ('delete-all')"),
    "frequencies emptied": lambda machine: machine.sql("DELETE FROM frequencies"),
    "passages emptied": lambda machine: machine.sql("DELETE FROM passages"),
    "postings dropped": lambda machine: machine.sql("DROP TABLE postings"),
    "frequencies overwritten": lambda machine: destroy_page(machine, table="frequencies"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_never_taken_for_nothing_found_and_is_repaired_without_loss(machine, damage):
    before = long_history(machine)
    shutil.rmtree(machine.transcripts)
    DAMAGE[damage](machine)
    assert "deja doctor --repair" in machine.deja("recall", "quokka", status=2).stderr
    repair(machine.home)
    assert content(machine) == before
    assert machine.hits(QUESTION)


def test_the_prompt_goes_through_and_the_damaged_file_is_kept(machine):
    machine.hook_command()
    long_history(machine)
    DAMAGE["header"](machine)
    damaged = Path(machine.home.store).read_bytes()
    assert machine.block(QUESTION) == ""
    machine.settle()
    assert "damaged" in Path(machine.home.log).read_text()
    assert "deja doctor --repair" in machine.deja("index", status=2).stderr
    (kept,) = [repair(machine.home).set_aside]
    assert Path(kept).read_bytes() == damaged and set_aside(machine.home) == [kept]
    assert not os.path.exists(machine.home.repairing)


def test_the_ingester_rebuilds_a_search_table_that_was_emptied(machine):
    long_history(machine)
    tables = search_tables(machine)
    DAMAGE["frequencies emptied"](machine)
    ingest(machine)
    assert search_tables(machine) == tables


def test_a_lost_first_page_is_survived_after_a_vacuum_too(machine):
    long_history(machine)
    forget(machine.home, Selection(matching="quokka"))
    before = content(machine)
    shutil.rmtree(machine.transcripts)
    DAMAGE["first page"](machine)
    repair(machine.home)
    assert content(machine) == before


def test_text_that_was_overwritten_inside_a_sound_page_is_found_and_restored(machine):
    before = long_history(machine)
    back_up(machine)
    shutil.rmtree(machine.transcripts)
    overwrite(machine, Path(machine.home.store).read_bytes().index(b"Answer 3.5!") + 20, b"\xff" * 8)
    assert "UTF-8" in integrity.archive_damage(machine.home)
    repair(machine.home)
    assert content(machine) == before


def test_one_bad_page_costs_only_the_records_on_it(machine):
    before = long_history(machine)
    shutil.rmtree(machine.transcripts)
    destroy_page(machine, holding="Answer 3.5!")
    repair(machine.home)
    # A conversation that loses its first or last turns also begins or ends at another time.
    before, after = ({row[:6] + row[10:] for row in rows} for rows in (before, content(machine)))
    assert after < before
    assert len(before - after) <= PAGE_SIZE // 340  # a record's average size


@pytest.mark.parametrize("source", ["backup", "transcripts"])
@pytest.mark.parametrize("table", [None, "records", "conversations", "places", "projects", "aliases", "meta"])
def test_what_cannot_be_read_comes_back_with_the_same_ids(machine, table, source):
    before = long_history(machine)
    if source == "backup":
        back_up(machine)
        shutil.rmtree(machine.transcripts)
    destroy_page(machine, "Answer 3.5!", table)
    assert repair(machine.home).damage
    assert content(machine) == before
    assert integrity.archive_damage(machine.home) == ""
    assert machine.hits(QUESTION, "--project", machine.project())


@pytest.mark.parametrize("table", ["records", "conversations", "places", "projects", "aliases"])
def test_records_outlive_the_pages_that_lead_to_them_and_describe_them(machine, table):
    long_history(machine)
    before = sorted(said(machine))
    shutil.rmtree(machine.transcripts)
    destroy_page(machine, table=table)
    repair(machine.home)
    assert sorted(said(machine)) == before and machine.hits(QUESTION)


def test_a_text_whose_end_was_overwritten_is_taken_from_the_backup(machine):
    machine.chat().turn("Some words. " * 900 + "The End!")
    before = long_history(machine)
    back_up(machine)
    shutil.rmtree(machine.transcripts)
    destroy_page(machine, holding="The End!")
    DAMAGE["header"](machine)
    repair(machine.home)
    assert content(machine) == before


def test_the_backup_the_damaged_file_and_the_transcripts_each_add_their_part(machine):
    long_history(machine)
    back_up(machine)
    machine.chat("late").turn("only in the store")
    ingest(machine)
    before = said(machine)
    shutil.rmtree(machine.transcripts)
    machine.chat().turn("only in a transcript")
    destroy_page(machine, holding="Answer 3.5!")
    done = repair(machine.home)
    assert done.salvaged and done.restored
    assert said(machine) == [*before, "only in a transcript"]


@pytest.mark.parametrize("seed", range(12))
def test_repair_ends_in_a_sound_store_whatever_was_hit(machine, seed):
    before = set(long_history(machine))
    back_up(machine)
    shutil.rmtree(machine.transcripts)
    chance, size = random.Random(seed), os.path.getsize(machine.home.store)
    for _ in range(4):
        overwrite(machine, chance.randrange(size // 4096) * 4096, chance.randbytes(chance.choice((8, 4096, 9000))))
    if seed % 3 == 0:
        os.truncate(machine.home.store, chance.randrange(size))
    repair(machine.home)
    assert integrity.archive_damage(machine.home) == ""
    assert {row[12] for row in content(machine)} >= {row[12] for row in before}


def test_a_repair_that_is_killed_leaves_the_damaged_store_for_the_next(machine, monkeypatch):
    before = long_history(machine)
    shutil.rmtree(machine.transcripts)
    DAMAGE["header"](machine)
    with monkeypatch.context() as patch:
        set_it_aside = repairing._set_aside
        patch.setattr(repairing, "_set_aside", lambda home: set_it_aside(home) and die())
        assert forked(lambda: repair(machine.home)) == -signal.SIGKILL
    repair(machine.home)
    assert content(machine) == before


@pytest.mark.parametrize("loss", [os.unlink, lambda path: os.truncate(path, 0)], ids=["missing", "empty"])
def test_a_lost_store_is_not_started_afresh_while_backups_exist(machine, loss):
    before = long_history(machine)
    good = back_up(machine)
    good = good.rename(good.with_name("store-20260101T000000Z-routine.db.zst"))
    good.with_name("store-20260102T000000Z-routine.db.zst").write_bytes(good.read_bytes()[:-9])
    shutil.rmtree(machine.transcripts)
    loss(machine.home.store)
    for command in (["index"], ["recall", "quokka"]):
        assert "deja doctor --repair" in machine.deja(*command, status=2).stderr
    assert repair(machine.home).backup == str(good)
    assert content(machine) == before


def test_backups_are_daily_and_few(machine):
    def let_pass(hours):
        machine.sql("UPDATE meta SET value = value - ? WHERE key = 'created'", hours * 3600)
        for path in map(Path, backups_of(machine.home)[::-1]):
            taken = path.stat().st_mtime - hours * 3600
            os.utime(path, (taken, taken))
            path.rename(path.with_name(time.strftime("store-%Y%m%dT%H%M%SZ-routine.db.zst", time.gmtime(taken))))

    chat, steps = solved(machine), []
    for step in range(20):
        before = backups_of(machine.home)
        chat.turn(f"step {step}")
        ingest(machine)
        steps += [step] * (backups_of(machine.home) != before)
        let_pass(hours=7)
    assert steps == [1, 5, 9, 13, 17]
    assert len(os.listdir(machine.home.backups)) == 3


def test_a_damaged_store_never_displaces_a_backup(machine):
    long_history(machine)
    good = back_up(machine)
    destroy_page(machine, holding="Answer 3.5!")
    with closing(sqlite3.connect(machine.home.store)) as db, pytest.raises((StoreDamagedError, sqlite3.DatabaseError)):
        backups.renew(machine.home, db)
    assert os.listdir(machine.home.backups) == [good.name]


def test_a_file_size_limit_gives_a_clear_message_and_loses_nothing(machine):
    before = long_history(machine)
    chat = machine.chat()
    for n in range(60):
        chat.turn(f"new {n}", "More words. " * 500)

    def limited(*args):
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))  # noqa: E731
        return subprocess.run([DEJA, *args], env=machine.env, preexec_fn=limit, capture_output=True, text=True)

    indexing, recalling = limited("index"), limited("recall", "quokka")
    assert indexing.returncode == 2 and "free some disk space" in indexing.stderr
    assert recalling.returncode == 0 and "quokka" in recalling.stdout and "was not indexed" in recalling.stderr
    assert content(machine) == before
    ingest(machine)
    assert len(content(machine)) == len(before) + 120


def on_own_mount(machine, setup, then=""):
    """Run deja with its data on a small file system that `setup` makes hostile. Returns each step's output."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    hook = shlex.join(machine.hook_command())
    long_history(machine)
    machine.chat().turn("the wombat came later")
    payload = f'{{"cwd":"{machine.project()}","session_id":"s","prompt":"{QUESTION}"}}'
    steps = {
        "hook": f"echo {shlex.quote(payload)} | {hook}; code=$?; flock -s $data/ingest.lock true; (exit $code)",
        "index": "$deja index",
        "recall": "$deja recall quokka",
        "export": "$deja export ~/all.jsonl",
        "forget": "$deja forget --matching quokka --yes",
        "doctor": "$deja doctor",
        "after": f"{then}; $deja index && $deja recall wombat && $deja recall quokka",
    }
    script = f"""set -e; data={shlex.quote(machine.home.data)}; deja={shlex.quote(str(DEJA))}
        cp -a "$data" ~/saved; mount -t tmpfs -o size=2m,mode=700 none "$data"; cp -a ~/saved/. "$data"; {setup}; set +e
    """ + "".join(f"{{ {step}; }} >~/{name}.out 2>&1; echo $? >~/{name}.code\n" for name, step in steps.items())
    subprocess.run(["unshare", "-rm", "sh", "-c", script], env=machine.env, check=True, timeout=240)
    return {
        name: (int((machine.root / f"{name}.code").read_text()), (machine.root / f"{name}.out").read_text())
        for name in steps
    }


@pytest.mark.parametrize(
    ("setup", "then", "remedy", "diagnosis"),
    [
        ("cat /dev/zero >$data/filler 2>/dev/null || true", "rm $data/filler", "free some disk space", "is full"),
        ("mount -o remount,ro $data", "mount -o remount,rw $data", "permissions", "is read-only"),
    ],
    ids=["full", "read-only"],
)
def test_a_disk_that_takes_no_more_still_serves_what_it_holds(machine, setup, then, remedy, diagnosis):
    done = on_own_mount(machine, setup, then)
    assert not any("Traceback" in output or "damaged" in output for _, output in done.values())
    assert done["hook"][0] == 0 and "quokka" in done["hook"][1]
    for refused in ("index", "forget"):
        assert done[refused][0] == 2 and remedy in done[refused][1]
    assert done["recall"][0] == 0 and "quokka" in done["recall"][1] and remedy in done["recall"][1]
    assert done["export"][0] == 0 and b"quokka" in (machine.root / "all.jsonl").read_bytes()
    assert done["doctor"][0] == 2 and diagnosis in done["doctor"][1]
    assert done["after"][0] == 0


MOUNTS = """/dev/sda1 / ext4 rw 0 0
auto /home autofs rw 0 0
server:/export /home nfs4 rw 0 0
tmpfs /home/me/fast tmpfs rw 0 0
me@host: /mnt/my\\040files fuse.sshfs rw 0 0
//me@server/share on /Volumes/team share (smbfs, nodev, nosuid)"""


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("/home/me/.local", "nfs4"),
        ("/home/me/fast/deja", "tmpfs"),
        ("/homestead", "ext4"),
        ("/mnt/my files", "sshfs"),
        ("/Volumes/team share/deja", "smbfs"),
    ],
)
def test_the_file_system_of_a_folder_is_found(path, kind):
    assert mounts.file_system(path, MOUNTS) == kind


def test_a_store_on_a_network_mount_has_no_wal_and_survives_a_kill(machine, monkeypatch):
    before = long_history(machine)
    assert machine.sql("PRAGMA journal_mode") == [("wal",)]
    monkeypatch.setattr(mounts, "_mount_table", lambda _: f"server:/export {machine.root} nfs rw 0 0")
    ingest(machine)
    assert machine.sql("PRAGMA journal_mode") == [("delete",)]

    def die_while_writing():
        db = connection.open_for_writing(machine.home)
        db.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM records")
        die()

    forked(die_while_writing)
    assert os.path.getsize(f"{machine.home.store}-journal")
    assert machine.hits(QUESTION) and content(machine) == before


def test_the_wal_and_the_log_stay_small(machine):
    solved(machine)
    ingest(machine)
    with closing(sqlite3.connect(machine.home.store)) as idle_reader:
        idle_reader.execute("SELECT * FROM meta").fetchall()
        long_history(machine)
        assert os.path.getsize(f"{machine.home.store}-wal") == 0
    for _ in range(2000):
        log.log(machine.home, "test", "x" * 5000)
    assert sum(path.stat().st_size for path in Path(machine.home.data).glob("deja.log*")) < 2.1 * log.MAX_LOG
