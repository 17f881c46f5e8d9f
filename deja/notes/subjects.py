"""From a subject or a note's id, as someone in some directory typed it, to the file and the note."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from itertools import count

from deja.errors import DejaError, NotFoundError
from deja.notes import folder
from deja.notes.folder import NoteFile
from deja.notes.markdown import Note, folded
from deja.notes.owners import Owner, Owners
from deja.records import kinds
from deja.store import notes
from deja.store.folders import is_absolute, user_home
from deja.store.reader import Conversation
from deja.store.references import find_conversation
from deja.store.scope import Scope

GENERAL = "general"  # the default subject where there is no project


@dataclass(frozen=True)
class Target:
    """Where a new note goes."""

    file: NoteFile
    owner: Owner | None  # None: it applies everywhere


@dataclass(frozen=True)
class Reference:
    """A note as it was last indexed."""

    file: NoteFile
    key: int
    id: str
    project: int


def target(scope: Scope, cwd: str, subject: str = "") -> Target:
    """The file for a subject; by default, and for its name, that of the current project."""
    here = Owner.at(cwd)
    name = folder.subject_name(subject) if subject else ""
    owners = Owners(scope.store.db)
    files = folder.own_files(scope.store.home)
    if here.path == "/" or here.path == user_home():
        name = name or GENERAL
    elif not name or folded(name) == folded(_project_name(scope, here)):
        return _of_project(scope, here, files, owners)
    file = next((file for file in files if folded(file.subject) == folded(name)), None)
    if file:
        return of_file(scope, file)
    namesakes = [project for project in scope.store.projects() if folded(project.name) == folded(name)]
    if len(namesakes) > 1:
        raise DejaError(f"{len(namesakes)} projects are named {name!r}; run this inside the one that you mean")
    file = folder.own_file(scope.store.home, name)
    owner = owners.of(file, {})
    return Target(file, Owner.at(owner.path) if owner and os.path.isdir(owner.path) else owner)


def of_file(scope: Scope, file: NoteFile) -> Target:
    return Target(file, Owners(scope.store.db).of(file, file.load().fields))


def to_edit(scope: Scope, cwd: str, subject: str) -> Target:
    """The file of a subject or of a note's id, unless it is one that deja only reads."""
    files = [find_note(scope, subject).file] if is_id(subject) else [f for f, _ in find_files(scope, cwd, subject)]
    if files and not files[0].writable:
        raise DejaError(f"deja only reads {files[0].path}; edit that file yourself")
    return of_file(scope, files[0]) if files else target(scope, cwd, subject)


def to_show(scope: Scope, cwd: str, subject: str) -> tuple[list[tuple[NoteFile, int]], str]:
    """The files of a subject, each with its project; or, from a note's id, its file and that id in full."""
    if (files := find_files(scope, cwd, subject)) or not is_id(subject):
        return files, ""
    note = find_note(scope, subject)
    return [(note.file, note.project)], note.id


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"\[?[0-9a-f]{4,8}:\d+\]?", text.strip()))


def _project_name(scope: Scope, owner: Owner) -> str:
    project = owner.project(scope.store.db)
    name = scope.store.project(project).name if project else os.path.basename(owner.path).removesuffix(".git")
    return "".join(filter(str.isprintable, name)).replace("\\", "-").strip(". ")[:48] or "project"


def _of_project(scope: Scope, here: Owner, files: list[NoteFile], owners: Owners) -> Target:
    """A project's own file: NAME.md, or NAME-2.md and so on if a namesake came first."""
    name = _project_name(scope, here)
    for file in sorted(files, key=lambda file: len(file.subject)):
        stem, _, number = folded(file.subject).rpartition("-")
        if folded(name) in (folded(file.subject), stem if number.isdigit() else None):
            fields = file.load().fields
            owner = owners.of(file, fields)
            unclaimed = not owner and "project" not in fields and folded(file.subject) == folded(name)
            if unclaimed or (owner and owner.is_same(here, scope.store.db)):
                return Target(file, here)
    taken = {folded(file.subject) for file in files}
    free = next(each for n in count(1) if folded(each := f"{name}-{n}" if n > 1 else name) not in taken)
    return Target(folder.own_file(scope.store.home, free), here)


def indexed_files(scope: Scope) -> list[tuple[NoteFile, int]]:
    """Each file that holds notes, with its project; deja's own first."""
    found = [(_file(stored), stored.project) for stored in notes.files(scope)]
    return sorted(found, key=lambda pair: not pair[0].writable)


def find_files(scope: Scope, cwd: str, subject: str) -> list[tuple[NoteFile, int]]:
    """The files that have a subject's name, or its id. The current project's name stands for its own file."""
    found, name = indexed_files(scope), folded(subject).removesuffix(".md")
    if not name or name == folded(_project_name(scope, Owner.at(cwd))):
        path = target(scope, cwd).file.path
        return [pair for pair in found if pair[0].path == path or (not pair[0].writable and _is_named(pair[0], name))]
    exact = [pair for pair in found if name in (folded(pair[0].subject), pair[0].short)]
    return exact or [pair for pair in found if _is_named(pair[0], name)]


def _is_named(file: NoteFile, name: str) -> bool:
    return folded(file.subject).rpartition("/")[2] == name


def find_note(scope: Scope, reference: str) -> Reference:
    """From `ID:TURN`, as the hook, recall and `deja notes` print it."""
    try:
        conversation, turn = find_conversation(scope, reference)
    except NotFoundError:
        raise NotFoundError(f"no note has the id {reference!r}; `deja notes list` prints ids") from None
    if conversation.agent != kinds.NOTES or turn is None:
        raise DejaError(f"{reference!r} is not a note's id, such as 3fa91c07:2; `deja notes list` prints them")
    key = notes.key_at(scope, conversation, turn)
    if key is None:
        raise NotFoundError(f"the note {reference} was removed or reworded; `deja notes list` prints today's ids")
    return Reference(_file(conversation), key, f"{conversation.short}:{turn}", conversation.project)


def note_ids(scope: Scope, file: NoteFile) -> dict[int, tuple[str, int]]:
    """The id and the time of each indexed note of a file, by its key."""
    stored = notes.turns_by_key(scope, file.session)
    return {key: (f"{file.short}:{turn}", time) for key, (turn, time) in stored.items()}


def id_of(scope: Scope, file: NoteFile, note: Note) -> str:
    """A note's id, or nothing until it is indexed."""
    return note_ids(scope, file).get(file.key(note), ("", 0))[0]


def _file(stored: Conversation) -> NoteFile:
    return NoteFile(stored.file, stored.title, writable=not is_absolute(stored.session))
