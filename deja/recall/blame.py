"""The conversations that changed a file: what changed, and why."""

from __future__ import annotations

from deja.evidence import block
from deja.index import units
from deja.recall.steps.files import GONE, NOTICES, UNDONE, Change, Checkouts, notice
from deja.recall.steps.remarks import best, remarks, steps, subject
from deja.records import kinds
from deja.store import aliases, ids, repos
from deja.store.folders import ancestors, real_path
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted
from deja.text.terms import terms

REASON_BYTES = 500
REQUEST_BYTES = 240
SPANS = 3  # listed in an entry
SHORT_PROMPT = 40  # characters: "yes, do it" is explained by the prompt before it


class Revision:
    """The edits that one turn made to a file."""

    def __init__(self, scope: Scope, changes: list[Change]) -> None:
        last = changes[-1].record
        self.changes = changes
        self.conversation, self.turn, self.time = scope.conversation(last.conversation), last.turn, last.time
        self.project = scope.store.project(last.project)
        self.borrowed = last.project != scope.project
        turn = steps(scope, *ids.record_range(last.conversation, last.turn, last.turn))
        self.request = _request(scope, turn[0])
        self.by_user = turn[0].kind == kinds.USER
        self.reasons = _reasons(scope, turn, changes)

    def entry(self) -> list[str]:
        label = f"working in project {self.project.name}" if self.borrowed else ""
        lines = [block.heading(self.conversation, self.turn, self.time, label)]
        if self.request:
            lines.append(f"{'user' if self.by_user else 'brief'}: {clipped(quoted(self.request), REQUEST_BYTES)}")
        lines += self.reasons
        count = f"{len(self.changes)} edits to" if len(self.changes) > 1 else "edited"
        lines.append(f"{count} {clipped(quoted(self.changes[0].path), 160)}{notice(self.changes)}")
        for change in [change for change in self.changes if change.spans()][:SPANS]:
            undone = change.state == UNDONE and self.changes[-1].state not in (UNDONE, GONE)
            line = change.spans() + (f" ({NOTICES[UNDONE].partition(', ')[2]})" if undone else "")
            if block.size([*lines, line]) <= block.ROOM:
                lines.append(line)
        return lines


def blame_entries(scope: Scope, absolute_path: str) -> list[list[str]]:
    return [revision.entry() for revision in revisions(scope, absolute_path, 50)]


def revisions(scope: Scope, absolute_path: str, limit: int) -> list[Revision]:
    """The newest first, from every checkout of the file's project, and from work elsewhere that reached into it."""
    path = real_path(absolute_path)
    folder, _, name = path.rpartition("/")
    project = _project(scope, folder)
    if scope.excluded or not name or (project is not None and not scope.allows(project)):
        return []
    checkouts = Checkouts(scope, -1 if project is None else project, folder)
    root, within = checkouts.split(path)
    names = list({name, absolute_path.rpartition("/")[2]})  # they differ if the file is a link
    named = " OR ".join(["substr('/' || target, -length(?) - 1) = '/' || ?"] * len(names))
    where = f"kind = '{kinds.EDIT}' AND coalesce(outcome, 0) = 0 AND NOT copied AND ({named}) ORDER BY r.id"
    turns: dict[int, list[Stored]] = {}
    same: dict[tuple[str, str], bool] = {}
    for edit in scope.records(where, *(value for one in names for value in (one, one))):
        if (edit.cwd, edit.target) not in same:
            its_root, its_path = checkouts.locate(edit)
            is_link = real_path(edit.target) == path
            same[edit.cwd, edit.target] = is_link or (its_path == within and bool(its_root) == bool(root))
        if same[edit.cwd, edit.target] and not scope.seen.holds(edit.conversation, edit.turn):
            turns.setdefault(edit.id >> 16, []).append(edit)
    newest = sorted(turns.values(), key=lambda edits: (-edits[-1].time, -edits[-1].id))[:limit]
    return [Revision(scope, [Change(edit, checkouts) for edit in edits]) for edits in newest]


def _project(scope: Scope, folder: str) -> int | None:
    """The project of a file's folder. Outside git, that is the nearest folder above in which work was done."""
    found = aliases.find_project(scope.store.db, folder)
    if found is None and not repos.find_repository(folder):
        return aliases.first_known(scope.store.db, [f"folder:{above}" for above in ancestors(folder)])
    return found


def _request(scope: Scope, opening: Stored) -> str:
    if opening.kind not in kinds.OPENS_TURN:
        return ""
    if len(opening.text) >= SHORT_PROMPT or subject(opening.text) or opening.turn < 2:
        return opening.text
    before = scope.records("r.id = ?", ids.record_id(opening.conversation, opening.turn - 1))
    return " … ".join([*(clipped(record.text, REQUEST_BYTES - 2 * SHORT_PROMPT) for record in before), opening.text])


def _reasons(scope: Scope, turn: list[Stored], changes: list[Change]) -> list[str]:
    """What the agent said right before these edits, and whatever else in the turn is about them."""
    edited = {change.record.id for change in changes}
    leading = {turn[i - 1].id for i, step in enumerate(turn) if i and step.id in edited}
    alone = all(step.id in edited for step in turn if step.kind == kinds.EDIT)
    name = set(terms(changes[0].path.rpartition("/")[2])[:1])
    about = subject(" ".join(f"{change.old} {change.new}" for change in changes[:20]))
    said = remarks(scope, turn[0].project, turn)
    for remark in said:
        closing = bool(remark.flags & units.CLOSING)
        shared = min(4, len(about & remark.terms))
        if remark.record.id in leading or name & remark.terms or shared > 2 or (alone and closing):
            remark.value = (
                0.2 * shared + 0.5 * closing + 0.5 * bool(name & remark.terms) + 0.3 / (1 + remark.start / 200)
            )
            remark.value += 0.6 * bool(remark.flags & units.CAUSE)
    return best(said, REASON_BYTES)
