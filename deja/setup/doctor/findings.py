"""What one of the doctor's checks has to say."""

from __future__ import annotations

from dataclasses import dataclass, field

OK, WARN, FAIL = "ok", "warn", "fail"  # only a failure means that history is being lost or not recalled


@dataclass
class Finding:
    check: str
    status: str
    detail: str
    remedy: str = ""
    items: list[str] = field(default_factory=list)  # the files or log lines in question


def some(items: list[str], limit: int = 10) -> list[str]:
    return items if len(items) <= limit else [*items[:limit], f"and {len(items) - limit:,} more"]
