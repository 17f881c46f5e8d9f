import shutil
import subprocess

import pytest

from deja.cli.group import COMMANDS
from tests import man_page
from tests.rigs.homes import put

PLACE = ".local/share/man/man1/deja.1"


def test_the_man_page_is_the_help():
    assert man_page.PAGE.read_text() == man_page.page(), "run: python -m tests.man_page"


def test_man_finds_the_page_until_deja_is_uninstalled(machine):
    if not (shutil.which("man") and shutil.which("groff")):
        pytest.skip("man is not installed")
    machine.deja("install", "--no-index")
    (machine.root / ".local/bin").mkdir()
    env = machine.env | {"PATH": f"{machine.root}/.local/bin:{machine.env['PATH']}"}
    shown = subprocess.run(["man", "deja"], env=env, capture_output=True, text=True, check=True)
    assert shown.stderr == "" and all(word in shown.stdout for word in ("--dry-run", "deja notes show", *COMMANDS))
    machine.deja("uninstall")
    assert not (machine.root / ".local/share/man").exists()


def test_another_programs_page_is_kept(machine):
    theirs = put(machine, PLACE, ".TH DEJA 1\n")
    machine.deja("install", "--no-index")
    machine.deja("uninstall")
    assert theirs.read_text() == ".TH DEJA 1\n"
