import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from deja.cli.group import cli
from tests.machine import DEJA
from tests.rigs.terminal import Terminal


@pytest.fixture
def deja(machine, monkeypatch):
    """Run a command in this process, which is quicker. With --json, returns what it printed as data."""

    def invoke(*args, cwd=None, status=0):
        monkeypatch.chdir(machine.folder(cwd) if cwd else machine.root)
        done = CliRunner().invoke(cli, list(map(str, args)), prog_name="deja", catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in args else done.output

    return invoke


@pytest.fixture
def terminal(machine):
    def start(*args, env=None, **size):
        return Terminal([DEJA, *args], machine.env | (env or {}), machine.root, **size)

    return start


@pytest.fixture
def install(machine, monkeypatch):
    """Make a PATH that has only some programs, which note their folder and their arguments or input."""
    folder, log = machine.root / "bin", machine.root / "started.json"
    folder.mkdir()
    machine.env["PATH"] = str(folder)
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))

    def put(*names):
        for name in names:
            Path(folder, name).write_text(
                f"#!{sys.executable}\nimport json, os, sys\n"
                f"given = '' if sys.argv[1:] else sys.stdin.read()\n"
                f"json.dump([os.getcwd(), {name!r}, *(sys.argv[1:] or [given])], open({str(log)!r}, 'w'))\n"
                f"sys.exit(7 if sys.argv[1:] else 0)"
            )
            Path(folder, name).chmod(0o755)
        return lambda: json.loads(log.read_text()) if log.exists() else None

    return put
