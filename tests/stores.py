"""Look into a store, damage it, and run the ingester in this process, which is quicker than the command line."""

import os
import shutil
import signal
import sqlite3
import time
import traceback
from contextlib import closing
from pathlib import Path

from deja.archive import export
from deja.archive.import_ import import_from
from deja.ingest.run import index
from deja.store import aliases, backups
from deja.store.reader import Store
from deja.store.schema import SEARCH_TABLES
from deja.store.write.connection import PAGE_SIZE, open_for_writing
from tests.machine import FIXTURES

FIX = "The ledger export timed out because the quokka cursor was never closed. Closing it in a finally block fixed it."
QUESTION = "why did the ledger export time out with the quokka cursor?"


def ingest(machine, **options):
    return index(machine.home, **options)


def solved(machine, project="shop", date="2026-03-04"):
    """A conversation that holds the answer to QUESTION."""
    return machine.chat(project, date).turn("the ledger export times out, find out why", FIX)


def fork_of(machine, chat, date="2026-03-05"):
    fork = machine.chat(chat.cwd, date)
    return fork.write(chat.path.read_bytes().replace(chat.session.encode(), fork.session.encode()))


def subagent_of(machine, chat, brief, answer):
    agent = machine.chat(chat.cwd, session=chat.session)
    agent.path = chat.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    agent.path.parent.mkdir(parents=True)
    extra = {"isSidechain": True, "agentId": "a1"}
    return agent.write(agent.line("user", brief, **extra), agent.line("assistant", answer, **extra))


def project_at(machine, folder):
    """What the hook takes a folder for."""
    with closing(sqlite3.connect(machine.home.store)) as db:
        return aliases.find_project(db, str(folder))


def project_of(machine, chat):
    sql = "SELECT project FROM conversations JOIN places ON places.id = place WHERE session = ?"
    return machine.sql(sql, chat.session)[0][0]


def with_remote(machine, name, url):
    machine.git("remote", "add", "origin", url, cwd=machine.project(name))
    return machine.project(name)


def samples(machine):
    shutil.copytree(FIXTURES / "claude-code" / ".claude", machine.root / ".claude", dirs_exist_ok=True)


def said(machine, *kinds):
    """The text of what was said, in the order of the archive."""
    kinds = kinds or ("user", "agent")
    return [text for kind, text in machine.sql("SELECT kind, text FROM records ORDER BY id") if kind in kinds]


def short(machine, chat):
    return machine.sql("SELECT short FROM conversations WHERE session = ?", chat.session)[0][0]


def content(machine):
    """All that the archive holds, free of the row numbers that are private to one store."""
    return machine.sql(
        """SELECT short, agent, session, parent, title, branch, started, ended, turns, compacted,
                  r.id >> 16 & 1048575, r.id & 65535, key, kind, time, path, name,
                  tool, text, target, detail, outcome, size, data, copied
        FROM records r LEFT JOIN conversations c ON c.id = r.id >> 36
        LEFT JOIN places p ON p.id = r.place LEFT JOIN projects ON projects.id = project ORDER BY short, r.id"""
    )


def search_tables(machine):
    """Every row of the search tables, and every posting."""
    with closing(sqlite3.connect(machine.home.store)) as db:
        db.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, postings, instance)")
        tables = ["words" if table == "postings" else table for table in SEARCH_TABLES]
        return {table: sorted(db.execute(f"SELECT * FROM {table}"), key=repr) for table in tables}


def exported(machine):
    ingest(machine)
    path = machine.root / "memory.jsonl"
    with Store(machine.home) as store:
        export.export_to(store, str(path))
    return path


def take(machine, path):
    with path.open("rb") as file:
        return import_from(machine.home, file, path.name)


def start_afresh(machine):
    shutil.rmtree(machine.home.data, ignore_errors=True)


def back_up(machine):
    with closing(open_for_writing(machine.home)) as db:
        return Path(backups.take(machine.home, db))


def files_holding(machine, text):
    """The files in the data directory that hold some text in any case, looking inside backups too."""
    found = []
    for path in [path for path in Path(machine.home.data).rglob("*") if path.is_file()]:
        plain = path
        if path.suffix == ".zst":
            plain = machine.root / "unpacked.db"
            assert backups.unpack(str(path), str(plain))
        if text.lower().encode() in plain.read_bytes().lower() or text.lower() in path.name.lower():
            found.append(path.name)
    return found


def overwrite(machine, offset, data):
    with open(machine.home.store, "r+b") as file:
        file.seek(offset)
        file.write(data)


def destroy_page(machine, holding=None, table=None):
    """Overwrite the root page of a table, or the page of `records` that holds some text."""
    if table:
        offset = (machine.sql("SELECT rootpage FROM sqlite_master WHERE name = ?", table)[0][0] - 1) * PAGE_SIZE
    else:
        offset = Path(machine.home.store).read_bytes().index(holding.encode()) // PAGE_SIZE * PAGE_SIZE
    overwrite(machine, offset, b"\xa5" * PAGE_SIZE)


def start(action):
    """Run a function in a child of this warm process. Returns the child's id."""
    if child := os.fork():
        return child
    try:
        action()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def forked(action, kill_after=None):
    """The same, perhaps sending it SIGKILL. Returns its exit code."""
    child = start(action)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def die():
    os.kill(os.getpid(), signal.SIGKILL)
