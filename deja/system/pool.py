"""Child processes for work that needs every core, or that may crash."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager

from deja.system import host

# Forking is the quickest. On macOS a forked child may crash in any system library that its parent has used, SQLite too.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


@contextmanager
def process_pool(processes: int, lock: int) -> Iterator[Executor]:
    """Children that give way to this process, neither keep its lock nor outlive it, and die at their deadlines."""
    forked = START_METHOD == "fork"
    with ExitStack() as after:
        if not forked:  # a new interpreter imports from the current folder first, which may be anyone's project
            if os.path.isdir(here := _current_folder()):
                after.callback(os.chdir, here)
            os.chdir(os.path.dirname(os.__file__))
        context = multiprocessing.get_context(START_METHOD)
        pool = ProcessPoolExecutor(processes, context, _start_child, (lock if forked else None,))
        after.callback(pool.shutdown, cancel_futures=True)
        yield pool


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def _start_child(inherited_lock: int | None) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    if inherited_lock is not None:
        os.close(inherited_lock)
    host.give_way()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    host.at_deadline(None)
    threading.Thread(target=follow_parent, daemon=True).start()
