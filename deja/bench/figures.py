"""The arithmetic that the benchmarks share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence


def percentile(values: Iterable[float], rank: int) -> float:
    """By nearest rank, so that it is always a value that was observed."""
    ordered = sorted(values)
    return ordered[max(0, math.ceil(len(ordered) * rank / 100) - 1)]


def percent(flags: Sequence[bool]) -> float:
    return round(100 * sum(flags) / len(flags), 1)
