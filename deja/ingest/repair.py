"""Correct what earlier releases stored, as far as the records themselves tell. The transcripts may be gone."""

from __future__ import annotations

import sqlite3

from deja import kinds
from deja.ingest import answers
from deja.ingest.distil import file_path
from deja.store import ids
from deja.text.harness import typed_text

# The length of the result that Claude Code gives for a plain refusal, which is all that was kept of it.
REFUSAL_SIZE = 225

_REFUSED = f"json_set(coalesce(data, '{{}}'), '$.{kinds.VOID}', '{kinds.REFUSED}')"


def repair(db: sqlite3.Connection) -> int:
    """Returns how many records changed, after which the search tables have to be derived again. Idempotent."""
    before = db.total_changes
    _repair_speech(db)
    _mark_refusals(db)
    db.create_function("file_path", 1, file_path, deterministic=True)
    sql = "UPDATE records SET target = file_path(target) WHERE kind IN (?, ?) AND target != file_path(target)"
    db.execute(sql, (kinds.EDIT, kinds.READ))
    return db.total_changes - before


def _repair_speech(db: sqlite3.Connection) -> None:
    """A machine's message keeps its turn and its text, but is no longer speech. A password given in reply is masked."""
    sql = "SELECT id, kind, tool, text, target FROM records WHERE kind IN (?, ?, ?) ORDER BY id"
    machines, masked = [], []
    current, question, last_tool = 0, "", ""
    for id, kind, tool, text, target in db.execute(sql, (kinds.USER, kinds.AGENT, kinds.TOOL)):
        if (conversation := ids.locate_record(id)[0]) != current:
            current, question, last_tool = conversation, "", ""
        if kind == kinds.USER and not typed_text(text):
            machines.append((kinds.CONTEXT, id))
        elif kind == kinds.USER and (new := answers.mask(question, answers.mask_inline(text, last_tool))) != text:
            masked.append((new, id))
        question = answers.asked(kind, tool, text, target) or question
        last_tool = tool if kind == kinds.TOOL and answers.asked(kind, tool, "", "?") else ""
    db.executemany("UPDATE records SET kind = ?, data = '{}' WHERE id = ?", machines)
    db.executemany("UPDATE records SET text = ? WHERE id = ?", masked)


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
