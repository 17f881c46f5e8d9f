"""The contract that every source keeps, checked on each agent's telling of the same story."""

import json
import random
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from deja.errors import DejaError
from deja.records import kinds
from deja.sources import all_sources
from deja.sources.formats import database, lines
from deja.sources.recorder import tool_name
from deja.text.harness import without_own_blocks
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
    about,
    agent_of,
    contents,
    files_of,
    first_file,
    lay_out,
    write,
)
from tests.machine import FIXTURES, Chat, Machine, edit, run


def having(*endings):
    return [name for name in HOMES if any(path.name.endswith(endings) for path in contents(name, "/"))]


APPENDED = [name for name in having(".jsonl") if name != "vscode"]  # whose lines change one document
REFUSING = [name for name in HOMES if "refusal" in about(name) or (FIXTURES / name / "refused").is_dir()]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    return tmp_path / "home"


def read(fixture, home):
    return Reader(agent_of(fixture)).read(*files_of(agent_of(fixture), home))


@pytest.fixture(params=["claude", *HOMES])
def told(request, home):
    fixture, said = request.param, about(request.param)
    if fixture == "claude":
        steps = run(TEST, "ValueError: invalid literal", exit=1), edit("ports.py", OLD, NEW), run(TEST, "1 passed")
        Chat(Machine(home), PROJECT, "2026-12-25").turn(ASKED, *steps, FIXED).turn(WHY, BECAUSE)
        said = {"lacks": ["reads"], "replies": 0}
    else:
        lay_out(fixture, home)
    files = files_of(agent_of(fixture), home)
    project = f"{home}/src/portal" if fixture == "aider" else PROJECT
    return SimpleNamespace(name=fixture, files=files, project=project, reader=read(fixture, home), **said)


def test_every_source_has_a_sample_and_one_with_a_refusal():
    assert {"claude", *map(agent_of, HOMES)} == set(all_sources())
    unable = [name for name in HOMES if "refusals" in about(name)["lacks"]]
    assert {"claude", *map(agent_of, REFUSING + unable)} == set(all_sources())


def test_speech_comes_once_in_order_and_without_the_harness(told):
    said = [(record.kind, record.text) for record in told.reader.records(kinds.USER, kinds.AGENT, kinds.BRIEF)]
    story = [(kinds.USER, ASKED), (kinds.AGENT, FIXED), (kinds.USER, WHY), (kinds.AGENT, BECAUSE)]
    assert said[:4] == story[: 2 if "second turn" in told.lacks else 4]
    assert [kind for kind, _ in said] == [kinds.USER, kinds.AGENT] * (len(said) // 2)
    assert {text for _, text in said} <= {ASKED, FIXED, WHY, BECAUSE, "Remind me what we changed here"}
    assert told.reader.skipped == 0


def test_commands_are_plain_and_have_their_true_outcome(told):
    runs = [record for record in told.reader.records(kinds.RUN) if record.text == TEST]
    if "exit codes" in told.lacks:
        assert {record.outcome for record in runs} == {None}
        return
    failed, passed = runs
    assert (failed.outcome, passed.outcome) == (1, None if "success codes" in told.lacks else 0)
    assert without_own_blocks(failed.detail).strip().splitlines()[-1].startswith("ValueError: invalid literal")
    assert without_own_blocks(passed.detail).strip() == "1 passed"
    assert failed.size >= len(failed.detail)


def test_edits_have_an_absolute_path_and_both_spans(told):
    outcome = None if "edit outcomes" in told.lacks else 0
    assert told.reader.edits() == [(f"{told.project}/ports.py", OLD, NEW, outcome)]


def test_reads_have_an_absolute_path(told):
    has_no_read = "reads" in told.lacks
    assert [r.target for r in told.reader.records(kinds.READ)] == ([] if has_no_read else [f"{PROJECT}/ports.py"])


def test_each_reply_is_counted_once(told):
    usage = told.reader.records(kinds.USAGE)
    assert len(usage) == told.replies
    assert told.name == "aider" or all(record.data == [100, 0, 0, 20] for record in usage if not record.target)


def test_conversations_have_a_place_and_a_time(told):
    assert {record.cwd or told.reader.first.cwd for record in told.reader.records()} == {told.project}
    first = told.reader.records()[0]
    assert "times" in told.lacks or 1798100000 < first.time < 2 * 10**9


def test_injected_text_is_dropped_whatever_its_marker(told, home):
    """Only a tool's output, to which some agents append it, needs the marker."""
    assert INJECTED not in without_own_blocks(repr(told.reader.batches))
    for file in (file for file in home.rglob("*") if file.is_file() and file.suffix != ".zst"):
        file.write_bytes(file.read_bytes().replace(b"deja-recall", b"other-tools"))  # as long, for databases' sake
    assert INJECTED not in repr(read(told.name, home).records(*kinds.SPEECH))


@pytest.mark.parametrize("fixture", REFUSING)
def test_what_was_refused_is_neither_done_nor_failed(fixture, home):
    lay_out(f"{fixture}/refused", home)
    for target, content in contents(fixture, home).items() if "refusal" in about(fixture) else ():
        for pattern, refusal in about(fixture)["refusal"].items():
            content = re.sub(pattern.encode(), refusal.encode(), content)
        write(target, content)
    reader = read(fixture, home)
    refused = [record for record in reader.records(kinds.RUN, kinds.EDIT) if record.void == kinds.REFUSED]
    assert {record.outcome for record in refused} == {None}
    assert "refusal" in about(fixture) or all(record.void for record in reader.records(kinds.EDIT))
    assert set(reader.texts(kinds.USER)) <= {ASKED, WHY, "Remind me what we changed here"}


def test_cursors_hold_no_text(told):
    kept = "".join(told.reader.cursors.values())
    assert not [word for word in ("parse_port", "rsplit", "test_ports", "ValueError") if word in kept]


def test_reading_again_changes_nothing(told):
    before = repr(told.reader.conversations)
    assert repr(told.reader.read(*told.files).conversations) == before


@pytest.mark.parametrize("fixture", HOMES)
def test_ids_do_not_depend_on_where_the_home_is(fixture, home):
    for place in (home, home.with_name("moved")):
        lay_out(fixture, place)
    first, again = read(fixture, home), read(fixture, home.with_name("moved"))
    assert list(again.conversations) == list(first.conversations)
    assert [record.id for record in again.records()] == [record.id for record in first.records()]


def test_small_batches_equal_one_read(told, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_BYTES", 300)
    monkeypatch.setattr(database, "BATCH_BYTES", 300)
    again = Reader(agent_of(told.name)).read(*told.files)
    for reader in (again, told.reader):  # Goose's usage is placed by its time, to the second
        reader.first.records.sort(key=lambda record: record.kind == kinds.USAGE and told.name == "goose-1")
    assert again.conversations == told.reader.conversations


def test_resume_names_the_session(told):
    session = told.reader.first.session
    command = told.reader.source.resume(session)
    if "resume" in told.lacks:
        assert command == []
    else:
        assert told.name == "aider" or command[-1].endswith(session)


@pytest.mark.parametrize("fixture", ["aider", *APPENDED])
def test_any_split_into_appends_equals_one_read(fixture, home):
    file = first_file(fixture, home)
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


def stages(path, content):
    """A file as it may have been at earlier times, and at last as it is. A dump's stages add to one another."""
    if path.suffix == ".sql":
        statements = re.split(rb"(?m)^(?=INSERT |CREATE |COMMIT)", content)
        rows = [
            each for each in statements if re.match(rb"INSERT INTO \W?(messages|part|\w+_message|\w+_events)\b", each)
        ]
        return [b"".join(each for each in statements if each not in rows), *rows]
    if path.suffix == ".jsonl":
        return [content[: end.end()] for end in re.finditer(b"\n", content)]
    document = json.loads(content) if path.suffix == ".json" else None
    key = next((key for key in ("messages", "history") if isinstance(document, dict) and key in document), None)
    earlier = [document | {key: document[key][:n]} for n in range(len(document[key]))] if key else []
    return [*(json.dumps(each).encode() for each in earlier), content]


@pytest.mark.parametrize("fixture", sorted(set(HOMES) - {"aider", *APPENDED}))
def test_a_conversation_that_grows_between_reads_equals_one_read(fixture, home):
    files, reader = contents(fixture, home), Reader(agent_of(fixture))
    for path in sorted(files, key=lambda path: ("events" in path.parts, len(stages(path, files[path])))):
        for stage in stages(path, files[path]):
            write(path, stage)
            with suppress(DejaError, OSError):  # what it names is yet to be written
                reader.read(*files_of(agent_of(fixture), home))

    def deeds(reader):
        return [(r.id, r.text, r.outcome) for r in reader.records(kinds.USER, kinds.AGENT, *kinds.CALLS)]

    assert deeds(reader) == deeds(read(fixture, home))


@pytest.mark.parametrize("fixture", HOMES)
def test_a_file_that_is_cut_or_garbled_is_read_in_part_or_refused_clearly(fixture, home):
    lay_out(fixture, home)
    chance, whole = random.Random(7), set(read(fixture, home).texts(kinds.USER))
    for file in sorted(file for file in home.rglob("*") if file.is_file()):
        content = file.read_bytes()
        for at in chance.sample(range(len(content)), 3):
            for damaged in (content[:at], content[:at] + bytes(min(200, len(content) - at)) + content[at + 200 :]):
                file.write_bytes(damaged)
                with suppress(DejaError, FileNotFoundError):
                    assert len(read(fixture, home).texts(kinds.USER)) <= len(whole) + 1
        file.write_bytes(content)


@pytest.mark.parametrize("fixture", APPENDED)
def test_a_damaged_first_line_hides_nothing_else(fixture, home):
    file = first_file(fixture, home)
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


def misshapen_file(path, content, chance):
    def again(text):
        with suppress(ValueError):
            return json.dumps(misshapen(json.loads(text), chance))
        return text

    def literal(found):
        text = found[1].replace("''", "'")
        return "'" + (again(text) if text.startswith(("{", "[")) else text).replace("'", "''") + "'"

    if path.suffix == ".sql":
        return re.sub(r"'((?:[^']|'')*)'", literal, content.decode()).encode()
    if path.suffix == ".jsonl":
        return "".join(again(line) + "\n" for line in content.decode().splitlines()).encode()
    return again(content.decode()).encode() if path.suffix == ".json" else content


@pytest.mark.parametrize("fixture", having(".json", ".jsonl", ".sql"))
def test_values_of_the_wrong_type_never_reach_a_record(fixture, home):
    chance, checked = random.Random(7), 0
    for place in (Path(home, str(n)) for n in range(20)):
        for path, content in contents(fixture, place).items():
            write(path, misshapen_file(path, content, chance))
        records = []
        with suppress(FileNotFoundError):  # a name in one file no longer leads to another
            records = read(fixture, place).records()
        for record in records:
            texts = (record.id, record.cwd, record.text, record.tool, record.target, record.detail)
            assert {type(text) for text in texts} == {str}
            assert {type(record.time), type(record.size), type(record.outcome or 0)} == {int}
            checked += 1
    assert checked > 50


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
    readers = ", ".join(source.module for source in all_sources().values())
    code = f"import sys; a = set(sys.modules); import {readers}; print(*set(sys.modules) - a)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "deja.sources.agents.goose" in loaded
    assert not {"zstandard", "tempfile", "shutil", "urllib.parse", "hashlib", "shlex"} & set(loaded)
