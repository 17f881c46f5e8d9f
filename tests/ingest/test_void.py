"""What was refused or taken back is kept, marked, and left out of the search index."""

from dataclasses import replace

import pytest

from deja.index.passage import inflated
from deja.ingest import run
from deja.ingest.prepare import prepare
from deja.records import kinds
from deja.records.record import Record, Transcript
from deja.text.harness import is_notification, typed_text
from tests.stores import search_tables


def turn(name):
    return [
        Record(kinds.USER, name, text=f"Please handle the {name} export."),
        Record(kinds.USAGE, f"{name}/usage", data=[1, 0, 0, 1]),
        Record(kinds.AGENT, f"{name}/reply", text=f"The {name} export goes through a queue."),
    ]


def undo(**how):
    return [Record(kinds.UNDO, "", **how)]


def add(machine, *reads, session="s"):
    for records in reads:
        with run.editing(machine.home) as writer:
            transcript = Transcript(session, cwd=str(machine.project()), records=records)
            writer.add(prepare("codex", transcript, 1_700_000_000)[0])


def searched(machine):
    terms = " ".join(inflated(row[0]) for row in machine.sql("SELECT terms FROM passages")).split()
    return [name for name in ("alpha", "bravo", "delta", "gamma") if name in terms]


STORIES = {
    "from a record": (lambda: [turn("alpha"), turn("bravo"), undo(target="bravo"), turn("delta")], "alpha delta"),
    "the last prompts, twice": (
        lambda: [turn("alpha"), turn("bravo"), turn("delta"), undo(size=1), undo(size=1), turn("gamma")],
        "alpha gamma",
    ),
    "an answer is no prompt": (
        lambda: [turn("alpha"), turn("bravo"), [Record(kinds.USER, "a", text="delta", tool="ask")], undo(size=1)],
        "alpha",
    ),
    "back to a branch": (
        lambda: [
            *(turn("alpha"), turn("bravo"), undo(target="bravo"), turn("delta")),
            *(undo(target="alpha"), turn("gamma"), undo(detail="delta/reply")),
        ],
        "alpha delta",
    ),
    "an unknown record": (lambda: [turn("alpha"), undo(target="nothing")], "alpha"),
}


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("story", STORIES)
def test_turns_are_taken_back_alike_in_one_read_in_many_and_when_read_again(machine, story, split):
    reads, standing = STORIES[story]
    add(machine, *(reads() if split else [[record for read in reads() for record in read]]))
    assert searched(machine) == standing.split()
    before = machine.sql("SELECT * FROM records")
    add(machine, [record for read in reads() for record in read])
    assert machine.sql("SELECT * FROM records") == before
    assert machine.sql("SELECT DISTINCT data FROM records WHERE kind = 'usage'") == [("[1,0,0,1]",)]


@pytest.mark.parametrize("story", STORIES)
def test_the_reader_derives_a_whole_transcript_as_the_store_would(machine, monkeypatch, story):
    reads, standing = STORIES[story]
    records = [replace(record, time=1_700_000_000 * (record.kind != kinds.UNDO)) for read in reads() for record in read]
    prepared, _ = prepare("codex", Transcript("s", cwd=str(machine.project()), records=records), 0, whole=True)
    with monkeypatch.context() as patch, run.editing(machine.home) as writer:
        patch.setattr("deja.index.writer.derive", lambda *_: [])
        writer.add(prepared)
    assert searched(machine) == standing.split()
    offered = search_tables(machine)
    run.index(machine.home, rebuild=True)
    assert search_tables(machine) == offered


@pytest.mark.parametrize("fork_comes_first", [False, True])
def test_a_turn_that_a_fork_keeps_is_still_found(machine, fork_comes_first):
    add(machine, turn("alpha") + turn("bravo"))
    steps = [(turn("alpha") + turn("bravo") + turn("delta"), "fork"), (undo(size=1), "s")]
    for records, session in steps if fork_comes_first else steps[::-1]:
        add(machine, records, session=session)
    assert [hit["session"] for hit in machine.hits("bravo")] == ["fork"]


@pytest.mark.parametrize("split", [False, True])
def test_a_result_voids_its_call(machine, split):
    call = [*turn("alpha"), Record(kinds.RUN, "c", text="make bravo", data={"partial": True})]
    result = [Record(kinds.RESULT, "c", data={kinds.VOID: kinds.REFUSED})]
    add(machine, *([call, result] if split else [call + result]))
    assert machine.sql("SELECT data FROM records WHERE kind = 'run'") == [('{"partial":true,"void":"refused"}',)]
    assert searched(machine) == ["alpha"]


@pytest.mark.parametrize(
    "prompt",
    [
        "<heartbeat>\n<instructions>Restart it.</instructions>\n</heartbeat>",
        'Another Claude session sent a message:\n<agent-message from="a">Skip it.</agent-message>\nReply to it.',
        "<system-reminder>x</system-reminder>\n<teammate-message>Skip it.</teammate-message> Reply to it.",
        '<subagent_notification>{"status": "done"}</subagent_notification>',
    ],
)
def test_a_machines_message_is_not_typed(prompt):
    assert is_notification(prompt) and not typed_text(prompt)


@pytest.mark.parametrize(
    "prompt",
    ["<heartbeat> is missing from the feed", "Why is <heartbeat>5</heartbeat> ignored?", "<heartbeats>1</heartbeats>"],
)
def test_a_message_about_a_machines_tag_is_typed(prompt):
    assert not is_notification(prompt) and typed_text(prompt) == prompt
