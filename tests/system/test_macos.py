"""What macOS needs, tried on any system by standing in for the one thing that differs there."""

import os
import sqlite3
import subprocess
import sys
import types
import unicodedata
from contextlib import closing

import pytest

from deja.store import folders, reader
from deja.system import host
from tests.rigs.homes import put


def test_readers_that_are_not_forked_read_the_same_and_import_nothing_from_the_project(machine):
    for number in range(3):
        machine.chat().turn(f"about wombat{number}", "Noted.")
    for name in ("signal", "pickle", "threading"):
        put(machine, f"code/shop/{name}.py", f"open({str(machine.root / 'ran')!r}, 'w')")
    code = """if True:
        import os, sys
        del sys.path[0]
        from deja.config import default_home
        from deja.ingest import readers, run
        from deja.system import host, pool
        pool.START_METHOD, readers.PARALLEL_BYTES, host.cores = "spawn", 0, lambda: 2
        readers.read_file = os.fork = None  # so only a new interpreter can do the reading
        print(run.index(default_home()).files, os.path.basename(os.getcwd()))"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=machine.project(), env=machine.env, text=True)
    assert output.split() == ["3", "shop"] and not (machine.root / "ran").exists()
    assert machine.hits("wombat2", "--all")


def test_a_store_without_side_files_is_read_under_locks(tmp_path, monkeypatch):
    path = str(tmp_path / "store.db")
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = wal; CREATE TABLE t (n); INSERT INTO t VALUES (1)")

    def connect_as_apples_does(name, **options):
        if name.endswith("mode=ro") and not os.path.exists(f"{path}-wal"):
            raise sqlite3.OperationalError("unable to open database file")
        return sqlite3.connect(name, **options)

    monkeypatch.setattr(reader, "sqlite3", types.SimpleNamespace(**vars(sqlite3) | {"connect": connect_as_apples_does}))
    with closing(reader.connect(path)[0]) as reading, closing(sqlite3.connect(path, isolation_level=None)) as writing:
        assert reading.execute("SELECT count(*) FROM t").fetchall() == [(1,)]
        writing.execute("INSERT INTO t VALUES (2)")
        assert reading.execute("SELECT count(*) FROM t").fetchall() == [(2,)]
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            reading.execute("DELETE FROM t")


def test_a_folder_has_one_spelling_where_the_disk_ignores_case_and_unicode_form(tmp_path, monkeypatch):
    root = str(tmp_path.resolve())
    on_disk = unicodedata.normalize("NFD", f"{root}/Café/Shop")
    os.makedirs(on_disk)

    def forgiving(call):
        return lambda path: call(
            root + unicodedata.normalize("NFD", path[len(root) :]).title() if root in path else path
        )

    calls = {name: forgiving(getattr(os, name)) for name in ("listdir", "lstat", "readlink")}
    monkeypatch.setattr(folders, "os", types.SimpleNamespace(**calls))
    monkeypatch.setattr(host, "IGNORES_CASE", True)
    assert folders.located(f"{root}/café/SHOP/Gone") == f"{on_disk}/Gone"
