"""The arithmetic that the reports and the benchmarks share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

Json = dict[str, Any]

BYTES_PER_TOKEN = 4


def estimate(size: int) -> int:
    """Tokens in so many bytes, where no provider has counted them."""
    return math.ceil(size / BYTES_PER_TOKEN)


def estimate_text(text: str) -> int:
    return estimate(len(text.encode()))


def ratio(part: float, whole: float, digits: int = 4) -> float | None:
    return round(part / whole, digits) if whole else None


def percentile(values: Iterable[float], rank: int) -> float:
    """By nearest rank, so that it is always a value that was observed."""
    ordered = sorted(values)
    return ordered[max(0, math.ceil(len(ordered) * rank / 100) - 1)]


def percent(flags: Sequence[bool]) -> float:
    return round(100 * sum(flags) / len(flags), 1)


def spread(values: Iterable[float]) -> Json:
    """How many values there are, their median, and their 95th percentile."""
    if not (found := list(values)):
        return {"count": 0, "median": None, "p95": None}
    return {"count": len(found), "median": round(median(found), 1), "p95": round(percentile(found, 95), 1)}
