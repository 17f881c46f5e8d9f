"""The period that a query's time words point at. They are a hint for ranking, never a filter."""

from __future__ import annotations

import time

DAY = 86400
MONTHS = "january february march april may june july august september october november december".split()

_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "one": 1, "two": 2, "couple": 2, "three": 3, "few": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_BEFORE_MONTH = ("in", "of", "on", "during", "last", "since", "early", "late", "mid", "around", "from")


class Period:
    def __init__(
        self, words: list[str], start: float = 0, end: float = 0, month: int = 0, year: int = 0, day: int = 0
    ) -> None:
        self.words = words  # those that named it, and so are no search terms
        self._span = (start, end) if end else None
        self._month, self._year, self._day = month, year, day

    def closeness(self, moment: int) -> float:
        """1 inside the period and 0 outside. A named day is also matched, less well, by the rest of its month."""
        if self._span:
            return float(self._span[0] <= moment <= self._span[1])
        year, month, day = time.localtime(moment)[:3]
        if self._month not in (0, month) or self._year not in (0, year):
            return 0.0
        if self._day:
            return 1.0 if abs(day - self._day) <= 1 else 0.7 if 0 < day - self._day <= 7 else 0.4
        return 0.7 if self._month else 0.3


def find_period(words: list[str], now: float) -> Period | None:
    """From lower-case words such as "last week", "three days ago", "in March" or "7 May 2026"."""
    year = next((int(word) for word in words if len(word) == 4 and word.isdecimal() and word[:2] == "20"), 0)
    for i, word in enumerate(words):
        before, after = words[i - 1] if i else "", words[i + 1] if i + 1 < len(words) else ""
        unit = _UNITS.get(word.removesuffix("s"), 0) * DAY
        if word == "yesterday":
            return Period([word], now - 2 * DAY, now - DAY / 4)
        if unit and after == "ago":
            count = _day(before) or _COUNTS.get(before, 2)
            return Period([before, word], now - (count + 1) * unit, now - (count - 1) * unit)
        if unit and before in ("last", "past", "this"):
            return Period([word], now - (2 if before == "last" else 1) * unit, now)
        if word in MONTHS and (before in _BEFORE_MONTH or _day(before) or after[:1].isdecimal()):
            day = _day(before) or _day(after)
            named = [word, str(year), *(neighbour for neighbour in (before, after) if _day(neighbour))]
            return Period(named, month=MONTHS.index(word) + 1, year=year, day=day)
        if word == str(year) and before == "in":
            return Period([word], year=year)
    return None


def date(moment: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def _day(word: str) -> int:
    digits = word.rstrip("stndrh")
    return int(digits) if digits.isdecimal() and len(digits) < 3 and int(digits) < 32 else 0
