"""Which files hold notes, and what a subject's name may be."""

from __future__ import annotations

import glob
import os
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from deja.errors import DejaError
from deja.notes.markdown import Document, Note, in_parts, plain
from deja.records import kinds
from deja.redact import redact
from deja.store.folders import portable
from deja.store.home import Home
from deja.store.keys import record_key, short_id
from deja.system import host
from deja.system.files import make_folder, move, read, remove
from deja.text.harness import without_own_blocks
from deja.text.safe import printable, valid

SUFFIXES = (".md", ".markdown")
MAX_NAME = 200  # bytes


@dataclass(frozen=True)
class NoteFile:
    path: str
    subject: str  # the path within its folder, without the suffix
    writable: bool = True  # in deja's own folder, rather than one from `notes.folders`

    @property
    def session(self) -> str:
        """Its name as a conversation: for deja's own files the same on every machine."""
        return self.subject + os.path.splitext(self.path)[1] if self.writable else self.path

    @property
    def short(self) -> str:
        return short_id(kinds.NOTES, self.session)

    def load(self) -> Document:
        return Document(read(self.path), self.subject)

    def notes(self, document: Document) -> dict[int, Note]:
        """The notes by key, in order. Long ones come in parts, unless their lines may have to be changed."""
        parts = document.notes if self.writable else [part for note in document.notes for part in in_parts(note)]
        return {self.key(note): note for note in parts}

    def key(self, note: Note) -> int:
        """The key of a note's record."""
        return record_key(kinds.NOTES, f"{self.session}\n{note.section}\n{note.replaced:d}\n{note.text}")


def safe_text(text: str) -> str:
    """Text as it may be remembered, logged and shown."""
    return redact(printable(without_own_blocks(plain(text))))


def own_files(home: Home) -> list[NoteFile]:
    return list(walk(home.notes, True, []))


def all_files(home: Home, patterns: Iterable[str], visited: list[tuple[str, os.stat_result]]) -> list[NoteFile]:
    """deja's own files, then those of `notes.folders`. Each folder is added to `visited` before it is listed."""
    found = list(walk(home.notes, True, visited))
    own = portable(os.path.realpath(home.notes)) + "/"
    others: dict[str, NoteFile] = {}
    for pattern in patterns:
        for root in [pattern] if os.path.isdir(pattern) else sorted(glob.glob(pattern)):
            for file in walk(os.path.realpath(root), False, visited):
                others.setdefault(file.path, file)
    return found + [file for file in others.values() if not file.path.startswith(own)]


def walk(root: str, writable: bool, visited: list[tuple[str, os.stat_result]], within: str = "") -> Iterator[NoteFile]:
    """The Markdown files below a folder. Hidden names are passed over, and so are links, which could lead out."""
    folder = os.path.join(root, within).rstrip("/")
    try:
        visited.append((folder, os.stat(folder)))
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        name = entry.name
        if name.startswith(".") or name == "node_modules" or valid(name) != name:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from walk(root, writable, visited, f"{within}{name}/")
        elif name.lower().endswith(SUFFIXES) and entry.is_file(follow_symlinks=False):
            yield NoteFile(portable(entry.path), within + name.rpartition(".")[0], writable)


def subject_name(typed: str) -> str:
    """A subject as it would be stored. `/` makes subfolders, and nothing can lead out of the folder."""
    name = unicodedata.normalize("NFC", typed.strip()).removesuffix(".md")
    hidden = any(not part.strip() or part.startswith(".") or part == "node_modules" for part in name.split("/"))
    if hidden or "\\" in name or not name.isprintable() or len(name.encode()) > MAX_NAME:
        raise DejaError(
            f"{safe_text(typed)[:80]!r} cannot be a subject; give a short name such as deploys or team/style"
        )
    if safe_text(name) != name:
        raise DejaError("that subject looks like a secret; give another name")
    return name


def own_file(home: Home, name: str, suffix: str = ".md") -> NoteFile:
    """The file for a subject of exactly this name, which need not exist."""
    name = subject_name(name)
    path = f"{home.notes}/{name}{suffix}"
    if os.path.realpath(path) != os.path.normpath(f"{os.path.realpath(home.notes)}/{name}{suffix}"):
        raise DejaError(f"{path} is behind a link, which deja does not follow; add its folder to notes.folders instead")
    if os.path.exists(path) and not os.path.isfile(path):
        raise DejaError(f"{path} is not a file; give another subject")
    return NoteFile(path, name)


@contextmanager
def locked(home: Home) -> Iterator[None]:
    """Hold the lock of the notes and their log. It is not the ingester's, so saving never waits for indexing."""
    home.create()
    with host.locked(f"{home.data}/notes.lock"):
        yield


def write(path: str, data: bytes) -> None:
    """Replace a file at once and durably, keeping its mode. The caller holds the lock."""
    folder = os.path.dirname(path)
    make_folder(folder)
    fd, draft = tempfile.mkstemp(prefix=".deja-", dir=folder)
    try:
        with open(fd, "wb") as file:
            if os.path.exists(path):
                os.chmod(draft, os.stat(path).st_mode & 0o777)
            file.write(data)
            file.flush()
            os.fsync(fd)
        move(draft, path)
    finally:
        remove(draft)
