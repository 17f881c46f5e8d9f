"""`deja restore`: what an edit replaced comes back, redacted, and never over a file."""

import base64
import sqlite3
import zlib
from contextlib import closing
from datetime import date

import pytest

from deja.records import edits
from tests.machine import edit
from tests.stores import content, exported, ingest, start_afresh, take

OLD = "".join(f"def step_{n}():\n\treturn 'café {n}'\n\n" for n in range(40))
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def today(machine, project="shop"):
    return machine.chat(project, date.today().isoformat())


def overwrite(chat, name, before, after, between=lambda: None):
    """Write over a file as Claude Code does, whose result alone says what was there."""
    path, call = str(chat.cwd / name), f"toolu_{chat.time:%H%M%S}{chat.session[:20]}"
    use = {"type": "tool_use", "id": call, "name": "Write", "input": {"file_path": path, "content": after}}
    chat.write(chat.line("user", "rewrite it"), chat.line("assistant", [use]))
    between()
    result = {"type": "update", "filePath": path, "content": after, "originalFile": before}
    answer = [{"type": "tool_result", "tool_use_id": call, "content": "Updated."}]
    return chat.write(chat.line("user", answer, toolUseResult=result))


def restored(machine, *arguments, **options):
    return machine.deja("restore", *arguments, cwd="shop", **options)


def kept(machine):
    return "".join(edits.replaced_in(data) for (data,) in machine.sql("SELECT data FROM records"))


def test_each_replaced_text_comes_back_exactly_though_the_transcript_is_gone(machine):
    chat = today(machine).turn("simplify", edit("steps.py", OLD, "pass"), edit("steps.py", "    x = 1", "    x = 2"))
    chat.turn("add", edit("steps.py", "a\nc", "a\nb\nc"), edit("steps.py", "no", "never") | {"failed": True})
    ingest(machine)
    chat.path.unlink()
    assert restored(machine, "steps.py").stdout == "    x = 1"
    assert restored(machine, "steps.py", "--edit", 2).stdout == OLD
    listed = machine.json("restore", "steps.py", "--list", cwd="shop")["edits"]
    assert [(each["edit"], each["turn"], each["whole"]) for each in listed] == [(1, 1, True), (2, 1, True)]
    assert "only 2 edits" in restored(machine, "steps.py", "--edit", 3, status=2).stderr
    assert "holds nothing" in restored(machine, "other.py", status=1).stderr


@pytest.mark.parametrize("indexed_between", [False, True])
def test_a_file_that_was_written_over_comes_back_whole(machine, indexed_between):
    chat = overwrite(today(machine), "steps.py", OLD, "pass\n", lambda: indexed_between and ingest(machine))
    ingest(machine)
    chat.path.unlink()
    assert restored(machine, "steps.py").stdout == OLD


def test_it_writes_only_a_new_file(machine):
    today(machine).turn("simplify", edit("steps.py", OLD, "pass"))
    path, link = machine.project() / "steps.py", machine.project() / "link"
    path.write_text("mine")
    link.symlink_to(machine.root / "nowhere")
    for taken in (path, link):
        assert "never writes over" in restored(machine, "steps.py", "-o", taken, status=2).stderr
    assert restored(machine, "steps.py", "-o", "before.py").stdout == ""
    assert (path.read_text(), path.with_name("before.py").read_text("utf-8")) == ("mine", OLD)


def test_old_edits_are_looked_up_in_their_transcript_and_without_it_said_to_be_cut(machine):
    chat = machine.chat(date="2020-01-01").turn("simplify", edit("steps.py", f"{OLD}token = '{TOKEN}'", "pass"))
    overwrite(chat, "whole.py", OLD, "pass\n")
    ingest(machine)
    assert kept(machine) == ""
    assert restored(machine, "steps.py").stdout == f"{OLD}token = '[redacted]'"
    assert restored(machine, "whole.py").stdout == OLD
    chat.path.unlink()
    done = restored(machine, "steps.py")
    assert done.stdout.startswith("def step_0") and "at most 160 characters" in done.stderr


def test_what_is_kept_is_redacted_bounded_and_cannot_move_the_cursor(machine):
    across = "x " * (edits.MAX_TEXT // 2 - 10) + TOKEN + " y" * 5000
    steps = edit("a.py", f"{OLD}\x1b[2J{TOKEN}", "b"), edit("huge.py", across, "b"), edit(".env", f"{OLD}A=quokka", "b")
    today(machine).turn("tidy", *steps)
    ingest(machine)
    assert not [word for word in (TOKEN[:12], "\x1b", "quokka") if word in kept(machine)]
    assert "[redacted]" in restored(machine, "a.py").stderr
    done = restored(machine, "huge.py")
    assert len(done.stdout) == edits.MAX_TEXT and "only its first 100,000" in done.stderr


def test_export_exclusion_forgetting_and_newer_redaction_all_reach_it(machine):
    chat = today(machine).turn("simplify", edit("a.py", f"{OLD}numbat", "b"), edit("b.py", f"{OLD}other", "b"))
    saved, before = exported(machine), content(machine)
    chat.path.unlink()
    start_afresh(machine)
    take(machine, saved)
    assert content(machine) == before and restored(machine, "a.py").stdout.endswith("numbat")

    machine.configure('projects.exclude = ["shop"]')
    restored(machine, "a.py", status=1)
    machine.configure("")
    machine.deja("forget", "--matching", "numbat", "--yes")
    assert "numbat" not in kept(machine)

    with closing(sqlite3.connect(machine.home.store)) as db, db:
        sql = "UPDATE records SET data = json_set(data, '$.replaced', ?) WHERE kind = 'edit'"
        db.execute(sql, (edits.packed(f"token = {TOKEN}"),))
        db.execute("UPDATE meta SET value = 1 WHERE key = 'redaction'")
    ingest(machine)
    assert kept(machine) == "token = [redacted]"


def test_packed_text_that_is_damaged_or_swells_is_not_believed():
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    bomb = base64.b64encode(deflater.compress(b"a" * 10**7) + deflater.flush()).decode()
    assert len(edits.replaced({"replaced": bomb})) <= 4 * edits.MAX_TEXT
    assert [edits.replaced(data) for data in ({"replaced": "é"}, {"replaced": "////"}, {"replaced": 1}, [])] == [
        None
    ] * 4
    assert edits.rewritten('{"replaced":"////","void":"undone"}', str.upper) == '{"void":"undone"}'
