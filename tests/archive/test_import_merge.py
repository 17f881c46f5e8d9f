"""An import merges as a sync does, and its work grows no faster than the file."""

import io
import json
import sqlite3
from pathlib import Path

from deja.archive.forget import Selection, forget
from deja.archive.import_ import import_from
from deja.records import edits
from deja.store import rulings
from deja.store.keys import record_key
from deja.store.tombstones import spelled
from tests.archive.test_export import rewritten
from tests.machine import Machine, edit, run
from tests.stores import content, exported, files_holding, ingest, take
from tests.sync import fleet as on


def export_of(projects):
    lines = [{"type": "header", "format": "deja-export", "version": 1, "store": "other"}]
    for n in range(projects):
        uid, path = f"{n:06x}", f"/home/dev/p{n}"
        said = {"type": "record", "key": f"{n:016x}", "turn": 1, "position": 0, "kind": "user", "time": 1772625605}
        lines += [
            {"type": "project", "id": uid, "name": f"p{n}", "checkouts": [path], "marks": [f"{n:016x}"]},
            {"type": "conversation", "agent": "claude", "session": f"s{n}"},
            said | {"project": uid, "cwd": path, "text": "the ledger export times out"},
        ]
    return io.BytesIO("\n".join(map(json.dumps, [*lines, {"type": "end", "lines": len(lines)}])).encode())


def test_importing_and_forgetting_take_steps_in_proportion_to_the_projects(tmp_path, monkeypatch):
    steps, proper = [], sqlite3.connect

    def counting(*arguments, **options):
        db = proper(*arguments, **options)
        db.set_progress_handler(lambda: steps.append(1), 100)
        return db

    def cost(projects):
        home = Machine(tmp_path / str(projects)).home
        steps.clear()
        assert import_from(home, export_of(projects), "").records == projects
        importing = len(steps)
        assert len(forget(home, Selection(matching="ledger")).losses) == projects
        return importing, len(steps) - importing

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert all(large < 11 * small for small, large in zip(cost(30), cost(300), strict=True))


def test_a_call_that_the_first_release_kept_under_a_gateways_id_is_not_doubled(machine):
    machine.chat().turn("build", run("make"), "Done.").turn("test", run("pytest"), "Passed.")

    def as_first_released(entries):
        first, last = (entry for entry in entries if entry.get("kind") == "run")
        first.update(key=spelled(record_key("claude", "call_1")), text=last["text"])
        entries.remove(last)
        entries[0].pop("store")
        entries[-1]["lines"] -= 1

    path = rewritten(exported(machine), as_first_released)
    before = content(machine)
    assert not take(machine, path).records and content(machine) == before


def test_notes_are_merged_by_subject_and_project_and_rulings_come_along(machine, tmp_path):
    other = Machine(tmp_path / "other")
    on.remember(other, "Theirs.", "style", "Prose")
    on.remember(other, "Their app.", "", cwd=other.project("b/app"))
    on.remember(machine, "Ours.", "style")
    on.remember(machine, "Our app.", "", cwd=machine.project("a/app"))
    rulings.switch(other.home, rulings.REJECTED, [7])
    with on.at(other):
        path = exported(other)
    assert [take(machine, path).notes for _ in range(2)] == [2, 0]
    assert Path(machine.home.notes, "style.md").read_text() == "# style\n\n- Ours.\n\n## Prose\n\n- Theirs.\n"
    assert "Their app." in Path(machine.home.notes, "app-2.md").read_text()
    assert rulings.every(machine.home) == [("rejected", 7, 1)]


def test_an_export_of_this_store_brings_back_a_file_of_notes_but_no_note_that_was_removed(machine):
    on.remember(machine, "Squash commits")
    on.remember(machine, "Deploy on Fridays")
    path = exported(machine)
    on.remove(machine, "Deploy on Fridays")
    assert not take(machine, path).notes
    Path(machine.home.notes, "team.md").unlink()
    assert take(machine, path).notes == 1 and on.standing(machine) == ["Squash commits"]


def test_forgetting_looks_into_the_text_that_an_edit_replaced(machine):
    machine.chat().turn("tidy up", edit("a.py", "old", "new"))
    ingest(machine)
    kept = edits.packed("x = 1\n" * 50 + "the wombat")
    machine.sql("UPDATE records SET data = ? WHERE kind = 'edit'", json.dumps({edits.REPLACED: kept}, separators=",:"))
    assert kept.encode() in exported(machine).read_bytes()
    assert forget(machine.home, Selection(matching="wombat")) and not files_holding(machine, kept)
