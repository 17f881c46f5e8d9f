"""Around each pass: bring the store in line with this release, the config, and what the hooks have left."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator

import orjson

from deja.errors import CannotWriteError
from deja.index import vectors
from deja.ingest import purge, spool
from deja.ingest.upgrade import index_is_unfit, upgrade
from deja.ingest.writer import Writer
from deja.semantic import extra
from deja.store import backups, meta
from deja.store.home import Home
from deja.store.log import log
from deja.store.reader import HIDDEN
from deja.store.write import files
from deja.store.write.connection import explained, transaction

SHOWN_DAYS = 45  # by then the agent has deleted the conversation, so it cannot be resumed


def begin(writer: Writer, config_stamp: str, rebuild: bool) -> None:
    _compile_settings(writer, config_stamp)
    upgrade(writer, rebuild)
    with writer.transaction():
        writer.placer.review()
    meta.identify(writer.db)
    spool.fold_spool(writer)
    _purge(writer)


def finish(writer: Writer) -> None:
    """After reading everything."""
    spool.find_prompts(writer.db, writer.home)
    _purge(writer)
    with contextlib.suppress(OSError), os.scandir(writer.home.shown) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - SHOWN_DAYS * 86400:
                os.unlink(entry.path)
    extra.start_embedding(writer.home)


def scrub(writer: Writer) -> None:
    with _if_there_is_room(writer.home, "scrub"):
        if meta.get(writer.db, meta.SCRUB):
            vectors.prune(writer.home, writer.db)
        purge.scrub(writer)


def back_up(writer: Writer) -> str:
    """Take a backup if one is due. Returns why not, if there is no room."""
    with _if_there_is_room(writer.home, "backup") as problems:
        backups.daily(writer.home, writer.db)
    return "".join(problems)


@contextlib.contextmanager
def _if_there_is_room(home: Home, job: str) -> Iterator[list[str]]:
    """For a job that writes a second copy of the store. Without it, new history still has to be taken in."""
    problems: list[str] = []
    try:
        with explained(home):
            yield problems
    except CannotWriteError as error:
        log(home, job, error)
        problems.append(str(error))


def _purge(writer: Writer) -> None:
    writer.screen.withdraw()
    purge.apply_tombstones(writer)
    scrub(writer)


def _compile_settings(writer: Writer, stamp: str) -> None:
    """Store the config where the hook can read it, with the stamp of the file that it came from."""
    db, compiled = writer.db, orjson.dumps(writer.settings).decode()
    before = set(orjson.loads(meta.get(db, HIDDEN) or "[]"))
    unchanged = (meta.get(db, "settings"), meta.get(db, "config_stamp")) == (compiled, stamp)
    if unchanged and before == writer.projects.hidden_places():
        return
    with transaction(db):
        meta.put(db, "settings", compiled)
        meta.put(db, "config_stamp", stamp)
        writer.projects.apply_settings()
        hidden = writer.projects.hidden_places()
        meta.put(db, HIDDEN, orjson.dumps(sorted(hidden)).decode())
        if hidden != before and not index_is_unfit(db):  # otherwise `upgrade` is about to derive everything
            writer.index.touch_places(before ^ hidden)
            writer.flush()
        files.rewind(db, only_withheld=True)  # they may no longer be excluded
    if hidden - before and not index_is_unfit(db):
        vectors.prune(writer.home, db)
