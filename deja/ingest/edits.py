"""Take from an edit, before its sides are cut short, what `deja.records.edits` keeps of them."""

from __future__ import annotations

import re
import time

from deja.records import edits
from deja.records.record import Json, Record
from deja.redact import redact
from deja.text.safe import printable

# What older edits replaced would add a thirtieth to the store and to a first index, and is seldom wanted.
# `deja restore` looks for it in the transcript.
RECENT_DAYS = 90
MARGIN = 2000  # redacted beyond the cut, so that a secret lying across it is still recognised

# Files that hold little but secrets, a part of which may have nothing by which redaction could know it.
_KEY_FILE = re.compile(r"(?:^|[/\\])(?:\.env[^/\\]*|id_[a-z0-9]+|\.netrc|\.pgpass|credentials)$|\.(?:env|pem|key)$")


def keep(edit: Record) -> None:
    if not _KEY_FILE.search(edit.target):
        kept = _kept(edit.detail, edit.text, edit.time, traced=len(edit.text) >= edits.SPAN)
        edit.data = (edit.data or {}) | kept or None


def keep_overwritten(result: Record) -> None:
    """Only the result of a call that writes a whole file says what was there. Its `data` overrides the call's."""
    if not _KEY_FILE.search(result.target):
        result.data = (result.data or {}) | _kept(result.text, result.detail, result.time, traced=True)
    result.text = result.target = result.detail = ""


def replaced_text(old: str, new: str) -> str:
    """The old side as it may be stored or shown; nothing if the new one has all of it."""
    lines = iter(new.split("\n"))
    return "" if all(line in lines for line in old.split("\n") if line.strip()) else _safe(old)


def _kept(old: str, new: str, moment: int, traced: bool) -> Json:
    kept = {}
    if traced:
        kept[edits.WROTE] = edits.fingerprints(edits.essences(_safe(new)) - edits.essences(old[: edits.MAX_TEXT]))
    if not 0 < moment < time.time() - RECENT_DAYS * 86400:
        kept[edits.REPLACED] = edits.packed(replaced_text(old, new))
    return kept


def _safe(text: str) -> str:
    """Text that had to be cut is exactly as long as the limit."""
    if len(text) <= edits.MAX_TEXT + MARGIN:
        return redact(printable(text))[: edits.MAX_TEXT]
    # Redaction shortens text, which could bring a secret that was cut here back within the limit.
    return redact(printable(text[: edits.MAX_TEXT + MARGIN]))[:-MARGIN][: edits.MAX_TEXT].ljust(edits.MAX_TEXT)
