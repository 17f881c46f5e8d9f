"""Time deja's real processes in a sandbox. A process that fails ends the benchmark, so it cannot pass for fast."""

from __future__ import annotations

import subprocess
import sys
import time
from pathlib import Path

import orjson

from deja.bench.sandbox import Sandbox
from deja.bench.transcripts import new_id
from deja.errors import DejaError
from deja.system.files import read

DEJA = (sys.executable, "-I", "-c", "from deja.cli import main; main()")
FLOOR = (sys.executable, "-I", "-S", "-c", "import sqlite3")  # what the hook is compared with
PROMPT_EVENT = "UserPromptSubmit"

# On Linux a process starts with its parent's peak memory as its own, so the measured one needs a small parent.
_MEASURE = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed(*argv: str, stdin: bytes = b"", cwd: Path | None = None, may_find_nothing: bool = False) -> tuple[float, str]:
    """A process's seconds from start to exit, and what it printed."""
    started = time.perf_counter()
    done = subprocess.run(argv, input=stdin, cwd=cwd, capture_output=True, check=False)
    seconds = time.perf_counter() - started
    complaint = done.stderr.decode(errors="replace")
    if done.returncode and not (may_find_nothing and done.returncode == 1 and "Traceback" not in complaint):
        raise DejaError(f"a benchmarked process exited with status {done.returncode}: {complaint[-500:]}")
    return seconds, done.stdout.decode()


def first_index() -> tuple[float, int]:
    """The seconds that `deja index` takes, and the peak resident bytes of the largest of its processes."""
    seconds, peak = timed(sys.executable, "-I", "-S", "-c", _MEASURE, *DEJA, "index")
    return seconds, int(peak)


class Hook:
    """The command that `deja install` registers with Claude Code, started as Claude Code starts it."""

    def __init__(self, box: Sandbox) -> None:
        self._box = box
        timed(*DEJA, "install", "--agent", "claude", "--no-mcp", "--no-index")
        settings = orjson.loads((box.root / ".claude" / "settings.json").read_bytes())
        self._command = settings["hooks"][PROMPT_EVENT][0]["hooks"][0]["command"]

    def prompt(self, project: str, text: str, session: str = "") -> tuple[float, str]:
        """Seconds, and the reply."""
        cwd = self._box.project(project)
        session = session or new_id(self._box.rng)
        payload = {"session_id": session, "cwd": str(cwd), "hook_event_name": PROMPT_EVENT, "prompt": text}
        line = orjson.dumps(payload, option=orjson.OPT_APPEND_NEWLINE)
        return timed("/bin/sh", "-c", self._command, stdin=line, cwd=cwd)

    def check(self) -> None:
        """The hook and the worker report failures only in the log. A missed deadline shows in the timings anyway."""
        lines = read(self._box.home.log).decode(errors="replace").splitlines()
        if failures := [line for line in lines if "deadline" not in line]:
            raise DejaError(f"the timings are void, because deja logged a failure: {failures[-1]}")
