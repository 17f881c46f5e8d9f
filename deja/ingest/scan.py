"""Find the transcripts that have changed, newest first, with nothing but stat calls."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from deja.sources import all_sources
from deja.sources.base import Source
from deja.store import watch
from deja.store.folders import ancestors, portable
from deja.store.sql import Db
from deja.store.write import files

# The hook stats this many of the most recently changed; the periodic sweep covers the rest.
WATCHED_FILES = 24
WATCHED_FOLDERS = 64

FIRST_HERE = 30  # of the current project's files, that are read before all others

Stamped = list[tuple[float, dict[str, str]]]  # when something last changed, and the stamps of its paths


@dataclass(slots=True)
class Found:
    agent: str
    path: str
    stamp: str
    size: int
    modified: float
    sealed: bool = False  # its project was forgotten, so its path is written nowhere


@dataclass(eq=False, repr=False)
class Scan:
    pending: list[Found] = field(default_factory=list)  # newest first
    roots: list[tuple[str, str]] = field(default_factory=list)  # that exist
    watched: dict[str, str] = field(default_factory=dict)
    unreadable: list[OSError] = field(default_factory=list)
    swept: bool = True


def scan(db: Db) -> Scan:
    """Compare every agent's history with the store. Roots seen before count too, such as another profile's."""
    checkouts, remembered, done = files.checkouts(db), files.roots(db), files.progress(db)
    result = Scan()
    sealed: set[str] = set()
    any_sealed = files.has_sealed(db)
    plain: Stamped = []
    folders: Stamped = []
    for source in all_sources().values():
        usual = list(map(portable, source.roots(os.environ, [])))
        roots = [
            *usual,
            *(source.roots(os.environ, checkouts) if source.in_projects else ()),
            *(path for agent, path in remembered if agent == source.name),
        ]
        for root in dict.fromkeys(map(portable, roots)):
            stamp = watch.stamp(root)
            # The hook stats what is watched, so an agent that is not on this machine is left to the sweeps.
            if root in usual and (stamp != "-" or source.name == "claude" or os.path.isdir(os.path.dirname(root))):
                result.watched[root] = stamp
            if stamp == "-":
                continue
            result.roots.append((source.name, root))
            for path, status in _walk(source, root, source.depth, result.unreadable):
                stamps = {path: watch.stamp_of(status)}
                if stat.S_ISDIR(status.st_mode):
                    folders.append((status.st_mtime, stamps))
                    continue
                stamps |= {companion: watch.stamp(companion) for companion in source.companions(path)}
                found = Found(source.name, path, " ".join(stamps.values()), status.st_size, status.st_mtime)
                if not (last := done.get(path)) and any_sealed and (last := done.get(_sealed_path(path))):
                    found.sealed = True
                    sealed.add(path)
                else:
                    plain.append((found.modified if len(stamps) == 1 else time.time(), stamps))
                last_stamp, version, retry_at = last or ("", 0, 0)
                if (last_stamp, version) != (found.stamp, source.version) or 0 < retry_at <= time.time():
                    result.pending.append(found)
    if sealed:
        folders = _without_sealed(folders, plain, sealed)
    for recent, count in ((plain, WATCHED_FILES), (folders, WATCHED_FOLDERS)):
        for _, stamps in sorted(recent, key=lambda item: -item[0])[:count]:
            result.watched = stamps | result.watched
    result.pending = sorted(
        {found.path: found for found in result.pending}.values(), key=lambda f: (-f.modified, f.path)
    )
    if len(result.pending) > FIRST_HERE:
        result.pending = _here_first(result.pending)
    return result


def _here_first(pending: list[Found]) -> list[Found]:
    """Whoever installs deja in a project will ask about that one first. Agents name folders for a project's path."""
    try:
        folder = os.getcwd().strip("/") or os.environ.get("PWD", "")  # a worker has left the hook's folder for the root
    except OSError:
        return pending
    here = "".join(filter(str.isalnum, folder))
    own = [found for found in pending if here in "".join(filter(str.isalnum, found.path))] if here else []
    first = own[:FIRST_HERE] if len(own) < len(pending) else []
    paths = {found.path for found in first}
    return first + [found for found in pending if found.path not in paths]


def _sealed_path(path: str) -> str:
    from deja.store.keys import sealed_path  # few stores need it, and every command runs this scan

    return sealed_path(path)


def _without_sealed(folders: Stamped, plain: Stamped, sealed: set[str]) -> Stamped:
    """Leave out folders that hold only sealed files, and all below them: their names are the forgotten project's."""
    hidden = {folder for path in sealed for folder in ancestors(path)}
    hidden -= {folder for _, stamps in plain for path in stamps for folder in ancestors(path)}
    return [item for item in folders if all(hidden.isdisjoint(ancestors(path)) for path in item[1])]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Links are followed, except those that are broken or lead back up."""
    if not entry.is_symlink():
        return entry.is_dir()
    here = os.path.realpath(os.path.dirname(entry.path))
    return os.path.isdir(entry.path) and os.path.realpath(entry.path) not in ("/", *ancestors(here))


def _walk(source: Source, path: str, depth: int, unreadable: list[OSError]) -> Iterator[tuple[str, os.stat_result]]:
    """Folders and regular files. A folder is stamped before it is listed, so that no later change can be missed."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            path.encode()
            yield path, status
        elif stat.S_ISDIR(status.st_mode):
            yield path, status
            with os.scandir(path) as listing:
                entries = [(portable(entry.path), _is_folder(entry)) for entry in listing]
            for child, is_folder in entries:
                if (depth > 0 and source.enters(child)) if is_folder else source.wants(child):
                    yield from _walk(source, child, depth - 1, unreadable)
    except FileNotFoundError:
        pass  # deleted since it was listed
    except OSError as error:
        unreadable.append(error)
    except UnicodeEncodeError:
        unreadable.append(OSError(f"the name is not UTF-8: {path!a}"))
