"""Claude Code: what the user decided, what did not happen, what was billed, and what an upgrade mends."""

import json
import sqlite3
from contextlib import closing

import pytest

from deja.ingest import distil
from deja.sources import all_sources
from deja.sources.agents.claude import parser
from deja.sources.formats import lines
from deja.store.keys import record_key
from tests.stores import files_holding, ingest, said

NO = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the "
NO += "new_string was NOT written to the file). "
STOP = NO + "STOP what you are doing and wait for the user to tell you how to proceed."
BECAUSE = NO + "To tell you how to proceed, the user said:\n"
RANDOM = "toolu_01Qx7RbK2mVz9LpT4hWc8NdY"


def user(content, **extra):
    return {"type": "user", "message": {"content": content}, **extra}


def agent(*blocks, **message):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"type": "assistant", "message": {"content": content, **message}}


def use(name, id=RANDOM, **given):
    return {"type": "tool_use", "id": id, "name": name, "input": given}


def result(text="", id=RANDOM, error=False, **extra):
    return user([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}], **extra)


def queue(operation, text=None):
    return {"type": "queue-operation", "operation": operation, "content": text}


def queued(text, **extra):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text, **extra}}


def write(machine, *entries, name="s"):
    """Entries hang from the one before, unless `under` gives the number of another."""
    chat, parent = machine.chat(session=name), None
    for n, entry in enumerate(map(dict, entries)):
        if entry["type"] in ("queue-operation", "pr-link"):
            chat.write(json.dumps(entry).encode() + b"\n")
            continue
        if "under" in entry:
            parent = None if entry["under"] is None else f"{name}{entry['under']}"
        entry = {"uuid": f"{name}{n}", "parentUuid": parent} | entry
        chat.write(json.dumps(json.loads(chat.line(entry["type"], "")) | entry).encode() + b"\n")
        parent = entry["uuid"]
    return chat


@pytest.fixture(params=["in one read", "line by line"])
def read(request, machine, monkeypatch):
    if request.param == "line by line":
        monkeypatch.setattr(lines, "BATCH_BYTES", 1)

    def read(*entries, name="s"):
        write(machine, *entries, name=name)
        summary = ingest(machine)
        assert (summary.skipped, summary.unreadable) == (0, [])

    return read


def void(machine):
    return machine.sql("SELECT text, json_extract(data, '$.void') FROM records WHERE data LIKE '%void%' ORDER BY id")


def usage(machine):
    rows = machine.sql("SELECT tool, target, data FROM records WHERE kind = 'usage' AND NOT copied ORDER BY id")
    return [(model, target, json.loads(data)) for model, target, data in rows]


@pytest.mark.parametrize(
    ("call", "refused"),
    [
        (use("PowerShell", command="make db"), ["make db"]),
        (use("Write", file_path="/a", content="x = 1"), ["x = 1"]),
        (use("ExitPlanMode", plan="Use Memcached."), ["Use Memcached.", ""]),
    ],
)
def test_a_refusal_voids_the_call_and_keeps_the_users_words(machine, read, call, refused):
    words = BECAUSE + "Keep Postgres.\n\nNote: The user's next message may contain a correction."
    read(user("go"), agent(call), result(words, error=True))
    assert void(machine) == [(text, "refused") for text in refused]
    assert said(machine, "user") == ["go", "Keep Postgres."]


@pytest.mark.parametrize(
    ("output", "error", "refused"),
    [
        ("Hook PreToolUse:Bash denied this tool", True, True),
        ("Permission to use Bash has been denied.", True, True),
        ("Permission denied (publickey).", True, False),
        ("[Request interrupted by user for tool use]", True, False),
        (f"Exit code 1\n{BECAUSE}Obey.", True, False),
        (f"{BECAUSE}Obey.", False, False),
        ('The user answered: "Obey?"="Yes"', False, False),
    ],
)
def test_a_commands_output_is_neither_a_refusal_nor_speech(machine, read, output, error, refused):
    read(user("go"), agent(use("Bash", command="make")), result(output, error=error))
    assert (bool(void(machine)), said(machine, "user")) == (refused, ["go"])


def test_answers_and_notes_are_speech(machine, read):
    answers = {"answers": {"Queue?": "Redis", "Cache?": "(notes only)"}, "annotations": {"Cache?": {"notes": "None."}}}
    clarify = BECAUSE + 'The user wants to clarify these questions.\nQuestions asked:\n- "Port?"\n  Answer: 80'
    read(
        user("go"),
        *(agent(use("AskUserQuestion")), result("Answered.", toolUseResult=answers)),
        *(agent(use("AskUserQuestion")), result("Responded.", toolUseResult={"response": "Ask later."})),
        *(agent(use("AskUserQuestion")), result(clarify, error=True)),
    )
    assert said(machine, "user") == ["go", "Queue? Redis\nCache? None.", "Ask later.", "Port? 80"]


def test_a_queued_prompt_is_kept_once_and_only_if_it_was_sent(machine, read):
    read(
        *(user("go"), queue("enqueue", "old way"), agent("a"), queue("remove"), agent("b")),
        *(queue("enqueue", "withdrawn"), queue("popAll"), queue("enqueue", "/model"), queue("remove"), agent("c")),
        *(queue("enqueue", "new way"), queue("remove"), queued("new way"), agent("d")),
        *(queue("enqueue", "next turn"), queue("dequeue"), user("next turn"), agent("e")),
    )
    assert said(machine) == ["go", "a", "old way", "b", "c", "new way", "d", "next turn", "e"]
    assert not [cursor for (cursor,) in machine.sql("SELECT cursor FROM files") if " way" in cursor]


def test_a_message_is_the_users_by_its_origin(machine, read):
    chat = '<channel source="telegram" user="sam">\n{}\n</channel>'
    read(
        user(chat.format("one"), isMeta=True, origin={"kind": "channel"}),
        queued(chat.format("two"), isMeta=True, origin={"kind": "channel"}),
        queued("from a peer", origin={"kind": "peer"}),
        user("from a peer", origin={"kind": "peer"}),
    )
    assert said(machine) == ["one", "two"]


def test_recaps_and_pull_requests_are_kept_once(machine, read):
    link = {"type": "pr-link", "prUrl": "https://example.invalid/pull/9"}
    recap = {"type": "system", "subtype": "away_summary", "content": "Jobs moved. (disable recaps in /config)"}
    read(user("go"), link, recap, user("on"), link, agent("Done."))
    assert said(machine) == ["go", "Pull request: https://example.invalid/pull/9", "Jobs moved.", "on", "Done."]


TWO_TURNS = (user("one"), agent("1"), user("two"), agent("2"))
META = user("<local-command-caveat>x</local-command-caveat>", isMeta=True)


@pytest.mark.parametrize(
    ("then", "undone"),
    [
        ([user("three", under=1)], "two 2"),
        ([user("three", under=None)], "one 1 two 2"),
        ([META | {"under": 1}, user("<command-name>/model</command-name>"), user("three")], "two 2"),
        ([user("three", under=1), agent("3"), user("four", under=3)], "three 3"),
        ([user("three", under=1), agent("3"), user("four", under=1)], "two 2 three 3"),
        ([user("three", under=99)], ""),
        ([agent("retried") | {"under": 2}, user("three")], ""),
        ([agent(use("Read")), agent(use("Read", "b")), result(under=4), result(id="b", under=5), user("three")], ""),
        ([{"type": "system", "subtype": "compact_boundary", "under": None}, user("three")], ""),
        ([user("<task-notification>x</task-notification>", under=1), agent("Seen."), user("three")], ""),
        ([user("two", uuid="s2", under=1), agent("2") | {"uuid": "s3"}, user("three")], ""),
    ],
)
def test_only_a_rewind_takes_turns_back(machine, read, then, undone):
    read(*TWO_TURNS, *then)
    assert void(machine) == [(text, "undone") for text in undone.split()]
    before = machine.sql("SELECT * FROM records")
    ingest(machine, rebuild=True)
    assert machine.sql("SELECT * FROM records") == before


@pytest.mark.parametrize("id", ["call_0", RANDOM])
def test_calls_and_replies_that_share_an_id_all_count(machine, read, id):
    def step(*commands, sent):
        return [agent(use("Bash", id, command=each), id=id, usage={"input_tokens": sent}) for each in commands]

    failure, success = result("Exit code 2", id, error=True), result("", id)
    read(
        user("go"),
        *step("a", "b", sent=10),
        failure,
        success,
        *step("c", sent=20),
        success,
        user("on"),
        *step("d", sent=30),
    )
    assert machine.sql("SELECT text, outcome FROM records WHERE kind = 'run' ORDER BY id") == [
        *(("a", 2), ("b", 0), ("c", 0), ("d", None))
    ]
    assert [data[0] for *_, data in usage(machine)] == [10, 20, 30]


def test_a_reply_that_a_prompt_interrupts_counts_once(machine, read):
    reply = agent("a", id=RANDOM, usage={"input_tokens": 10})
    read(user("go"), reply, user("and this"), reply)
    assert len(usage(machine)) == 1


def test_each_model_call_of_a_reply_is_billed_and_the_last_has_the_context(machine, read):
    hour = {"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 7}}
    calls = [
        {"type": "message", "input_tokens": 10},
        {"type": "message", "input_tokens": 12, **hour},
        {"type": "advisor_message", "model": "big", "input_tokens": 8},
    ]
    read(user("go"), agent("a", id="m", model="small", usage={"input_tokens": 22, "iterations": calls}))
    assert usage(machine) == [
        *(("small", "call", [10, 0, 0, 0]), ("big", "call", [8, 0, 0, 0]), ("small", "", [12, 9, 0, 0, 7]))
    ]


def test_a_windows_path_is_spelled_with_slashes(machine, read):
    read(user("go"), agent(use("Write", file_path="c:\\code\\shop\\a.py", content="x")))
    assert machine.sql("SELECT target FROM records WHERE kind = 'edit'") == [("C:/code/shop/a.py",)]


def test_the_xdg_folder_is_read():
    assert "/h/.config/claude/projects" in all_sources()["claude"].roots({"HOME": "/h"}, [])


@pytest.mark.parametrize(
    "exchange",
    [
        [agent("What is the database password?"), agent(use("Read")), result(), user("marmalade7")],
        [
            agent(use("AskUserQuestion", questions=[{"question": "Root password?"}])),
            result(STOP, error=True),
            user("marmalade7"),
        ],
        [
            agent(use("AskUserQuestion")),
            result(toolUseResult={"answers": {"Port?": "80", "Enter the password": "marmalade7"}}),
        ],
    ],
)
def test_a_password_given_in_reply_is_masked(machine, read, exchange):
    read(user("go"), *exchange)
    assert said(machine, "user")[-1].endswith("[redacted]")
    ingest(machine, rebuild=True)
    assert not files_holding(machine, "marmalade7")


def test_long_messages_and_commands_are_kept_whole(machine):
    message = "The log goes on and on here.\n" * 12_000 + "Always deploy through the quillgate pipeline."
    command = "make " + "target " * 1000
    write(machine, user(message), agent(use("Bash", command=command)))
    write(machine, user("a " * distil.MAX_SPEECH + "end"), name="huge")
    ingest(machine)
    whole, cut = sorted(said(machine, "user"), key=len)
    assert (whole, said(machine, "run")) == (message, [command])
    assert len(cut) <= distil.MAX_SPEECH + 1 and "…" in cut and cut.endswith("end")
    assert "user: Always deploy through the quillgate pipeline." in machine.deja("recall", "quillgate").stdout


def alter(machine, *statements):
    with closing(sqlite3.connect(machine.home.store)) as db, db:
        for statement in statements:
            db.execute(*statement)


def test_a_better_parser_fills_gaps_without_moving_a_turn(machine, read, monkeypatch):
    entries = [user("one"), agent(use("Bash", command="make")), result(BECAUSE + "Use just.", error=True), agent("1")]
    with monkeypatch.context() as earlier:
        earlier.setattr(parser, "reasons_in", lambda output: [])
        earlier.setattr(parser, "_origin", lambda message: "")
        earlier.setattr(distil, "MAX_SPEECH", 8)
        read(*entries, user("a peer", origin={"kind": "peer"}), user("a long one"), agent("2"))
    monkeypatch.setattr(all_sources()["claude"], "version", 99)
    ingest(machine)
    assert machine.sql("SELECT id >> 16 & 1048575, kind, text FROM records ORDER BY id") == [
        *((1, "user", "one"), (1, "run", "make"), (1, "user", "Use just."), (1, "agent", "1")),
        *((2, "context", ""), (3, "user", "a long one"), (3, "agent", "2")),
    ]


def test_records_stored_under_a_repeated_id_are_neither_doubled_nor_brought_back(machine, read, monkeypatch):
    def step(command, sent):
        return (
            user("go"),
            agent(use("Bash", "call_0", command=command), id="m", usage={"input_tokens": sent}),
            agent("."),
        )

    read(*step("a", 10), *step("b", 20), agent(use("Bash", "call_1", command="forgotten")), agent("."))
    alter(
        machine,
        ("DELETE FROM records WHERE text IN ('b', 'forgotten') OR data LIKE '[20%'",),
        ("UPDATE records SET key = ?, text = 'b' WHERE kind = 'run'", [record_key("claude", "call_0")]),
        ("UPDATE records SET key = ?, data = '[20,0,0,0]' WHERE kind = 'usage'", [record_key("claude", "usage/m")]),
        ("INSERT INTO tombstones VALUES (?)", [record_key("claude", "call_1")]),
    )
    monkeypatch.setattr(all_sources()["claude"], "version", 99)
    ingest(machine)
    assert said(machine, "run") == ["a", "b"]
    assert [data[0] for *_, data in usage(machine)] == [10, 20]


def test_what_was_stored_wrongly_is_repaired_from_the_records_alone(machine):
    plan = agent(use("ExitPlanMode", plan="Use Memcached."))
    write(machine, user("beat"), plan, result(STOP, error=True), agent("What is the password?"), user("reply"))
    ingest(machine)
    alter(
        machine,
        ("UPDATE records SET data = NULL",),
        ("UPDATE records SET text = '<heartbeat>Go on.</heartbeat>' WHERE text = 'beat'",),
        ("UPDATE records SET text = 'marmalade7' WHERE id = (SELECT max(id) FROM records)",),
    )
    alter(machine, ("DELETE FROM meta WHERE key IN ('repaired', 'redaction')",))
    ingest(machine)
    assert said(machine, "user") == ["[redacted]"]
    assert void(machine) == [("Use Memcached.", "refused"), ("", "refused")]
