"""Give the terminal to another program."""

from __future__ import annotations

import os
import sys
from typing import NoReturn

_SPECIAL_TO_CMD = frozenset('"%!^&|<>\r\n')


def become(program: str, arguments: list[str]) -> NoReturn:
    """The program's exit status is then this process's. `arguments` begin with its name."""
    if sys.platform != "win32":
        os.execv(program, arguments)
    import signal
    import subprocess

    if program.lower().endswith((".cmd", ".bat")) and not _SPECIAL_TO_CMD.isdisjoint("".join(arguments[1:])):
        raise OSError(f"{program} is a batch file, which would run parts of its arguments as commands")
    signal.signal(signal.SIGINT, lambda *_: None)  # no process can take another's place, so leave Ctrl-C to the child
    sys.exit(subprocess.call([program, *arguments[1:]]))
