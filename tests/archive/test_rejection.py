"""`deja reject`: a turn that is marked as wrong is never offered again, and can still be found."""

import json

import pytest

from deja.evidence.render import REJECTED
from deja.hook.events import HANDLERS
from tests.machine import edit, run
from tests.mcp_client import Server
from tests.stores import FIX, QUESTION, fork_of, ingest, short, solved, subagent_of

ERROR = "ModuleNotFoundError: No module named 'wombat'"


def test_the_last_block_is_rejected_corrected_found_and_brought_back(machine):
    chat = solved(machine)
    ingest(machine)
    assert "recalled nothing in this project" in machine.deja("reject", cwd="shop", status=2).stderr
    assert FIX in machine.block(QUESTION)
    turn = f"{short(machine, chat)}:1"
    right = "The ledger export times out on the quokka cursor because the replica lags."
    said = machine.deja("reject", "-m", right, cwd="shop").stdout
    assert f"Rejected {turn}" in said and "in shop, for that project only" in said and f"--undo {turn}" in said
    assert [(each["id"], each["turn"]) for each in machine.json("reject", "--list")["turns"]] == [(turn[:8], 1)]

    block = machine.block(QUESTION)
    assert right in block and turn not in block
    assert turn not in machine.json("why", QUESTION, cwd="shop")["block"]
    found = machine.deja("recall", "--budget", 900, "finally block").stdout
    assert FIX.partition(". ")[2] in found and REJECTED in found

    assert machine.json("reject", "--undo", turn)["rejected"] is False
    assert turn in machine.block("what did closing the quokka cursor in a finally block fix?")
    assert "is not rejected" in machine.deja("reject", "--undo", turn, status=2).stderr
    machine.deja("reject", "--list", status=1)


def test_no_event_lesson_or_digest_offers_a_rejected_turn(machine):
    steps = run("pytest -q", ERROR, 1), edit("conf.py", "a", "b"), run("pip install wombat"), run("pytest -q")
    answer = "The tests failed because wombat was missing, so conf.py now always needs wombat instead of numbat."
    chats = [machine.chat(date=f"2026-03-0{n}").turn("the wombat tests fail", *steps, answer) for n in (1, 2, 3)]
    for chat in chats:
        chat.turn("review it", run("gh pr diff --stat", "unknown flag: --stat", 1), run("gh pr diff --name-only"))
    machine.configure("hook.digest = true")
    ingest(machine)
    failing = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
    events = {
        "UserPromptSubmit": {"prompt": "why did the wombat tests fail?"},
        "SessionStart": {"source": "startup"},
        "PostToolUseFailure": failing | {"error": ERROR},
        "PostToolUse": failing | {"tool_response": {"stdout": ERROR}},
        "PreToolUse": {"tool_name": "Read", "tool_input": {"file_path": str(machine.project() / "conf.py")}},
    }
    assert events.keys() <= HANDLERS.keys()

    def speaking():
        said = {name: json.dumps(machine.fire(name, **fields)) for name, fields in events.items()}
        said |= {name: machine.deja(*name.split(), cwd="shop", status=None).stdout for name in commands}
        return {name for name, text in said.items() if any(short(machine, chat) in text for chat in chats)}

    commands = ("digest", "digest wombat", "lessons")
    assert speaking() >= {"UserPromptSubmit", "SessionStart", "PostToolUseFailure", "PreToolUse", *commands}
    for chat in chats:
        machine.deja("reject", chat.session)
    assert speaking() == set()
    assert machine.json("fix", ERROR, cwd="shop")["fixes"][0]["rejected"]


def test_the_mark_holds_in_forks_and_subagents_and_outlasts_a_rebuild_and_a_forget(machine):
    chat = solved(machine)
    subagent_of(machine, chat, "why does the ledger export time out?", FIX)
    ingest(machine)
    assert len(machine.json("reject", chat.session)["turns"]) == 2
    fork_of(machine, chat).turn("and the colour?", "Blue.")
    ingest(machine, rebuild=True)
    assert len(machine.json("reject", "--list")["turns"]) == 3
    machine.deja("forget", "--matching", "find out why", "--yes")
    assert machine.hits("finally block") and machine.block(QUESTION) == ""


def test_a_correction_goes_to_the_project_of_the_turn(machine):
    chat = solved(machine, "ledger")
    machine.chat("shop").turn("hello")
    ingest(machine)
    assert " in ledger, " in machine.deja("reject", f"{chat.session}:1", "-m", "It was the replica.", cwd="shop").stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["ffffffff"], "no conversation has the id"),
        (["last:9"], "has no turn 9"),
        (["that was wrong"], "put -m before"),
        (["last", "-m", " "], "the note is empty"),
        (["last", "--undo", "-m", "x"], "only one of"),
    ],
)
def test_what_cannot_be_done_marks_nothing(machine, arguments, complaint):
    solved(machine)
    ingest(machine)
    assert complaint in machine.deja("reject", *arguments, status=2).stderr
    machine.deja("reject", "--list", status=1)


def test_an_agent_can_reject_and_undo_but_not_a_pinned_note(machine):
    chat = solved(machine)
    pinned = machine.json("remember", "--pin", "Never push to main.", cwd="shop")["id"]
    ingest(machine)
    turn = f"{short(machine, chat)}:1"
    assert FIX in machine.block(QUESTION)
    with Server(machine) as server:
        assert f"Rejected {turn}," in server.call("reject", correction="The replica lags at night.")
        assert REJECTED in server.call("show", id=turn)
        assert REJECTED in server.call("recall", query="finally block")
        assert "only they can" in server.call("reject", fails=True, id=pinned)
        server.call("reject", id=turn, undo=True)
        assert REJECTED not in server.call("show", id=turn)
    assert "replica lags" in machine.deja("notes", "show", "shop").stdout
    machine.deja("reject", pinned)
    assert "Never push" not in json.dumps(machine.fire("SessionStart", source="startup"))
