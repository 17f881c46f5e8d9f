"""Read pending files in order, on several cores when there is enough to read."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator

from deja.errors import DejaError
from deja.ingest.prepare import Reading, read_file
from deja.ingest.scan import Found
from deja.sources.records import Json

PARALLEL_BYTES = 8 << 20  # below this, starting processes costs more than it saves
TASK_BYTES = 4 << 20  # small files travel together, since each task has a fixed cost
MAX_PROCESSES = 6  # one writer cannot keep up with more

Job = tuple[Found, Json]  # a file and its cursor


def unread(job: Job) -> int:
    return max(0, job[0].size - int(job[1].get("offset", 0)))


def readings(jobs: list[Job], lock: int, parallel: bool) -> Generator[tuple[Found, Reading], None, None]:
    """Each file's readings, in the order of the files. A big file takes several."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if parallel and cores > 1 and sum(map(unread, jobs)) > PARALLEL_BYTES:
        yield from _in_parallel(jobs, lock, min(cores, MAX_PROCESSES))
        return
    for found, cursor in jobs:
        while True:
            reading = read_file(found.agent, found.path, cursor)
            yield found, reading
            if not reading.more:
                break
            cursor = reading.cursor


def _in_parallel(jobs: list[Job], lock: int, processes: int) -> Iterator[tuple[Found, Reading]]:
    import multiprocessing
    from concurrent.futures import Future, ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    waiting = deque(jobs)
    running: deque[tuple[list[Job], Future[list[Reading]]]] = deque()
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start_child, (lock, os.getpid()))
    try:
        while waiting or running:
            while waiting and len(running) < 4 * processes:
                task = [waiting.popleft()]
                size = unread(task[0])
                while waiting and (size := size + unread(waiting[0]) + 4096) < TASK_BYTES:
                    task.append(waiting.popleft())
                running.append((task, pool.submit(_read_all, task)))
            task, future = running.popleft()
            for (found, _), reading in zip(task, future.result(), strict=True):
                if reading.more:
                    rest = [(found, reading.cursor)]
                    running.append((rest, pool.submit(_read_all, rest)))
                yield found, reading
    except BrokenProcessPool:
        raise DejaError("a reading process was killed; run `deja index` to go on from where it stopped") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _read_all(jobs: list[Job]) -> list[Reading]:
    return [read_file(found.agent, found.path, cursor) for found, cursor in jobs]


def _start_child(lock: int, parent: int) -> None:
    """A child neither keeps the ingester's lock nor outlives it."""

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.close(lock)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
