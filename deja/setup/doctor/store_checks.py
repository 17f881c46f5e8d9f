"""The doctor's checks of the data directory and the store."""

from __future__ import annotations

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from glob import glob

from deja.errors import DejaError, NoStoreError
from deja.index.soundness import index_damage
from deja.ingest.scan import scan
from deja.recall.prompt.engine import recall
from deja.recall.search.find import search
from deja.setup import files, semantic
from deja.setup.doctor.findings import FAIL, OK, WARN, Finding, some
from deja.store import health, integrity, lock, projects, watch
from deja.store.home import Home, backups_of, set_aside
from deja.store.meta import SCRUB
from deja.store.reader import Store
from deja.store.rules import Rule
from deja.store.scope import Scope
from deja.system import host
from deja.system.files import size_of
from deja.text.english.periods import date

REPAIR = "Run `deja doctor --repair`."
INDEX = "Run `deja index`."
SPARE_BYTES = 4 << 20  # with less than this free, even a small append may fail
SAMPLES = 20


def folder(home: Home) -> Iterator[Finding]:
    if not os.path.exists(home.data):
        return
    place = files.short(home.data)
    if not all(os.access(path, os.R_OK | os.W_OK) for path in (home.data, home.store) if os.path.exists(path)):
        remedy = "Make it and its files writable for you. What is stored is safe."
        yield Finding("folder", FAIL, f"{place} is read-only, so nothing new is indexed", remedy)
    elif (free := shutil.disk_usage(home.data).free) < SPARE_BYTES:
        yield Finding("folder", FAIL, f"the disk that holds {place} is full", "Free some disk space.")
    elif host.is_open_to_others(os.stat(home.data)):
        yield Finding("folder", WARN, f"other users can look into {place}", "Give it mode 700.")
    else:
        yield Finding("folder", OK, f"{place}, with {_megabytes(free)} free")


def opened(home: Home) -> tuple[Finding, Store | None]:
    """The verdict on the store, and the store if it can be asked anything more."""
    try:
        if damage := integrity.archive_damage(home):
            return Finding("store", FAIL, f"the store is damaged: {damage}", REPAIR), None
        store = Store(home)
    except NoStoreError:
        return Finding("store", FAIL, "nothing is indexed yet", INDEX), None
    except DejaError as error:
        problem, _, remedy = str(error).rpartition("; ")
        return Finding("store", FAIL, problem, f"{remedy[:1].upper()}{remedy[1:]}."), None
    if damage := index_damage(store.db):
        store.close()
        return Finding("store", FAIL, f"the search index is damaged: {damage}", REPAIR), None
    records = health.record_count(store)
    return Finding("store", OK, f"sound, with {records:,} records in {_megabytes(size_of(home.store))}"), store


def working(store: Store) -> Iterator[Finding]:
    yield _freshness(store)
    if store.meta.get(SCRUB):
        remedy = "Make room for a second copy of the store, then run `deja index`."
        yield Finding("forget", FAIL, "text that was forgotten or redacted may still be in deja's files", remedy)
    if idle := _idle_entries(store):
        remedy = "Check their spelling against `deja projects`."
        yield Finding("config", WARN, "these entries match no known project and no folder", remedy, some(idle))
    yield _query(store)
    if extra := semantic.state(store.home):
        yield Finding("semantic", OK if extra[0] else WARN, extra[1])


def copies(home: Home) -> Iterator[Finding]:
    try:
        found, damaged = backups_of(home), set_aside(home)
    except OSError:
        return  # the check of the folder has said so
    if found:
        dates = sorted(int(os.stat(path).st_mtime) for path in found)
        newest = date(max((moment for moment in dates if moment <= time.time()), default=dates[0]))
        yield Finding("backups", OK, f"{len(found)} in {files.short(home.backups)}, the newest from {newest}")
    else:
        yield Finding("backups", OK, "none yet; they are taken daily, starting an hour after the first index")
    if damaged:
        remedy = "`deja forget` cannot clean these. Delete them when you miss nothing."
        yield Finding("backups", WARN, "damaged stores were set aside", remedy, some(list(map(files.short, damaged))))


def _freshness(store: Store) -> Finding:
    home = store.home
    pending = len(scan(store.db).pending)
    if _is_indexing(home):
        return Finding("freshness", OK, f"indexing now; transcripts to go: {pending:,}")
    if size_of(home.lock) >= lock.FREE_STARTS:
        detail = f"the background worker has failed {size_of(home.lock)} times in a row"
        return Finding("freshness", FAIL, detail, "Run `deja index`, which does its work and says what stops it.")
    if store.meta.get("config_stamp") != watch.stamp(home.config):
        return Finding("freshness", WARN, "the config has changed, and the hook is silent until it is applied", INDEX)
    if pending:
        return Finding("freshness", WARN, f"transcripts that the next prompt will have indexed: {pending:,}", INDEX)
    return Finding("freshness", OK, "every transcript is indexed")


def _idle_entries(store: Store) -> list[str]:
    """What the config excludes or isolates to no effect. A typo there would keep nothing private."""
    places = projects.places(store)

    def matches(entry: str) -> bool:
        rule, path = Rule(store.db, [entry]), os.path.expanduser(entry)
        return (
            (os.path.isabs(path) and (os.path.exists(path) or bool(glob(path))))
            or any(rule.has_project(project.id) for project in store.projects())
            or any(rule.has_folder(*place) for place in places)
        )

    return [
        f"{key}: {files.short(entry)}"
        for key in ("projects.exclude", "projects.isolate")
        for entry in store.settings[key]
        if entry != "*" and not matches(entry)
    ]


def _is_indexing(home: Home) -> bool:
    try:
        held = host.try_lock(home.lock, shared=True)
    except OSError:
        return False
    if held is not None:
        os.close(held)
    return held is None


def _query(store: Store) -> Finding:
    """Ask for things that were said lately, by hand and as the hook would. The index has to find one of them."""
    scope = Scope.by_hand(store)
    samples = health.latest_messages(scope, SAMPLES)
    for said in samples:
        started = time.perf_counter()
        try:
            recall(Scope.for_agent(store, said.cwd), said.text[:200])
            hits = search(scope, said.text[:200].replace('"', " ")).hits
        except (sqlite3.Error, DejaError):
            raise
        except Exception as error:  # rows that SQLite finds sound can still hold nonsense
            return Finding("query", FAIL, f"a query failed with {type(error).__name__}: {error}", REPAIR)
        if any(hit.passage for hit in hits):
            return Finding("query", OK, f"found earlier work in {(time.perf_counter() - started) * 1000:.0f} ms")
    if len(samples) == SAMPLES:
        return Finding("query", FAIL, "the search index finds none of the latest messages", REPAIR)
    return Finding("query", OK, "there is too little history to search for yet")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.{1 if size < 1e7 else 0}f} MB"
