"""The hook's one file of bytecode changes nothing but the time that imports take."""

import subprocess
import sys

from tests.machine import REPOSITORY

OPENING = "import builtins; from deja.hook import preload; preload.install(); assert builtins.__import__.entries"


def test_the_interpreter_s_own_imports_still_work(machine):
    machine.hook_command()
    code = f"{OPENING}; from deja.store import disabled; print(disabled.name('a', chr(233)), 'x'.encode('cp437'))"
    done = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=REPOSITORY, env=machine.env, text=True)
    assert done == "a.\\xe9 b'x'\n"
