"""The arithmetic that every report shares."""

from __future__ import annotations

import math
from collections.abc import Iterable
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


def spread(values: Iterable[float]) -> Json:
    """How many values there are, their median, and their 95th percentile by nearest rank."""
    ordered = sorted(values)
    if not ordered:
        return {"count": 0, "median": None, "p95": None}
    p95 = ordered[math.ceil(len(ordered) * 95 / 100) - 1]
    return {"count": len(ordered), "median": round(median(ordered), 1), "p95": round(p95, 1)}
