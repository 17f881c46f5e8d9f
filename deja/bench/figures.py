"""From timings to the figures that `deja bench speed` reports."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence

from deja.bench.processes import Run
from deja.reports.measures import percent, percentile

MB = 1_000_000

Figures = dict[str, float]


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ms(seconds: Iterable[float], rank: int = 50) -> float:
    return round(percentile(seconds, rank) * 1000, 3)


def of_hook(runs: Sequence[Run], floors: Sequence[Run]) -> Figures:
    times, floor = [run.seconds for run in runs], ms(run.seconds for run in floors)
    return {
        "floor_ms": floor,
        "median_ms": ms(times),
        "p95_ms": ms(times, 95),
        "median_over_floor": round(ms(times) / floor, 2),
        "p95_over_floor": round(ms(times, 95) / floor, 2),
        "cpu_over_floor": round(ms(run.cpu for run in runs) / ms(run.cpu for run in floors), 2),
        "fired_percent": percent([run.answered for run in runs]),
    }


def of_command(runs: Sequence[Run]) -> Figures:
    return {
        "median_ms": ms(run.seconds for run in runs),
        "cpu_ms": ms(run.cpu for run in runs),
        "most_cpu_ms": ms((run.cpu for run in runs), 100),
        "peak_memory_mb": round(max(run.peak for run in runs) / MB),
        "answered_percent": percent([run.answered for run in runs]),
    }
