"""What was refused or taken back is never shown as done or decided."""

import json

import pytest

from tests.machine import edit, run
from tests.mcp_client import Server
from tests.stores import ingest

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
ERROR = "ModuleNotFoundError: No module named 'psycopg2'"


def refuse(machine):
    steps = edit("zebra.py", "a", "zebra"), run("make zebra")
    plan = {"name": "ExitPlanMode", "input": {"plan": "We decided to switch to the zebra queue, because it is quick."}}
    refused = [step | {"output": REFUSED, "failed": True} for step in (*steps, plan)]
    return machine.chat().turn("speed up the queue", run("make", ERROR, 1), *refused, run("pip install x"), run("make"))


def rewind(machine):
    chat = machine.chat().turn("hello", "Ready.")
    steps = run("make", ERROR, 1), edit("zebra.py", "a", "zebra"), run("make zebra"), run("make")
    chat.turn("always use the zebra queue", *steps, "We decided to switch to the zebra queue, because it is quick.")
    chat.turn("leave the queue alone", "The queue is as it was.")
    rows = [json.loads(line) for line in chat.path.read_text().splitlines()]
    for row, parent in zip(rows[1:], rows, strict=False):
        row["parentUuid"] = parent["uuid"]
    rows[-2]["parentUuid"] = rows[1]["uuid"]
    chat.path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return chat


@pytest.mark.parametrize(("history", "label"), [(refuse, "refused"), (rewind, "undone")])
def test_only_show_tells_of_it_and_says_that_it_did_not_happen(machine, history, label):
    chat = history(machine)
    ingest(machine)
    commands = [
        ("recall", "queue zebra"),
        ("blame", "zebra.py"),
        ("how",),
        ("digest",),
        ("digest", "queue"),
        ("fix", ERROR),
    ]
    told = [machine.deja(*command, cwd="shop", status=None).stdout for command in commands]
    told += [machine.block("why did we switch the queue?"), machine.block(ERROR)]
    told.append(json.dumps(machine.fire("SessionStart", session=chat.session, source="compact")))
    assert [text for text in told if "zebra" in text] == []
    with Server(machine) as server:
        shown = [machine.deja("show", chat.session).stdout, server.call("show", id=chat.session)]
    lines = [line for text in shown for line in text.split("\n") if "zebra" in line]
    assert len(lines) >= 3 and all(line.startswith(label) for line in lines)
    steps = [step for turn in machine.json("show", chat.session)["turns"] for step in turn["steps"]]
    assert {step.get("void") for step in steps if "zebra" in str(step)} == {label}
