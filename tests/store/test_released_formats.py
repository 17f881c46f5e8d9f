"""Each released format of the store and of the export has a fixture, which has to open whole for ever.

The fixtures are never regenerated. A store's search tables are marked out of date, so that they are rebuilt.
"""

import json
import sqlite3
from contextlib import closing

import pytest

from deja import redact
from deja.archive import export_format
from deja.store import integrity, keys, versions
from deja.store.schema import migrations
from tests.machine import FIXTURES, REPOSITORY
from tests.stores import content, ingest

STORES = FIXTURES / "stores"


def assert_whole(machine):
    """Against the first export format's view of the same archive."""
    lines = [json.loads(line) for line in (STORES / "export-1.jsonl").read_bytes().splitlines()]
    expected = []
    for line in lines:
        if line["type"] == "conversation":
            short = line["id"]
        elif line["type"] == "record":
            fields = (line.get(name, "") for name in ("kind", "text", "target", "detail"))
            expected.append((short, line["turn"], line["position"], *fields))
    found = [(row[0], row[10], row[11], row[13], *row[18:21]) for row in content(machine)]
    assert sorted(found) == sorted(expected) != []
    assert machine.sql("SELECT count(*) FROM tombstones")[0][0] == len(lines[1]["keys"])
    assert integrity.archive_damage(machine.home) == ""
    assert machine.hits("quokka cursor")[0]["project"] == "shop"


@pytest.mark.parametrize("version", range(1, versions.FORMAT + 1))
def test_a_store_of_each_format_opens_whole(machine, version):
    machine.home.create()
    with closing(sqlite3.connect(machine.home.store)) as db:
        db.executescript((STORES / f"format-{version}.sql").read_text("utf-8"))
    ingest(machine)
    assert_whole(machine)


@pytest.mark.parametrize("version", range(1, export_format.VERSION + 1))
def test_an_export_of_each_version_imports_whole(machine, version):
    machine.deja("import", STORES / f"export-{version}.jsonl")
    assert_whole(machine)


def test_a_change_to_the_archives_tables_needs_a_new_format(machine):
    def archive_tables(db):
        names = "meta projects aliases places conversations records forks tombstones events roots files".split()
        return {name: db.execute(f"PRAGMA table_info({name})").fetchall() for name in names}

    ingest(machine)
    with closing(sqlite3.connect(":memory:")) as fixture, closing(sqlite3.connect(machine.home.store)) as fresh:
        fixture.executescript((STORES / f"format-{versions.FORMAT}.sql").read_text("utf-8"))
        assert archive_tables(fresh) == archive_tables(fixture)


def test_the_versions_agree_with_what_they_stand_for():
    assert (len(migrations._migrations), redact.VERSION) == (versions.FORMAT, versions.REDACTION)


def test_stored_keys_never_change():
    assert keys.short_id("claude", "s") == "fa6d452e"
    assert keys.record_key("claude", "r") == -6042277684855416384
    assert keys.conversation_key("claude", "s") == 5494957058721369433
    assert keys.labels_key("claude", "s") == -8017631799173001284
    assert keys.repository_mark("birth:1:2", "/a") == "mark:2f3986aca8d7cd6b"


def test_the_example_in_the_docs_can_be_imported(machine):
    example = (
        (REPOSITORY / "docs" / "export-format.md").read_text("utf-8").partition("```json\n")[2].partition("```")[0]
    )
    done = machine.json("import", "-", stdin=example)
    assert (done["records"], done["notes"]) == (1, 1) and machine.sql(
        "SELECT min(short) FROM conversations WHERE agent = 'claude'"
    ) == [("2318cae7",)]
