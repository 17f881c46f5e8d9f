"""The conversations that changed a file: what changed, and why."""

from __future__ import annotations

from deja.evidence import block, entry
from deja.evidence.entry import Entry, Line, cite
from deja.evidence.fitting import Room
from deja.index import units
from deja.recall.steps.files import GONE, NOTICES, UNDONE, Change, Checkouts, notice
from deja.recall.steps.remarks import best, remarks, turn_steps
from deja.records import kinds
from deja.store import aliases, history, ids, repos
from deja.store.folders import ancestors, real_path
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted
from deja.text.terms import subject, terms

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
        turn = turn_steps(scope, last.conversation, last.turn)
        self.request = _request(scope, turn[0])
        self.by_user = turn[0].kind == kinds.USER
        self.reasons = _reasons(scope, turn, changes)

    def entry(self) -> Entry:
        label = f"working in project {self.project.name}" if self.borrowed else ""
        citation, changes = cite(self.conversation, self.turn, self.time, label), self.changes
        lines = [Line(entry.USER if self.by_user else entry.BRIEF, self.request, REQUEST_BYTES)] * bool(self.request)
        lines += [Line(entry.PLAIN, reason) for reason in self.reasons]
        count = f"{len(changes)} edits to" if len(changes) > 1 else "edited"
        lines.append(Line(entry.PLAIN, f"{count} {clipped(quoted(changes[0].path), 160)}", remark=notice(changes)))
        undone = "" if changes[-1].state in (UNDONE, GONE) else f" ({NOTICES[UNDONE].partition(', ')[2]})"
        spans = [
            Line(entry.PLAIN, one.spans(), remark=undone * (one.state == UNDONE)) for one in changes if one.spans()
        ]
        return Entry(citation, [*lines, *filter(Room(block.ROOM, citation, *lines).take, spans[:SPANS])])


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
    turns: dict[tuple[int, int], list[Stored]] = {}
    same: dict[tuple[str, str], bool] = {}
    for edit in history.edits_named(scope, names):
        if (edit.cwd, edit.target) not in same:
            its_root, its_path = checkouts.locate(edit)
            is_link = real_path(edit.target) == path
            same[edit.cwd, edit.target] = is_link or (its_path == within and bool(its_root) == bool(root))
        if same[edit.cwd, edit.target] and not scope.seen.holds(edit.conversation, edit.turn):
            turns.setdefault((edit.conversation, edit.turn), []).append(edit)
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
    before = history.record(scope, ids.record_id(opening.conversation, opening.turn - 1))
    return f"{clipped(before.text, REQUEST_BYTES - 2 * SHORT_PROMPT)} … {opening.text}" if before else opening.text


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
