"""Correct what earlier releases stored, as far as the records themselves tell. The transcripts may be gone."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator

from deja.ingest import answers
from deja.ingest.distil import file_path
from deja.records import kinds
from deja.redact.scan import MASK
from deja.store import ids
from deja.text.harness import typed_text

# The length of the result that Claude Code gives for a plain refusal, which is all that was kept of it.
REFUSAL_SIZE = 225

_REFUSED = f"json_set(coalesce(data, '{{}}'), '$.{kinds.VOID}', '{kinds.REFUSED}')"


def repair(db: sqlite3.Connection) -> None:
    """The search tables have to be derived again afterwards. Idempotent."""
    # A machine's message keeps its turn and its text, but is no longer speech.
    db.create_function("typed_text", 1, typed_text, deterministic=True)
    sql = "UPDATE records SET kind = ?, data = '{}' WHERE kind = ? AND typed_text(text) = ''"
    db.execute(sql, (kinds.CONTEXT, kinds.USER))
    _mark_refusals(db)
    db.create_function("file_path", 1, file_path, deterministic=True)
    sql = "UPDATE records SET target = file_path(target) WHERE kind IN (?, ?) AND target != file_path(target)"
    db.execute(sql, (kinds.EDIT, kinds.READ))


def mask_answers(db: sqlite3.Connection) -> None:
    """Mask each reply to a request for a secret, and that secret wherever it was quoted without the request."""
    question, last, masked = "", 0, []
    sql = "SELECT id, kind, tool, text, target FROM records WHERE kind IN (?, ?, ?) ORDER BY id"
    for record, kind, tool, text, target in db.execute(sql, (kinds.AGENT, kinds.TOOL, kinds.USER)):
        conversation = ids.locate_record(record)[0]
        question = answers.asked(kind, tool, text, target) or (question if conversation == last else "")
        last = conversation
        if kind == kinds.USER and (safe := answers.mask(question, answers.mask_inline(text, tool))) != text:
            masked.append((record, conversation, text, safe))
    for record, conversation, text, safe in masked:
        db.execute("UPDATE records SET text = ? WHERE id = ?", (safe, record))
        for secret in _masked_parts(text, safe):
            own = "(SELECT session FROM conversations WHERE id = ?3)"
            for change in (
                "conversations SET title = replace(title, ?1, ?2) WHERE id = ?3 AND instr(title, ?1)",
                f"events SET prompt = replace(prompt, ?1, ?2) WHERE instr(prompt, ?1) AND session IN ('', {own})",
                "events SET reply = replace(reply, ?1, ?2) WHERE instr(reply, ?1) AND instr(reply, "
                "(SELECT short FROM conversations WHERE id = ?3))",
            ):
                db.execute(f"UPDATE {change}", (secret, MASK, conversation))


def _masked_parts(text: str, safe: str) -> Iterator[str]:
    head, *pieces = safe.split(MASK)
    position = len(head)
    for n, piece in enumerate(pieces, 1):
        end = len(text) - len(piece) if n == len(pieces) else text.find(piece, position + 1)
        if end > position and text[position:end] != MASK:
            yield text[position:end]
        position = end + len(piece)


def _mark_refusals(db: sqlite3.Connection) -> None:
    """Claude Code's refused calls were stored with a result but no outcome. A plan stands right before its call."""
    calls = db.execute(
        """SELECT id, tool, time FROM records
        WHERE outcome IS NULL AND size > 0 AND coalesce(data, '') NOT LIKE '%"void"%'
            AND (kind = ? OR tool = 'ExitPlanMode' OR size = ?)
            AND id >> 36 IN (SELECT id FROM conversations WHERE agent = 'claude')
            AND kind IN (?, ?, ?, ?, ?) AND tool != '!'""",
        (kinds.EDIT, REFUSAL_SIZE, *kinds.CALLS),
    ).fetchall()
    db.executemany(f"UPDATE records SET data = {_REFUSED} WHERE id = ?", [call[:1] for call in calls])
    plans = [(id - 1, kinds.AGENT, time) for id, tool, time in calls if tool == "ExitPlanMode"]
    db.executemany(f"UPDATE records SET data = {_REFUSED} WHERE id = ? AND kind = ? AND time = ?", plans)
