"""Change what earlier releases stored, in place. The search tables have to be derived again afterwards."""

from __future__ import annotations

from collections.abc import Callable

from deja.records import edits, kinds
from deja.store.folders import portable, unsuffixed
from deja.store.sql import Db

# The length of the result that Claude Code gives for a plain refusal, which is all that was kept of it.
REFUSAL_SIZE = 225

_TEXT_COLUMNS = {
    "records": ("text", "target", "detail"),
    "conversations": ("title", "branch"),
    "events": ("prompt", "reply"),
    "files": ("error",),
}


def rewrite_texts(db: Db, rule: Callable[[str], str]) -> None:
    db.create_function("rewritten", 1, rule, deterministic=True)
    for table, columns in _TEXT_COLUMNS.items():
        for column in columns:
            db.execute(f"UPDATE {table} SET {column} = rewritten({column}) WHERE {column} != rewritten({column})")
    db.create_function("rewritten_data", 1, lambda data: edits.rewritten(data, rule), deterministic=True)
    sql = "UPDATE records SET data = rewritten_data(data) WHERE kind = ? AND data != rewritten_data(data)"
    db.execute(sql, (kinds.EDIT,))


def respell_files(db: Db, rule: Callable[[str], str]) -> None:
    db.create_function("respelled", 1, rule, deterministic=True)
    sql = "UPDATE records SET target = respelled(target) WHERE kind IN (?, ?) AND target != respelled(target)"
    db.execute(sql, (kinds.EDIT, kinds.READ))


def respell_windows_folders(db: Db) -> None:
    for place, path in db.execute("SELECT id, path FROM places WHERE instr(path, '\\')").fetchall():
        cwd = portable(unsuffixed(path))
        if cwd != unsuffixed(path):
            db.execute("UPDATE OR IGNORE places SET path = ? WHERE id = ?", (cwd, place))
            db.execute("UPDATE OR IGNORE aliases SET alias = ? WHERE alias = ?", (f"folder:{cwd}", f"folder:{path}"))
            db.execute("UPDATE projects SET name = ? WHERE name = ?", (cwd.rpartition("/")[2], path))


def demote_untyped(db: Db, typed_text: Callable[[str], str]) -> None:
    """A machine's message keeps its turn and its text, but is no longer speech."""
    db.create_function("typed_text", 1, typed_text, deterministic=True)
    sql = "UPDATE records SET kind = ?, data = '{}' WHERE kind = ? AND typed_text(text) = ''"
    db.execute(sql, (kinds.CONTEXT, kinds.USER))


def replace_in_quotes(db: Db, conversation: int, old: str, new: str) -> None:
    """Wherever a conversation's words were repeated: in its title, and in events."""
    own = "(SELECT {} FROM conversations WHERE id = ?3)".format
    for change in (
        "conversations SET title = replace(title, ?1, ?2) WHERE id = ?3 AND instr(title, ?1)",
        f"events SET prompt = replace(prompt, ?1, ?2) WHERE instr(prompt, ?1) AND session IN ('', {own('session')})",
        f"events SET reply = replace(reply, ?1, ?2) WHERE instr(reply, ?1) AND instr(reply, {own('short')})",
    ):
        db.execute(f"UPDATE {change}", (old, new, conversation))


def mark_refusals(db: Db) -> None:
    """Claude Code's refused calls were stored with a result but no outcome. A plan stands right before its call."""
    calls = db.execute(
        """SELECT id, tool, time FROM records
        WHERE outcome IS NULL AND size > 0 AND coalesce(data, '') NOT LIKE '%"void"%'
            AND (kind = ? OR tool = 'ExitPlanMode' OR size = ?)
            AND id >> 36 IN (SELECT id FROM conversations WHERE agent = 'claude')
            AND kind IN (?, ?, ?, ?, ?) AND tool != '!'""",
        (kinds.EDIT, REFUSAL_SIZE, *kinds.CALLS),
    ).fetchall()
    refuse = f"UPDATE records SET data = json_set(coalesce(data, '{{}}'), '$.{kinds.VOID}', '{kinds.REFUSED}')"
    db.executemany(f"{refuse} WHERE id = ?", [call[:1] for call in calls])
    plans = [(id - 1, kinds.AGENT, time) for id, tool, time in calls if tool == "ExitPlanMode"]
    db.executemany(f"{refuse} WHERE id = ? AND kind = ? AND time = ?", plans)
