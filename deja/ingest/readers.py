"""Read pending files in order, on several cores when there is enough to read."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator
from contextlib import suppress

from deja.ingest.prepare import Reading, read_file
from deja.ingest.scan import Found
from deja.records.record import Json
from deja.sources.formats.lines import BATCH_BYTES
from deja.system import host

PARALLEL_BYTES = 8 << 20  # below this, starting processes costs more than it saves
TASK_BYTES = 4 << 20  # small files travel together, since each task has a fixed cost
AHEAD_BYTES = 96 << 20  # read but not yet stored: enough to keep the readers busy through a commit
TASK_SECONDS = 300  # a task takes well under one; after this long its process is ended
MAX_PROCESSES = 6  # one writer cannot keep up with more

Job = tuple[Found, Json]  # a file and its cursor
Stream = Generator[tuple[Found, Reading], None, None]


def unread(job: Job) -> int:
    return max(0, job[0].size - int(job[1].get("offset", 0)))


def readings(jobs: list[Job], lock: int, parallel: bool, wary: bool = False) -> Stream:
    """Each file's readings, in the order of the files. A big file takes several.

    If `wary`, nothing is read in this process, however little there is.
    """
    cores = host.cores()
    if parallel and cores > 1 and sum(map(unread, jobs)) > PARALLEL_BYTES:
        yield from _in_children(jobs, lock, min(cores, MAX_PROCESSES))
    elif wary:
        yield from _in_children(jobs, lock, 1)
    else:
        for found, cursor in jobs:
            while True:
                reading = read_file(found.agent, found.path, cursor)
                yield found, reading
                if not reading.more:
                    break
                cursor = reading.cursor


def _in_children(jobs: list[Job], lock: int, processes: int) -> Stream:
    """When a child dies, the files that were in flight are read one by one, and the one that kills again is skipped."""
    waiting = deque(jobs)
    while waiting:
        suspects = deque((yield from _until_a_death(waiting, lock, processes, AHEAD_BYTES)))
        while suspects:
            for found, _ in (yield from _until_a_death(suspects, lock, 1, 0)):
                yield found, Reading(error="reading it killed the reader, or took too long")


def _until_a_death(
    waiting: deque[Job], lock: int, processes: int, ahead: int
) -> Generator[tuple[Found, Reading], None, list[Job]]:
    """Take jobs from the queue until it is empty or a child dies. Returns those that were in flight."""
    from concurrent.futures import BrokenExecutor, Future

    from deja.system.pool import process_pool

    running: deque[tuple[list[Job], Future[list[Reading]]]] = deque()

    def start(task: list[Job]) -> bool:
        try:
            running.append((task, pool.submit(_read_all, task)))
        except BrokenExecutor:
            waiting.extendleft(reversed(task))
            return False
        return True

    with process_pool(processes, lock) as pool, suppress(BrokenExecutor):
        while waiting or running:
            while waiting and sum(_bytes(task) for task, _ in running) <= ahead:
                if not start(_next_task(waiting, min(ahead, TASK_BYTES))):
                    break
            if not running:
                break
            results = running[0][1].result()
            for (found, _), reading in zip(running.popleft()[0], results, strict=True):
                if reading.more:
                    start([(found, reading.cursor)])
                yield found, reading
    return [job for task, _ in running for job in task]


def _next_task(waiting: deque[Job], limit: int) -> list[Job]:
    task = [waiting.popleft()]
    size = unread(task[0])
    while waiting and (size := size + unread(waiting[0]) + 4096) < limit:
        task.append(waiting.popleft())
    return task


def _bytes(task: list[Job]) -> int:
    """About how much a task reads. One of several files is full, or the last."""
    return max(TASK_BYTES, min(unread(task[0]), BATCH_BYTES))


def _read_all(jobs: list[Job]) -> list[Reading]:
    host.set_deadline(TASK_SECONDS)
    try:
        return [read_file(found.agent, found.path, cursor) for found, cursor in jobs]
    finally:
        host.set_deadline(0)
