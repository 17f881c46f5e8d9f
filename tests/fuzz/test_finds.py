"""What longer runs have found, and the quick one may not meet."""

import json
from pathlib import Path

from deja.hook import windows
from deja.hook.context import TASK, Context
from deja.hook.payload import Event
from deja.shell.commands import stages
from deja.shell.misuse import misuse
from tests.fuzz.uses import logged, use_everything
from tests.histories import FIXED, first_file
from tests.sources.test_histories_that_change import change
from tests.stores import ingest, said, solved


def test_a_program_that_ends_in_a_slash_keeps_its_name():
    assert [stage.words for stage in stages("build/ --all")] == [["build/", "--all"]]
    assert misuse("build/ --all", "bash: build/: command not found") == "bash: build/: command not found"


def test_a_conversation_without_an_id_is_kept_under_one_and_can_be_exported(machine):
    change(first_file("zed", machine.root), ("UPDATE threads SET id = ''",))
    ingest(machine)
    assert FIXED in said(machine) and machine.sql("SELECT session != '' FROM conversations") == [(1,)]
    use_everything(machine)


def test_a_spooled_event_of_the_wrong_shape_stops_no_indexing(machine):
    solved(machine)
    machine.home.create()
    Path(machine.home.spool).write_text(json.dumps([1, 2, {}, "claude", "s", "/", 0, ""]) + "\n")
    ingest(machine)
    assert len(said(machine)) == 2 and logged(machine) == []


def test_a_line_that_was_cut_or_is_no_number_is_passed_over(machine):
    solved(machine)
    ingest(machine)
    event = Event("claude", {"session_id": "s", "context_window": {"context_window_size": 9}})
    Context(machine.home, event).note([7], TASK)
    windows.note(machine.home, event)
    for path, more in ((next(Path(machine.home.shown).iterdir()), "t\n"), (Path(machine.home.windows), "")):
        path.write_text(path.read_text() + more + "9" * 5000)
    assert windows.stated(machine.home, "claude", "s") is None
    machine.fire("SubagentStart", session="s", agent_id="a1")
    assert logged(machine) == []
