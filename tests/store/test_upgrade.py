"""All that a released deja wrote is found after an upgrade, under the same ID:TURN, with the transcripts gone.

tests/released.py made the fixtures. What has to be found is read from them with nothing of deja's.
"""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from deja.archive.repair import repair
from deja.store import integrity, tombstones
from tests.machine import FIXTURES, Machine
from tests.released import lay_out_transcripts
from tests.stores import FIX, QUESTION, files_holding

RELEASES = sorted(path.parent for path in (FIXTURES / "stores").glob("*/store.db.zst"))

_FROM = "FROM records r JOIN conversations c ON c.id = r.id >> 36 JOIN places p ON p.id = r.place"
HISTORY = f"""SELECT short, r.id >> 16 & 1048575, r.id & 65535, key, kind, time, path, tool, text, target, detail,
              outcome, size, data {_FROM} WHERE kind != 'note'"""
NOTES = f"""SELECT short, r.id >> 16 & 1048575, time, text, target, data, (SELECT name FROM projects WHERE id = project)
            {_FROM} WHERE kind = 'note'"""
TITLES = "SELECT short, agent, session, parent, title, named, branch FROM conversations"
TOMBSTONES = "SELECT key FROM tombstones"
EVENTS = "SELECT id, via, agent, session, cwd, prompt, reply, micros FROM events"


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def written(release, tmp_path):
    """Ask the store as the release left it."""
    path = tmp_path / "released.db"
    path.write_bytes(zstandard.decompress((release / "store.db.zst").read_bytes()))
    with closing(sqlite3.connect(path)) as db:
        yield lambda query: db.execute(query).fetchall()


@pytest.fixture
def installed(machine, release):
    """A machine with the release's data directory."""
    shutil.copytree(release, machine.home.data, ignore=shutil.ignore_patterns("export.jsonl", "store.db.zst"))
    Path(machine.home.store).write_bytes(zstandard.decompress((release / "store.db.zst").read_bytes()))
    machine.sql("DELETE FROM roots")  # they lie outside the temporary home
    return machine


def assert_same(machine, written, *queries):
    for query in queries:
        assert sorted(machine.sql(query), key=repr) == sorted(written(query), key=repr) != []


def assert_usable(machine, written):
    assert integrity.archive_damage(machine.home) == ""
    assert sorted(tombstones.load(machine.home)) == sorted(key for (key,) in written(TOMBSTONES))
    short, turn = next(row[:2] for row in written(HISTORY) if row[8] == FIX)
    assert machine.hits(QUESTION)[0]["id"] == short
    assert FIX in machine.deja("show", f"{short}:{turn}").stdout
    assert "Amounts are integer cents." in machine.deja("recall", "integer cents", "--project", "billing").stdout
    assert [files_holding(machine, word) for word in ("axolotl", "numbat", "pangolin")] == [[], [], []]


def notes_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.md")}


def test_a_store_and_its_notes_open_whole(installed, release, written):
    assert installed.hits(QUESTION)  # any command upgrades it
    installed.deja("index", "--rebuild")
    assert_same(installed, written, HISTORY, NOTES, TITLES, TOMBSTONES, EVENTS)
    assert_usable(installed, written)
    for short, turn, _, text, *_ in written(NOTES):
        assert text in installed.deja("show", f"{short}:{turn}").stdout
    assert notes_of(installed.home.notes) == notes_of(release / "notes")
    assert "Round half up." in installed.deja("notes", "log").stdout
    assert FIX in installed.deja("log", "--json").stdout


def test_a_backup_restores_it(installed, written):
    Path(installed.home.store).unlink()
    for path in Path(installed.home.backups).iterdir():  # as above, no root outside the temporary home is read
        plain = installed.root / "backup.db"
        plain.write_bytes(zstandard.ZstdDecompressor().decompressobj().decompress(path.read_bytes()))
        with closing(sqlite3.connect(plain)) as db, db:
            db.execute("DELETE FROM roots")
        path.write_bytes(zstandard.compress(plain.read_bytes()))
    assert repair(installed.home).restored
    assert_same(installed, written, HISTORY, NOTES, TITLES, TOMBSTONES, EVENTS)
    assert_usable(installed, written)


def test_an_export_imports_whole(machine, release, written):
    machine.deja("import", release / "export.jsonl")
    assert_same(machine, written, HISTORY, TITLES, TOMBSTONES)
    assert_usable(machine, written)
    assert notes_of(machine.home.notes) == notes_of(release / "notes")
    assert {(row[0], *row[3:]) for row in machine.sql(NOTES)} == {(row[0], *row[3:]) for row in written(NOTES)}


def test_the_upgraded_store_takes_over_its_export_and_carries_the_notes_numbers(installed, release, written, tmp_path):
    path = Path(shutil.copy(release / "export.jsonl", tmp_path))
    installed.deja("export", path)
    assert json.loads(path.read_bytes().splitlines()[0])["store"]
    laptop = Machine(tmp_path / "laptop")
    laptop.deja("import", path)
    laptop.deja("index", "--rebuild")
    assert_same(laptop, written, HISTORY, NOTES, TITLES, TOMBSTONES)


def test_transcripts_that_remain_are_read_again_without_changing_a_turn_or_doubling_it(installed, written):
    lay_out_transcripts(installed)
    installed.deja("index")
    now = installed.sql(HISTORY)
    assert {(*row[:2], row[3]) for row in written(HISTORY)} <= {(*row[:2], row[3]) for row in now}

    def speech(rows):
        return Counter((row[0], row[4], row[8]) for row in rows if row[4] in ("user", "agent", "run"))

    before, after = speech(written(HISTORY)), speech(now)
    assert [said for said in before if after[said] > before[said]] == []
