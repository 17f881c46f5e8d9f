"""Dollars, from the prices in config.toml and from nowhere else."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from deja.reports.timeline import Reply

Prices = Mapping[str, Mapping[str, float]]  # by model, then by kind of token: dollars per million

HOUR_WRITE_FACTOR = 2  # of the input price, unless the config gives `cache_write_1h`

_RELEASE_DATE = re.compile(r"[-@]20\d\d-?\d\d-?\d\d$")


def dollars(replies: Iterable[Reply], prices: Prices) -> float | None:
    """What replies cost; None if any price is missing, since a part would pass for the whole."""
    total = 0.0
    for reply in replies:
        if (cost := _cost(reply, prices)) is None:
            return None
        total += cost
    return round(total, 4) if prices else None


def unpriced(replies: Iterable[Reply], prices: Prices) -> list[str]:
    return sorted({reply.model for reply in replies if _cost(reply, prices) is None})


def _cost(reply: Reply, prices: Prices) -> float | None:
    rates = prices.get(reply.model) or prices.get(_RELEASE_DATE.sub("", reply.model), {})
    if "input" in rates:
        rates = {"cache_write_1h": rates["input"] * HOUR_WRITE_FACTOR, **rates}
    used = {
        "input": reply.uncached,
        "cache_write": reply.cache_writes - reply.hour_writes,
        "cache_write_1h": reply.hour_writes,
        "cache_read": reply.cache_reads,
        "output": reply.output,
    }
    if any(tokens and kind not in rates for kind, tokens in used.items()):
        return None
    return sum(tokens * rates.get(kind, 0) for kind, tokens in used.items()) / 1e6
