"""Finding agents' history. `python -m tests.sources.test_catalog` rewrites the catalog from the agents' modules."""

import dataclasses
import json
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from deja.sources import agents, catalog
from deja.sources.base import Source
from deja.sources.places import expand
from tests.rigs.homes import put

PLUGIN = """
from deja.records.record import Transcript
from deja.sources.base import Source
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.recorder import Recorder

SOURCE = Source("%s", "Quill", ["~/.quill"], ["*.jsonl"])


class QuillParser(Parser):
    def feed(self, entry):
        self.transcript.session, self.transcript.cwd = entry["session"], entry["cwd"]
        Recorder(self.transcript, {}, self.state).prompt(entry["id"], entry["text"])


def read(path, cursor):
    return read_lines(QuillParser, path, cursor)
"""


def generated():
    modules = [import_module(each.name) for each in pkgutil.iter_modules(agents.__path__, f"{agents.__name__}.")]
    sources = [dataclasses.asdict(module.SOURCE) | {"module": module.__name__} for module in modules]
    lines = [json.dumps({name: value for name, value in source.items() if value}) for source in sources]
    return "[\n" + ",\n".join(lines) + "\n]\n"


def test_the_catalog_is_what_the_agents_declare():
    assert Path(catalog.FILE).read_text() == generated(), "run: python -m tests.sources.test_catalog"


@pytest.mark.parametrize(
    ("place", "env", "found"),
    [
        ("$A/s | $B/d/s | ~/.x/s", {"A": "", "B": "/b"}, ["/b/d/s"]),
        ("$A/s | ~/.x/s", {}, ["/h/.x/s"]),
        ("$A/s", {}, []),
        ("$A/s", {"A": "/odd | {data} $B"}, ["/odd | {data} $B/s"]),
        ("{data}/x/$DB | {data}/x", {"DB": "a.db", "XDG_DATA_HOME": "/d"}, ["/d/x/a.db"]),
        ("{data}/x/$DB | {data}/x", {"DB": "/a.db"}, ["/a.db"]),
        ("{project}/.x", {}, ["/p/.x", "/q/.x"]),
    ],
)
def test_the_first_alternative_whose_variables_are_set_counts(place, env, found):
    assert expand(place, {"HOME": "/h"} | env, ["/p", "/q"]) == found


def test_places_can_be_listed_in_a_file(tmp_path):
    place, env = "{folder in ~/list.json}/x.db", {"HOME": str(tmp_path)}
    assert expand(place, env) == []
    (tmp_path / "list.json").write_text(json.dumps([{"folder": '/a "é"'}, {"folder": "relative"}, {"folder": 3}]))
    assert expand(place, env) == ['/a "é"/x.db']


def test_a_glob_matches_whole_names_at_the_end_of_a_path():
    source = Source("x", "X", [], ["chats/s*.json", "*.db"], skips=["*.old.db"])
    paths = ["/a/chats/s1.json", "C:\\a\\chats\\s1.json", "/a/b.db", "/mychats/s1.json", "/chats/s/1.json", "/b.old.db"]
    assert list(filter(source.wants, paths)) == paths[:3]


def with_plugins(machine, **modules):
    for name, text in modules.items():
        put(machine, f"site/{name}.py", text)
        put(machine, f"site/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
        put(machine, f"site/{name}-1.dist-info/entry_points.txt", f"[{catalog.GROUP}]\n{name} = {name}\n")
    return {"PYTHONPATH": str(machine.root / "site")}


def test_another_package_adds_an_agent_and_a_broken_one_harms_nothing(machine):
    env = with_plugins(machine, quill=PLUGIN % "quill", broken="import missing", thief=PLUGIN % "claude")
    said = {"id": "1", "session": "s", "cwd": str(machine.project()), "text": "why does flushLedger hang"}
    put(machine, ".quill/s.jsonl", json.dumps(said) + "\n")
    machine.chat().turn("why is flushLedger slow", "The cache was off.")
    machine.deja("index", env=env)
    assert machine.sql("SELECT agent FROM conversations ORDER BY 1") == [("claude",), ("quill",)]
    assert "hang" in machine.deja("recall", "--agent=quill", "flushLedger", cwd="shop", env=env).stdout
    code = "from deja.sources.catalog import added; print(*sorted(added()[1]), sep='\\n')"
    faults = subprocess.check_output([sys.executable, "-c", code], env=machine.env | env, text=True).splitlines()
    assert "No module named 'missing'" in faults[0] and "'claude' is taken" in faults[1]


def test_a_search_by_hand_loads_no_agents_reader(machine):
    machine.chat().turn("why does parse_port reject IPv6 addresses?", "It splits at the first colon.")
    machine.deja("index")
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from deja.cli.group import cli; cli()"
    command = [sys.executable, "-c", code, "recall", "--agent", "claude", "parse_port"]
    printed = subprocess.run(command, env=machine.env, capture_output=True, text=True, check=True).stdout
    assert "IPv6" in printed and "deja.sources" in printed
    assert "deja.sources.agents" not in printed and "importlib.metadata" not in printed


if __name__ == "__main__":
    Path(catalog.FILE).write_text(generated())
