"""What is worth keeping of a command's output: the lines that say why it failed."""

from __future__ import annotations

import re

from deja.shell.faults import SEARCHED, error_lines
from deja.text.phrases import holds_any

MAX_EXCERPT = 700

# How a failure looks when `| tail` or `|| true` has hidden its exit code.
_MASKED_FAILURE = re.compile(
    r"\n(?:--- FAIL|FAIL\b|FAILED |BUILD FAIL|Traceback \(|panic: |fatal: |npm (?:ERR|error)|make\S{0,8} \*\*\*"
    r"|error(?:\[\w+\])?: |error Command |(?:E   )?[\w.]{0,40}Error: "
    r"|\S{1,200}(?::? error(?: TS\d+)?: |\.go:\d+:\d+: )"
    r"|[^\n]{0,60}command not found)"
)
_FAILURE_HINTS = ("rror", "FAIL", "fatal", "panic", "ERR", "Traceback", ".go:", "***", "not found")


def shows_failure(output: str) -> bool:
    tail = output[-SEARCHED:]
    return holds_any(tail, _FAILURE_HINTS) and bool(_MASKED_FAILURE.search("\n" + tail))


def ends(output: str) -> str:
    """The whole lines at both ends of a long output; nothing if it has none."""
    head, tail = output[:SEARCHED].rpartition("\n")[0], output[-SEARCHED:].partition("\n")[2]
    return f"{head}\n{tail}" if head or tail else ""


def excerpt(output: str) -> str:
    """The lines that state the error, or else the last few."""
    if len(output) <= MAX_EXCERPT // 2:
        return output
    lines = list(dict.fromkeys(error_lines(output))) or output.split("\n")[-4:]
    if len(lines) > 6:
        lines = lines[:3] + lines[-3:]
    return "\n".join(line[: max(MAX_EXCERPT // len(lines), MAX_EXCERPT // 3)] for line in lines)[:MAX_EXCERPT]
