"""The one file of bytecode changes nothing but the time that imports take."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deja import preload
from tests.machine import REPOSITORY

BUNDLED = "from deja.preload import Bundle; Bundle().__enter__(); "
PROBE = f"{BUNDLED}from deja.records import kinds; print(kinds.USER, bool(kinds.__doc__))"  # it has no docstrings
COMPILE = "from deja.setup import bytecode; bytecode.compile_package()"


@pytest.fixture
def run(machine, tmp_path):
    """Runs code on a compiled copy of the package."""
    shutil.copytree(REPOSITORY / "deja", tmp_path / "deja", ignore=shutil.ignore_patterns("__pycache__"))

    def run(code):
        command = [sys.executable, "-I", "-c", f"import sys; sys.path.insert(0, sys.argv[1]); {code}", tmp_path]
        return subprocess.run(command, env=machine.env, capture_output=True, text=True, check=True).stdout.split()

    run(COMPILE)
    return run


def test_the_interpreter_s_own_imports_still_work(run):
    code = f"{BUNDLED}from deja.store import disabled; print(disabled.name('a', chr(233)), 'x'.encode('cp437'))"
    assert run(code) == ["a.\\xe9", "b'x'"]


def test_preloaded_code_is_used_only_while_its_source_is_unchanged(run, tmp_path):
    assert run(PROBE) == ["user", "False"]
    with (tmp_path / "deja" / "records" / "kinds.py").open("a") as source:
        source.write("USER = 'edited'\n")
    assert run(PROBE) == ["edited", "True"]
    run(COMPILE)
    assert run(PROBE) == ["edited", "False"]


def test_a_bundle_that_was_cut_short_is_passed_over_and_then_written_again(run, tmp_path):
    bundle = tmp_path / Path(preload.FILE).relative_to(preload.ROOT)
    whole = bundle.read_bytes()
    for length in (0, 3, 500, int.from_bytes(whole[:4], "big") + 100):
        bundle.write_bytes(whole[:length])
        assert run(PROBE) == ["user", "True"]
    run(COMPILE)
    assert run(PROBE) == ["user", "False"]


def test_preloaded_commands_keep_their_help(run):
    code = "from deja.cli import main; sys.argv[1:] = ['recall', '--help']; main()"
    assert "Search earlier conversations." in " ".join(run(code))
