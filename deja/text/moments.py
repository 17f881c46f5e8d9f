"""A date or an age, as people type one in an option."""

from __future__ import annotations

import re
import time
from datetime import datetime

from deja.errors import DejaError

_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}


def parse_moment(text: str) -> int:
    """Unix seconds from a local date or time (2026-03-04, 2026-03), or from an age (12h, 7d, 2w, 3m, 1y)."""
    text = text.strip()
    if age := re.fullmatch(r"(\d{1,5}) ?(h|d|w|m|y)(?:ours?|ays?|eeks?|onths?|ears?)?(?: ago)?", text):
        return int(time.time() - int(age[1]) * _DAYS[age[2]] * 86400)
    if text in ("today", "yesterday"):
        midnight = datetime.now().replace(hour=0, minute=0, second=0)
        return int(midnight.timestamp()) - (86400 if text == "yesterday" else 0)
    try:
        whole = f"{text}-01" if re.fullmatch(r"\d{4}-\d\d", text) else text.replace("Z", "+00:00")
        return int(datetime.fromisoformat(whole).timestamp())
    except (ValueError, OverflowError):
        raise DejaError(
            f"cannot read the date {text!r}; give one like 2026-03-04, or an age like 7d, 2w or 3m"
        ) from None
