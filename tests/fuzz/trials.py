"""Run seeded trials under caps on time and memory.

FUZZ=20 FUZZ_SEED=2 pytest tests/fuzz    # twenty times as many trials, and other ones
"""

import os
import random
import resource
import signal
import traceback
from contextlib import contextmanager
from pathlib import Path

TIMES, SEED = float(os.environ.get("FUZZ", 1)), os.environ.get("FUZZ_SEED", "1")
SECONDS = 5  # of CPU, for a trial that takes hundredths of one
MEMORY = 300 << 20  # more than the process has at its start


class Overrun(BaseException):
    """No `except Exception` in a reader can take it for damage."""


def fuzz(count, trial, name=""):
    """Call `trial` with one source of chance after another. Fails at the end, with one trial for each place."""
    faults = {}
    for number in range(max(1, round(count * TIMES))):
        try:
            with capped():
                trial(random.Random(f"{SEED} {name} {number}"))
        except (Exception, Overrun) as error:
            frames = [f"{Path(each.filename).name}:{each.lineno}" for each in traceback.extract_tb(error.__traceback__)]
            told = f"trial {number}: {type(error).__name__}: {str(error)[:300]!a}\n  at {' '.join(frames[1:][-9:])}"
            faults.setdefault((*frames[-2:], str(error)[:12]), told)
    assert not faults, "\n".join(faults.values())


@contextmanager
def capped():
    def overrun(*_):
        raise Overrun(f"more than {SECONDS} s of CPU")

    limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, overrun)
    if (sizes := Path("/proc/self/statm")).exists():  # only Linux enforces this limit
        held = int(sizes.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (held + MEMORY, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)
