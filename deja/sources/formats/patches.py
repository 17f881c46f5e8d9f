"""Split the ways in which models spell an edit into the old span and the new."""

from __future__ import annotations

import re
from collections.abc import Iterable

Change = tuple[str, str, str]  # path, old span, new span

PATCH_START = "*** Begin Patch"
_FILE_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ")
_SEARCH, _DIVIDER, _REPLACE = r"[<-]{3,} (?:SEARCH|ORIGINAL)>?\s*", r"={3,}\s*", r"[>+]{3,} (?:REPLACE|UPDATED)>?\s*"


def diff_spans(diff: str) -> tuple[str, str]:
    """The removed and the added lines of one file's unified diff."""
    first_hunk = 0 if diff.startswith("@@") else diff.find("\n@@") + 1
    return _signed(diff[first_hunk:].split("\n"))


def patch_changes(patch: str) -> list[Change]:
    """Each file in an `apply_patch` envelope. A moved file goes by its new path."""
    paths: list[str] = []
    bodies: list[list[str]] = []
    for line in patch.split("\n"):
        if line.startswith(_FILE_HEADERS):
            paths.append(line.partition(": ")[2].strip())
            bodies.append([])
        elif line.startswith("*** End Patch"):
            break
        elif paths and line.startswith("*** Move to: "):
            paths[-1] = line.partition(": ")[2].strip()
        elif paths:
            bodies[-1].append(line)
    return [(path, *_signed(body)) for path, body in zip(paths, bodies, strict=True)]


def opens_block(line: str) -> bool:
    return line.startswith(("<<<", "---")) and bool(re.fullmatch(_SEARCH, line))


def closes_block(line: str) -> bool:
    return line.startswith((">>>", "+++")) and bool(re.fullmatch(_REPLACE, line))


def block_spans(lines: Iterable[str]) -> tuple[str, str]:
    """The two sides of SEARCH/REPLACE blocks, as aider, Cline, Roo Code and gptme write them."""
    old: list[str] = []
    new: list[str] = []
    side = None
    for line in lines:
        if opens_block(line):
            side = old
        elif side is old and re.fullmatch(_DIVIDER, line):
            side = new
        elif closes_block(line):
            side = None
        elif side is not None and not (side is old and line.startswith((":start_line:", ":end_line:", "-------"))):
            side.append(line)
    return "\n".join(old), "\n".join(new)


def _signed(lines: list[str]) -> tuple[str, str]:
    old, new = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "-+")
    return old, new
