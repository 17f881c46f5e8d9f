"""Have a real client live through the story of `tests.histories`, wired to `echo_hook`.

python -m tests.rigs.story NAME...    # and keep what it wrote as its sample, in tests/fixtures/NAME
"""

import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock
from urllib.parse import quote

from deja.setup.agents import AGENTS
from deja.sources.formats import database
from tests.histories import ASKED, NEW, OLD, WHY, Reader, agent_of, files_of
from tests.machine import FIXTURES, Machine
from tests.rigs import clients, echo_hook
from tests.rigs.launches import CLIENTS

TEST = 'from ports import parse_port\n\nassert parse_port("localhost:8080") == 8080\nprint("1 passed")\n'
OURS = ("parse_port", "rsplit", echo_hook.MARK)  # a long text without these is the vendor's


def prepare(name, machine):
    """The project's folder."""
    project = machine.root / "src/portal"
    project.mkdir(parents=True)
    machine.git("init", "-q", "-b", "main", cwd=project)
    (project / "ports.py").write_text(f"def parse_port(value):\n{OLD}\n")
    (project / "test_ports.py").write_text(TEST)
    if agent_of(name) in AGENTS:
        machine.deja("install", "--no-index", "--agent", agent_of(name))
        launcher = machine.root / ".local/lib/deja/hook.sh"
        launcher.write_text(launcher.read_text().replace("deja.hook.main", echo_hook.__name__))
    return project


def read(name, machine):
    with mock.patch.dict(os.environ, HOME=str(machine.root)):
        return Reader(agent_of(name)).read(*files_of(agent_of(name), machine.root))


def events(machine):
    log = machine.root / echo_hook.LOG
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def sent(run):
    return json.dumps(run.requests)


def moments(run):
    """The events whose answer reached the model."""
    return set(re.findall(rf"{echo_hook.MARK} (\w+)\.", sent(run)))


def record(name, root):
    target, machine, refusing = FIXTURES / name, Machine(root / "allowed"), Machine(root / "refused")
    about = json.loads((target / "sample.json").read_text()) if (target / "sample.json").exists() else {}
    project, launch = prepare(name, machine), CLIENTS[name].launch(machine.root, "")
    run = clients.other(name, machine, ASKED, project)
    assert NEW in (project / "ports.py").read_text(), run.output
    if "second turn" not in about.get("lacks", ()):
        clients.other(name, machine, WHY, project, session=read(name, machine).first.session)
    shutil.rmtree(target, ignore_errors=True)
    _keep(name, machine, target)
    if launch.refuse is not None:
        clients.other(name, refusing, ASKED, prepare(name, refusing), refused=True)
        _keep(name, refusing, target / "refused")
    (target / "sample.json").write_text(json.dumps(about | {"client": CLIENTS[name].version}, indent=2) + "\n")
    return run


def _keep(name, machine, target):
    """Copy the files and tables that the reader looks at, as if the home were /home/dev."""
    opened, tables, home = set(), set(), str(machine.root)
    spellings = [(spell(home), spell("/home/dev")) for spell in (str, lambda path: quote(path, safe=""))]
    spellings += [(home.replace("/", "-"), "-home-dev"), ("~/src/portal", "/home/dev/src/portal")]

    def moved(text):
        for old, new in spellings:
            text = text.replace(old, new)
        return text

    def connect(*arguments, real=database._connect):
        db = real(*arguments)
        db.set_authorizer(lambda action, table, *_: tables.add(table) or sqlite3.SQLITE_OK)
        return db

    def spy(path, *arguments, real=open, **options):
        opened.add(str(path))
        return real(path, *arguments, **options)

    with mock.patch("builtins.open", spy), mock.patch.object(database, "_connect", connect):
        opened |= set(map(str, read(name, machine).cursors))
    for file in (Path(path) for path in opened if path.startswith(home) and not path.endswith(("-wal", "-shm"))):
        copy = target / moved(str(file.relative_to(home)))
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.read_bytes().startswith(b"SQLite format"):
            Path(f"{copy}.sql").write_text(moved(_dump(file, tables)))
        elif file.suffix == ".jsonl":
            copy.write_text(moved("".join(_trimmed(line) + "\n" for line in file.read_text().splitlines())))
        elif file.suffix == ".json":
            copy.write_text(moved(json.dumps(_trimmed(json.loads(file.read_text())), indent=1) + "\n"))
        else:
            copy.write_text(moved(file.read_text()))


def _dump(file, tables):
    """Without constraints, which may need a newer SQLite or tables that are left out."""
    lines = []
    with closing(sqlite3.connect(file)) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table in tables:
                columns = [
                    f'"{name}" {kind}'.strip() for _, name, kind, *_ in db.execute(f"PRAGMA table_info({table})")
                ]
                lines.append(f"CREATE TABLE {table} ({', '.join(columns)});")
                for row in db.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall():
                    quoted = db.execute(f"SELECT {', '.join(['quote(?)'] * len(row))}", list(map(_trimmed, row)))
                    lines.append(f"INSERT INTO {table} VALUES ({', '.join(quoted.fetchone())});")
    return "\n".join(lines) + "\n"


def _trimmed(value):
    """Without the vendor's prompts and lists of tools."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.dumps(_trimmed(json.loads(value)), ensure_ascii=False, separators=(",", ":"))
    if isinstance(value, dict):
        return {key: _trimmed(item) for key, item in value.items()}
    if isinstance(value, (str, list)) and not any(word in str(value) for word in OURS):
        if isinstance(value, str) and len(value) > 300:
            return "[vendor text omitted]"
        if isinstance(value, list) and len(str(value)) > 1500:
            return []
    return list(map(_trimmed, value)) if isinstance(value, list) else value


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            print(name, *sorted(moments(record(name, Path(folder)))))
