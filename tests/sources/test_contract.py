"""The contract that every source keeps, checked on each agent's telling of the same story."""

import json
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest

from deja.records import kinds
from deja.sources import all_sources
from deja.sources.formats import database, lines
from deja.sources.recorder import tool_name
from tests.histories import (
    ASKED,
    BECAUSE,
    FIXED,
    HOMES,
    INJECTED,
    NEW,
    OLD,
    PROJECT,
    TEST,
    WHY,
    Reader,
    agent_of,
    files_of,
    first_file,
    lay_out,
)
from tests.machine import Chat, edit, run

APPENDED = ["aider", "codex", "codex-0.130", "copilot", "cursor-cli", "gemini", "pi", "qwen", "qwen-0.15"]
JSON = [*APPENDED[1:], "cline", "cline-extension", "gemini-whole", "roo"]
NO_EXIT_CODES = ("aider", "cursor-cli")  # these formats do not record them


@pytest.fixture(params=["claude", *HOMES])
def told(request, machine):
    fixture, home = request.param, machine.root
    if fixture == "claude":
        steps = run(TEST, "ValueError: invalid literal", exit=1), edit("ports.py", OLD, NEW), run(TEST, "1 passed")
        Chat(machine, PROJECT, "2026-12-25").turn(ASKED, *steps, FIXED).turn(WHY, BECAUSE)
    else:
        lay_out(fixture, home)
    files = files_of(agent_of(fixture), home)
    project = f"{home}/src/portal" if fixture == "aider" else PROJECT
    return SimpleNamespace(name=fixture, files=files, project=project, reader=Reader(agent_of(fixture)).read(*files))


def test_every_source_has_a_fixture():
    assert {"claude", *map(agent_of, HOMES)} == set(all_sources())


def test_speech_comes_once_in_order_and_without_the_harness(told):
    said = [(record.kind, record.text) for record in told.reader.records(kinds.USER, kinds.AGENT, kinds.BRIEF)]
    story = [(kinds.USER, ASKED), (kinds.AGENT, FIXED), (kinds.USER, WHY), (kinds.AGENT, BECAUSE)]
    assert said[:4] == story[: 2 if told.name == "qwen-0.15" else 4]  # that sample has one turn
    assert [kind for kind, _ in said] == [kinds.USER, kinds.AGENT] * (len(said) // 2)
    assert {text for _, text in said} <= {ASKED, FIXED, WHY, BECAUSE, "Remind me what we changed here"}
    assert told.reader.skipped == 0


def test_commands_are_plain_and_have_their_true_outcome(told):
    runs = [record for record in told.reader.records(kinds.RUN) if record.text == TEST]
    if told.name in NO_EXIT_CODES:
        assert {record.outcome for record in runs} == {None}
        return
    failed, passed = runs
    assert (failed.outcome, passed.outcome) == (1, 0)
    assert failed.detail.strip().splitlines()[-1].startswith("ValueError: invalid literal")
    assert passed.detail.strip() == "1 passed"
    assert failed.size >= len(failed.detail)


def test_edits_have_an_absolute_path_and_both_spans(told):
    outcome = None if told.name == "cursor-cli" else 0
    assert told.reader.edits() == [(f"{told.project}/ports.py", OLD, NEW, outcome)]


def test_reads_have_an_absolute_path(told):
    has_no_read = agent_of(told.name) in ("aider", "claude", "codex")
    assert [r.target for r in told.reader.records(kinds.READ)] == ([] if has_no_read else [f"{PROJECT}/ports.py"])


def test_each_reply_is_counted_once(told):
    replies = {"aider": 2, "claude": 0, "codex": 8, "codex-0.130": 5, "cursor": 1, "cursor-cli": 0, "gemini": 7}
    replies["qwen-0.15"] = 5
    usage = told.reader.records(kinds.USAGE)
    assert len(usage) == replies.get(told.name, 6)
    assert told.name == "aider" or all(record.data == [100, 0, 0, 20] for record in usage)


def test_conversations_have_a_place_and_a_time(told):
    assert {record.cwd or told.reader.first.cwd for record in told.reader.records()} == {told.project}
    first = told.reader.records()[0]
    assert told.name == "cursor-cli" or abs(first.time - 1798188000) < 86400


def test_injected_text_is_dropped_whatever_its_marker(told):
    for file in told.files:
        if file.suffix != ".zst":  # of the same length, for the sake of databases
            file.write_bytes(file.read_bytes().replace(b"deja-recall", b"other-tools"))
    assert INJECTED not in repr(Reader(agent_of(told.name)).read(*told.files).batches)


def test_cursors_hold_no_text(told):
    kept = "".join(told.reader.cursors.values())
    assert not [word for word in ("parse_port", "rsplit", "test_ports", "ValueError") if word in kept]


def test_reading_again_changes_nothing(told):
    before = repr(told.reader.conversations)
    assert repr(told.reader.read(*told.files).conversations) == before


def test_ids_do_not_depend_on_where_the_home_is(told, machine):
    moved = machine.root.rename(machine.root.with_name("moved"))
    again = Reader(agent_of(told.name)).read(*files_of(agent_of(told.name), moved))
    assert list(again.conversations) == list(told.reader.conversations)
    assert [record.id for record in again.records()] == [record.id for record in told.reader.records()]


def test_small_batches_equal_one_read(told, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_BYTES", 300)
    monkeypatch.setattr(database, "BATCH_BYTES", 300)
    assert Reader(agent_of(told.name)).read(*told.files).conversations == told.reader.conversations


def test_resume_names_the_session(told):
    session = told.reader.first.session
    command = told.reader.source.resume(session)
    if told.name in ("roo", "cline-extension"):
        assert command == []
    else:
        assert told.name == "aider" or command[-1].endswith(session)


@pytest.mark.parametrize("fixture", APPENDED)
def test_any_split_into_appends_equals_one_read(fixture, tmp_path):
    file = first_file(fixture, tmp_path)
    content, whole = file.read_bytes(), Reader(agent_of(fixture)).read(file)
    line_ends = [n + 1 for n, byte in enumerate(content) if byte == 10]
    for cuts in (line_ends, random.Random(7).sample(range(len(content)), 40)):
        file.write_bytes(b"")
        reader, start = Reader(agent_of(fixture)), 0
        for end in sorted({*cuts, len(content)}):
            with file.open("ab") as growing:
                growing.write(content[start:end])
            reader.read(file)
            start = end
        assert {s: t for s, t in reader.conversations.items() if t.records} == whole.conversations
        assert reader.skipped == 0


@pytest.mark.parametrize("fixture", APPENDED[1:])
def test_a_damaged_first_line_hides_nothing_else(fixture, tmp_path):
    file = first_file(fixture, tmp_path)
    file.write_bytes(b'{"cut": \0\0\n' + file.read_bytes().partition(b"\n")[2])
    reader = Reader(agent_of(fixture)).read(file)
    assert {TEST, NEW, FIXED} <= set(reader.texts())
    assert reader.skipped == 1


def misshapen(value, chance):
    if chance.random() < 0.03:
        return chance.choice([None, 7, -1.5, True, "", "x", [], [[]], [None], {}, {"text": 3}, 10**30])
    if isinstance(value, dict):
        return {key: misshapen(item, chance) for key, item in value.items()}
    return [misshapen(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("fixture", JSON)
def test_values_of_the_wrong_type_never_reach_a_record(fixture, tmp_path):
    file, chance = first_file(fixture, tmp_path), random.Random(7)
    documents = file.read_text().splitlines() if file.suffix == ".jsonl" else [file.read_text()]
    documents, checked = [json.loads(document) for document in documents], 0
    for _ in range(40):
        file.write_text("".join(json.dumps(misshapen(document, chance)) + "\n" for document in documents))
        for record in Reader(agent_of(fixture)).read(file).records():
            texts = (record.id, record.cwd, record.text, record.tool, record.target, record.detail)
            assert {type(text) for text in texts} == {str}
            assert {type(record.time), type(record.size), type(record.outcome or 0)} == {int}
            checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    "spelled",
    ["mcp__deja__recall", "mcp_deja_recall", "mcp--deja--recall", "deja__recall", "deja_recall", "deja-recall"],
)
def test_every_spelling_of_a_call_to_deja_is_recognised(spelled):
    assert tool_name(spelled) == "mcp__deja__recall"


def test_built_in_tools_are_not_taken_for_mcp():
    assert [tool_name(name) for name in ("list_directory", "web-search")] == ["list_directory", "web-search"]


def test_editors_state_is_found_on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    for agent, editor in (("cursor", "Cursor"), ("cline", "Code"), ("roo", "Code")):
        storage = f"/Users/dev/Library/Application Support/{editor}/User/globalStorage/"
        assert any(root.startswith(storage) for root in all_sources()[agent].roots({"HOME": "/Users/dev"}, []))


def test_loading_the_readers_imports_nothing_heavy():
    readers = ", ".join(f"deja.sources.agents.{agent}" for agent in all_sources())
    code = f"import sys; a = set(sys.modules); import {readers}; print(*set(sys.modules) - a)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "deja.sources.agents.goose" in loaded
    assert not {"zstandard", "tempfile", "shutil", "urllib.parse", "hashlib", "shlex"} & set(loaded)
