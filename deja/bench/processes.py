"""Time deja's real processes in a sandbox. A process that fails ends the benchmark, so it cannot pass for fast."""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import orjson

from deja.bench.sandbox import Sandbox
from deja.bench.transcripts import new_id
from deja.errors import DejaError
from deja.system.files import read

DEJA = (sys.executable, "-I", "-c", "from deja.cli import main; main()")
_PASS = """import sys; from deja.ingest.worker import work; from deja.store import home, lock
at = home.Home(*sys.argv[1:]); work(at, lock.try_lock(at) or sys.exit("the store is locked"))"""
WORKER = (sys.executable, "-I", "-c", _PASS)  # but attached, so that it can be waited for. It takes DATA CONFIG.
FLOOR = (sys.executable, "-I", "-S", "-c", "import sqlite3")  # what the hook is compared with

# On Linux a process starts with its parent's peak memory as its own, so the measured one needs a small parent.
_MEASURE = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float  # from start to exit
    cpu: float  # seconds, with those of the processes that it waited for
    answered: bool
    printed: str = ""
    peak: int = 0  # resident bytes of the largest of those processes, if it was `weighed`


def timed(*argv: str, stdin: bytes = b"", cwd: Path | None = None, may_find_nothing: bool = False) -> Run:
    cpu, started = _childrens_cpu(), time.perf_counter()
    done = subprocess.run(argv, input=stdin, cwd=cwd, capture_output=True, check=False)
    seconds = time.perf_counter() - started
    complaint = done.stderr.decode(errors="replace")
    if done.returncode and not (may_find_nothing and done.returncode == 1 and "Traceback" not in complaint):
        raise DejaError(f"a benchmarked process exited with status {done.returncode}: {complaint[-500:]}")
    return Run(seconds, _childrens_cpu() - cpu, bool(done.stdout) and not done.returncode, done.stdout.decode())


def weighed(
    *arguments: str, program: tuple[str, ...] = DEJA, cwd: Path | None = None, may_find_nothing: bool = False
) -> Run:
    """One of deja's commands, with its memory."""
    argv = (sys.executable, "-I", "-S", "-c", _MEASURE, *program, *arguments)
    outer = timed(*argv, cwd=cwd, may_find_nothing=may_find_nothing)
    seconds, cpu, peak = outer.printed.split()
    return Run(float(seconds), float(cpu), outer.answered, peak=int(peak))


def _childrens_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Hook:
    """The commands that `deja install` registers with Claude Code, started as Claude Code starts them."""

    def __init__(self, box: Sandbox) -> None:
        self._box = box
        timed(*DEJA, "install", "--agent", "claude", "--no-mcp", "--no-index")
        self._events = orjson.loads((box.root / ".claude" / "settings.json").read_bytes())["hooks"]

    def fire(self, event: str, project: str, session: str = "", **fields: object) -> Run:
        """In a new conversation, unless one is named."""
        cwd = self._box.project(project)
        payload = {"session_id": session or new_id(self._box.rng), "cwd": str(cwd), "hook_event_name": event, **fields}
        line = orjson.dumps(payload, option=orjson.OPT_APPEND_NEWLINE)
        return timed("/bin/sh", "-c", self._events[event][0]["hooks"][0]["command"], stdin=line, cwd=cwd)

    def prompt(self, project: str, text: str, session: str = "") -> Run:
        return self.fire("UserPromptSubmit", project, session, prompt=text)

    def check(self) -> None:
        """The hook and the worker report failures only in the log. A missed deadline shows in the timings anyway."""
        lines = read(self._box.home.log).decode(errors="replace").splitlines()
        if failures := [line for line in lines if "deadline" not in line]:
            raise DejaError(f"the timings are void, because deja logged a failure: {failures[-1]}")
