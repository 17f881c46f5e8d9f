"""Add, replace, remove and edit notes: under the lock, one atomic write for each file, and logged."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass

from deja.errors import DejaError
from deja.notes import audit, folder, subjects
from deja.notes.folder import NoteFile, safe_text
from deja.notes.markdown import Document, Note, folded
from deja.notes.owners import Owner, Owners
from deja.notes.subjects import Reference, Target
from deja.records.kinds import PINNED
from deja.store.home import Home
from deja.store.scope import Scope
from deja.system.files import read

MAX_TEXT = 8000  # characters
QUOTABLE = 1300  # bytes of a note that fit into the hook's block


@dataclass(frozen=True)
class Saved:
    file: NoteFile
    note: Note
    everywhere: bool
    known: bool  # it was there already
    redacted: bool

    def receipt(self, note_id: str) -> str:
        where = " > ".join((self.file.subject, *self.note.headings))
        reach = "every project" if self.everywhere else "that project only"
        return (
            f"{'Already saved' if self.known else 'Saved'}{f' as {note_id}' * bool(note_id)} in {where}, for {reach}."
        )

    def warnings(self) -> list[str]:
        found = ["a secret in it was redacted"] * self.redacted
        if len(self.note.text.encode()) > QUOTABLE:
            found.append(f"it is over {QUOTABLE:,} bytes, so recall finds it but the hook cannot quote it")
        return found


def remember(
    scope: Scope, cwd: str, text: str, via: str, subject: str = "", section: str = "", replaces: Reference | None = None
) -> Saved:
    """Save a note. A replacement goes beside the note that it replaces, unless it is told where to go."""
    home, body = scope.store.home, _checked(text)
    section = " ".join(safe_text(section).split()).lstrip("# ")[:200]
    with folder.locked(home):
        old = _load(replaces) if replaces else None
        if old and old[1].replaced:
            raise DejaError("that note was replaced already; give the id of the one that took its place")
        target = _target(scope, cwd, subject, replaces)
        file = target.file
        in_place = old is not None and replaces is not None and replaces.file.path == file.path
        document = old[0] if old and in_place else _load_or_start(target)
        if old and in_place and old[1].text == body and not section:
            return Saved(file, old[1], not target.owner, True, False)
        pinned = [_pinned(file, document), replaces and old and _pinned(replaces.file, old[0])]
        marked = old[0].mark_replaced(old[1], time.strftime("%Y-%m-%d")) if old else None
        live = (note for note in document.notes if not note.replaced and (not section or note.is_under(section)))
        known = next((note for note in live if folded(note.text) == folded(body)), None)
        note = known or document.add(body, section, marked if in_place and not section else None)
        if via == "mcp" and pinned != [_pinned(file, document), replaces and old and _pinned(replaces.file, old[0])]:
            raise DejaError("only the user can pin a note or change a pinned one; save it in another section")
        if old or not known:
            folder.write(file.path, document.encode())
            if old and replaces and not in_place:  # second, so that a crash leaves both rather than neither
                folder.write(replaces.file.path, old[0].encode())
            audit.record(home, via, "replace" if old else "add", file, note, old[1].text if old else "")
    redacted = body.count("[redacted]") > text.count("[redacted]")
    return Saved(file, note, not target.owner, bool(known and not old), redacted)


def remove(home: Home, references: list[Reference], via: str) -> list[Note]:
    """Remove all of some notes, or none if one of them cannot be."""
    with folder.locked(home):
        found = {reference: _load(reference)[1] for reference in references}
        for file in {reference.file for reference in found}:
            document, keys = file.load(), {reference.key for reference in found}
            for note in [note for note in reversed(document.notes) if file.key(note) in keys]:
                document.remove(note)
            folder.write(file.path, document.encode())
        for reference, note in found.items():
            audit.record(home, via, "remove", reference.file, note)
    return list(found.values())


def edit(home: Home, target: Target, editor: Callable[[str], object]) -> bool:
    """Let an editor work on a copy of a file, then save that and log the changes. Returns whether there were any."""
    file, before = target.file, read(target.file.path)
    start = before or _load_or_start(target).encode()
    fd, draft = tempfile.mkstemp(prefix="draft-", suffix=".md", dir=home.data)
    with open(fd, "wb") as copy:
        copy.write(start)
    try:
        editor(draft)
    except Exception:
        os.unlink(draft)
        raise
    if (after := read(draft)) != start:
        with folder.locked(home):
            if read(file.path) != before:
                raise DejaError(f"{file.path} changed while you edited it; your version is in {draft}")
            folder.write(file.path, after)
            old, new = (file.notes(Document(data, file.subject)) for data in (before, after))
            for action, ours, theirs in (("remove", old, new), ("add", new, old)):
                for note in [note for key, note in ours.items() if key not in theirs and not note.replaced]:
                    audit.record(home, "cli", action, file, note)
    os.unlink(draft)
    return after != start


def logged(scope: Scope) -> list[audit.Entry]:
    """The changes so far, oldest first, without those to the subjects of excluded projects."""
    home, owners = scope.store.home, Owners(scope.store.db)
    owned = ((file.subject, owners.of(file, file.load().fields)) for file in folder.own_files(home))
    hidden = {subject for subject, owner in owned if _is_excluded(scope, owner)}
    return [entry for entry in audit.entries(home) if entry.subject not in hidden]


def _pinned(file: NoteFile, document: Document) -> list[str]:
    heading = f" > {PINNED} > ".lower()
    live = (note for note in document.notes if not note.replaced)
    return [note.text for note in live if heading in f"{safe_text(f'{file.subject} > {note.section}')} > ".lower()]


def _is_excluded(scope: Scope, owner: Owner | None) -> bool:
    return owner is not None and scope.is_excluded(owner.path, owner.project(scope.store.db))


def _load_or_start(target: Target) -> Document:
    """A subject's file, or the start of a new one. Either says which project it belongs to, if it has one."""
    file = target.file
    front = target.owner.front_matter() if target.owner else ""
    if not os.path.exists(file.path):
        title = f"# {file.subject.rpartition('/')[2]}\n"
        return Document(f"{front}\n{title}".lstrip().encode(errors="surrogateescape"), file.subject)
    document = file.load()
    if front and "project" not in document.fields:
        document.add_fields(front.splitlines()[1:-1])
    return document


def _target(scope: Scope, cwd: str, subject: str, replaces: Reference | None) -> Target:
    target = subjects.target(scope, cwd, subject) if subject or not replaces else subjects.of_file(scope, replaces.file)
    if _is_excluded(scope, target.owner):
        raise DejaError("that project is in projects.exclude, so its notes would never be recalled")
    return target


def _checked(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise DejaError(f"a note holds at most {MAX_TEXT:,} characters; save one rule or decision at a time")
    body = "\n".join(line.rstrip() for line in safe_text(text).split("\n")).strip().removeprefix("- ").strip()
    if not any(map(str.isalnum, body)):
        raise DejaError("the note is empty")
    return body


def _load(reference: Reference) -> tuple[Document, Note]:
    """The note as its file has it now."""
    file = reference.file
    if not file.writable:
        raise DejaError(f"{reference.id} is in {file.path}, which deja only reads; edit that file")
    document = file.load()
    note = file.notes(document).get(reference.key)
    if note is None:
        raise DejaError(f"the note {reference.id} has just changed; `deja notes list` prints today's ids")
    return document, note
