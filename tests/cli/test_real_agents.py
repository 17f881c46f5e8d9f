"""End to end: `deja resume` and `deja handoff --to` start the real clients, interactively, against a mock model."""

import pytest

from tests.rigs import clients, interactive, mock_models
from tests.rigs.netns import isolated
from tests.stores import FIX, ingest, said, solved

FOLLOW_UP = "and the wombat"


def drive(name, machine, *words, wait_for):
    client = clients.find(name)
    return isolated(interactive.drive, name, client, machine.root, machine.project(), words, wait_for, FOLLOW_UP)


def reply(name):
    return "The mock has answered." if name == "claude" else mock_models.ANSWER[:30]


@pytest.mark.parametrize("name", clients.IN_CI)
def test_resume_goes_on_in_the_same_conversation(machine, name):
    if name == "claude":
        clients.claude(machine, "tell me about the pangolin", script=[reply(name)])
    else:
        clients.other(name, machine, "tell me about the pangolin")
    sent = drive(name, machine, "resume", "pangolin", wait_for=reply(name))
    assert "tell me about the pangolin" in sent and "Hand-over" not in sent
    [listed] = machine.json("list")["conversations"]
    assert (listed["agent"], listed["turns"]) == (name, 2)


@pytest.mark.parametrize("name", clients.IN_CI)
def test_a_hand_over_reaches_the_model_and_is_not_stored_again(machine, name):
    (machine.project() / "private.txt").write_text("the aardvark is private")
    solved(machine).turn("compare @private.txt with the cursor", "They differ.")
    ingest(machine)
    before = said(machine, "user")
    sent = drive(name, machine, "handoff", "--to", name, wait_for=reply(name))
    assert FIX in sent and str(machine.project()) in sent and "aardvark" not in sent
    ingest(machine)
    assert said(machine, "user") == [*before, FOLLOW_UP]
    title = machine.json("list")["conversations"][0]["title"]
    assert title.startswith("Hand-over: the ledger export" if name == "codex" else FOLLOW_UP)  # Codex names it itself
