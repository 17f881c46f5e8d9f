"""What was said and done, as recall reads it. Fast zone."""

from __future__ import annotations

from deja.records import kinds
from deja.store import ids
from deja.store.folders import unsuffixed
from deja.store.reader import Conversation, Stored, slots
from deja.store.scope import STANDS, Scope

STEPS = (kinds.USER, kinds.BRIEF, kinds.AGENT, kinds.RUN, kinds.EDIT)
WORK = (kinds.RUN, kinds.EDIT)

Span = tuple[int, int]  # the ids of two records, both included


def record(scope: Scope, number: int, with_void: bool = False) -> Stored | None:
    return next(iter(scope.records("r.id = ?", number, with_void=with_void)), None)


def span(scope: Scope, number: int, start: int, end: int, in_detail: bool = False) -> str:
    """Some characters of a record that the index has led to."""
    sql = f"SELECT substr({'detail' if in_detail else 'text'}, ?, ?) FROM records WHERE id = ?"
    return scope.store.value(sql, start + 1, end - start, number) or ""


def earliest(scope: Scope, within: Span, wanted: tuple[str, ...] = STEPS, limit: int = -1) -> list[Stored]:
    where = f"r.id BETWEEN ? AND ? AND kind IN ({slots(wanted)}) ORDER BY r.id LIMIT ?"
    return scope.records(where, *within, *wanted, limit)


def latest(scope: Scope, within: Span, wanted: tuple[str, ...], limit: int, project: int | None = None) -> list[Stored]:
    """In the order in which they happened."""
    where = f"""r.id BETWEEN ? AND ? AND kind IN ({slots(wanted)})
                AND places.project = coalesce(?, places.project) ORDER BY r.id DESC LIMIT ?"""
    return scope.records(where, *within, *wanted, project, limit)[::-1]


def milestones(scope: Scope, within: Span, project: int, limit: int) -> list[Stored]:
    """The latest prompts, edits and commits, in order."""
    where = f"""r.id BETWEEN ? AND ? AND places.project = ? AND NOT copied
        AND (kind IN ('{kinds.USER}', '{kinds.EDIT}') OR kind = '{kinds.RUN}' AND instr(text, 'commit'))
        ORDER BY r.id DESC LIMIT ?"""
    return scope.records(where, *within, project, limit)[::-1]


def prompts_and_runs(scope: Scope, within: Span, project: int, limit: int) -> list[Stored]:
    """The latest, with those that were refused or undone."""
    where = f"""r.id BETWEEN ? AND ? AND kind IN ('{kinds.USER}', '{kinds.RUN}') AND places.project = ? AND NOT copied
                ORDER BY r.id DESC LIMIT ?"""
    return scope.records(where, *within, project, limit, with_void=True)


def has(scope: Scope, within: Span, kind: str, working: bool = False) -> bool:
    sql = f"SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND kind = ? AND {'outcome = 0' if working else '1'} LIMIT 1"
    return bool(scope.store.value(sql, *within, kind))


def last_record(scope: Scope, conversation: int) -> int:
    found = scope.store.value("SELECT max(id) FROM records WHERE id BETWEEN ? AND ?", *ids.record_range(conversation))
    return int(found or ids.record_id(conversation))


def holding_text(scope: Scope, text: str, conversations: list[int]) -> list[Stored]:
    """Of each of some conversations that has some text, the last record with it. This reads all their records."""
    pattern = "%" + text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") + "%"
    spoken = (kinds.USER, kinds.AGENT, kinds.RUN, kinds.NOTE)
    where = f"""r.id IN (SELECT (
        SELECT r.id FROM records r CROSS JOIN places p ON p.id = r.place
        WHERE r.id BETWEEN c.id << 36 AND (c.id + 1 << 36) - 1 AND kind IN ({slots(spoken)}) AND NOT copied
        AND time >= ? AND (text LIKE ? ESCAPE '\\' OR detail LIKE ? ESCAPE '\\')
        AND project IN ({",".join(map(str, scope.allowed()))}) AND {scope.visible("place", "project")} AND {STANDS}
        ORDER BY r.id DESC LIMIT 1
    ) FROM conversations c WHERE c.id IN ({slots(conversations)}))"""
    return scope.records(where, *spoken, scope.since, pattern, pattern, *conversations)


def begun_in(scope: Scope, project: int, limit: int) -> list[Conversation]:
    """The newest first."""
    return scope.conversations("places.project = ? ORDER BY ended DESC LIMIT ?", project, limit)


def count(scope: Scope) -> int:
    """All conversations, as a measure of the history's size."""
    return int(scope.store.value("SELECT count(*) FROM conversations"))


def is_subagent(scope: Scope, conversation: int) -> bool:
    return bool(scope.store.value("SELECT parent FROM conversations WHERE id = ?", conversation))


def branch_of(scope: Scope, conversation: int) -> str:
    return str(scope.store.value("SELECT branch FROM conversations WHERE id = ?", conversation))


def on_branch(scope: Scope, project: int, branch: str) -> list[Conversation]:
    """The last few that ended on a branch, the newest first."""
    where = "branch = ? AND parent = '' AND places.project = ? ORDER BY ended DESC LIMIT 4"
    return [found for found in scope.conversations(where, branch, project) if found.branch]


def note_files(scope: Scope, projects: list[int]) -> list[Conversation]:
    """deja's own files first, a project's before those for everywhere, and then the newest."""
    order = "ORDER BY session GLOB '/*', places.project = 0, ended DESC"
    return scope.conversations(f"agent = ? AND places.project IN ({slots(projects)}) {order}", kinds.NOTES, *projects)


def standing_notes(scope: Scope, file: int, limit: int) -> list[Stored]:
    """The newest first; none of a file that has changed since it was read."""
    where = "r.id BETWEEN ? AND ? AND data IS NULL ORDER BY r.id DESC LIMIT ?"
    return scope.records(where, *ids.record_range(file), limit) if scope.store.notes_are_current(file) else []


def pinned_notes(scope: Scope, file: int) -> list[Stored]:
    """Those under the heading that pins them, in their order; none of a file that has changed since it was read."""
    where = "r.id BETWEEN ? AND ? AND data IS NULL AND instr(lower(target) || ' > ', ?) ORDER BY r.id"
    found = scope.records(where, *ids.record_range(file), f" > {kinds.PINNED.lower()} > ")
    return found if found and scope.store.notes_are_current(file) else []


def folders(scope: Scope, project: int) -> set[str]:
    """Every directory in which a project was worked on."""
    return {unsuffixed(path) for (path,) in scope.store.rows("SELECT path FROM places WHERE project = ?", project)}
