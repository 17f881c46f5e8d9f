"""Tell what was pasted into a message from the user's own prose."""

from __future__ import annotations

from deja.shell.faults import error_lines, has_cue
from deja.text.phrases import holds_any


def pasted_errors(message: str) -> list[str]:
    """The error lines in a message. A plan's list items and code talk about errors without being one."""
    pasted = "\n".join([line for line in map(str.strip, message.split("\n")) if line and not _is_written(line)])
    return [line for line in error_lines(pasted) if not _only_mentions(line)]


def is_output(line: str) -> bool:
    """Whether a line with an error's words in it was printed by a program, rather than being a remark or a question."""
    first = line.partition(" ")[0]
    return not line.endswith("?") and (":" in line or first.endswith(("Error", "Exception")) or "Warning" in line)


def is_labelled(line: str) -> bool:
    """Whether a line calls itself an error, as only a program's does."""
    names_class = any(before[-1:].isalnum() or before[-1:] == "_" for before in line.split("Exception:")[:-1])
    return names_class or holds_any(line, ("Error:", "error:", "ERROR", "fatal:", "failed:"))


def without_hosts(message: str) -> str:
    """A message with its URLs cut to their last segment: the same host and repository are in every link."""
    if "://" not in message:
        return message
    return " ".join([word.rstrip("/").rpartition("/")[2] if "://" in word else word for word in message.split()])


def _only_mentions(line: str) -> bool:
    """Prose and progress logs use the word too: "5 errors, 6 suggestions", "planning error fixes"."""
    lower = line[:400].lower()
    if len(line) > 200 and ": " not in line:
        return True
    rest = lower.replace("errors", "").replace(" error ", " ") if "(" not in lower.partition(" error ")[0] else lower
    return (
        has_cue(lower)
        and not has_cue(rest)
        and ": error " not in lower
        and " ERROR " not in line
        and " Error " not in line
    )


def _is_written(line: str) -> bool:
    number, dot, _ = line[:4].partition(". ")
    marked = line.startswith(("- ", "* ", "## ", "### ", "| ", "**", "```")) or (bool(dot) and number.isdigit())
    return (marked or "={" in line or line.endswith(("{", ";"))) and "rror: " not in line
