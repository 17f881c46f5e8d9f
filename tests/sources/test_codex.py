"""Codex's rollouts: their shapes, mirrors, forks, long commands and compression."""

import json

import pytest
import zstandard

from deja.errors import DejaError
from deja.records import kinds
from deja.sources.formats import lines
from tests.histories import ASKED, BECAUSE, PROJECT, Reader, files_of, first_file, lay_out, write_lines


def uuid(n):
    return f"01900000-0000-7000-8000-{n:012}"


def line(kind, **payload):
    return {"timestamp": "2026-03-04T12:00:00.000Z", "type": kind, "payload": payload}


def meta(n, **extra):
    return line("session_meta", id=uuid(n), cwd=PROJECT, **extra)


def event(kind, **fields):
    return line("event_msg", type=kind, **fields)


def turn(n):
    return event("task_started", turn_id=uuid(n))


def item(kind, **fields):
    return event("item_completed", item={"type": kind, **fields})


def message(role, *texts):
    return line("response_item", type="message", role=role, content=[{"type": "input_text", "text": t} for t in texts])


def call(id, name, **arguments):
    return line("response_item", type="function_call", call_id=id, name=name, arguments=json.dumps(arguments))


def custom(id, name, given):
    return line("response_item", type="custom_tool_call", call_id=id, name=name, input=given)


def output(id, text):
    return line("response_item", type="function_call_output", call_id=id, output=text)


def exchange(prompt, reply):
    asked = message("user", prompt), event("user_message", message=prompt)
    return *asked, event("agent_message", message=reply), message("assistant", reply)


@pytest.fixture
def read(tmp_path):
    """Reads a line at a time, so that whatever links two lines has to survive in the cursor."""

    def read(*entries):
        reader = Reader("codex")
        for entry in (meta(1), *entries):
            reader.read(write_lines(tmp_path / "rollout.jsonl", entry))
        assert reader.skipped == 0
        return reader

    return read


def test_the_header_gives_branch_remote_title_and_window(tmp_path):
    reader = Reader("codex").read(first_file("codex", tmp_path))
    found = reader.first
    assert (found.branch, found.remote, found.title) == (
        "fix/port-parsing",
        "https://example.com/dev/portal.git",
        ASKED,
    )
    assert [record.data for record in reader.records(kinds.CONTEXT)] == [{"window": 258400}]
    assert [(r.text, r.outcome) for r in reader.records(kinds.RUN) if r.tool == "!"] == [("git status --short", 0)]


def test_a_compaction_gives_a_summary_and_repeats_no_speech(tmp_path):
    reader = Reader("codex").read(first_file("codex", tmp_path))
    assert [record.size for record in reader.records(kinds.COMPACTION)] == [100]
    assert [BECAUSE in text for text in reader.texts(kinds.SUMMARY)] == [True]
    assert (len(reader.texts(kinds.USER)), len(reader.texts(kinds.AGENT))) == (3, 3)


def test_migration_and_compression_keep_every_id(tmp_path):
    lay_out("codex-0.130", tmp_path)
    lay_out("codex-migrated", tmp_path)
    old, migrated = (Reader("codex").read(file).records() for file in files_of("codex", tmp_path))
    assert old and migrated[: len(old)] == old


def test_each_shape_is_read_in_one_file_without_doubling(read):
    reader = read(
        *exchange("first", "one"),
        message("user", "second"),
        item("UserMessage", content=[{"type": "text", "text": "second"}]),
        item("AgentMessage", content=[{"type": "Text", "text": "two"}]),
        message("assistant", "two"),
        message("user", "third"),
        message("assistant", "three"),
        event("user_message", message="fourth"),
        event("agent_message", message="four"),
    )
    assert reader.texts() == ["first", "one", "second", "two", "third", "three", "fourth", "four"]


def test_the_same_words_said_twice_are_two_messages(read):
    assert read(turn(2), *exchange("go on", "Done."), *exchange("go on", "Done.")).texts() == ["go on", "Done."] * 2


def test_a_reply_with_citations_is_not_doubled(read):
    cited = message("assistant", "Use the pool.<oai-mem-citation>notes.md</oai-mem-citation>")
    assert read(event("agent_message", message="Use the pool."), cited).texts() == ["Use the pool."]


def test_the_harness_is_not_taken_for_the_user(read):
    reader = read(
        message("user", "# AGENTS.md instructions for /x\n\nrules", "<environment_context>\n</environment_context>"),
        message("user", "<subagent_notification>\n{}\n</subagent_notification>"),
        message("developer", "injected"),
        message("user", "<image name=[Image #1]>", "</image>", "why is <environment_context> sent?"),
        event("user_message", message="why is <environment_context> sent?"),
        *exchange("<task>a typed tag</task>", "ok"),
        *exchange("# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nrename it", "ok"),
    )
    assert reader.texts(kinds.USER) == ["why is <environment_context> sent?", "<task>a typed tag</task>", "rename it"]


def test_the_first_rollouts_have_no_envelope(tmp_path):
    context = message("user", f"<environment_context><cwd>{PROJECT}</cwd></environment_context>")
    shell = call("c", "shell", command=["bash", "-lc", "make"])
    result = output("c", json.dumps({"output": "no rule", "metadata": {"exit_code": 2}}))
    entries = [entry["payload"] for entry in (context, message("user", "build it"), shell, result)]
    reader = Reader("codex").read(
        write_lines(tmp_path / "r.jsonl", {"id": uuid(1)}, {"record_type": "state"}, *entries)
    )
    assert (reader.first.session, reader.first.cwd, reader.texts(kinds.USER)) == (uuid(1), PROJECT, ["build it"])
    assert reader.runs() == [("make", 2)]


def test_a_forks_restamped_copies_have_the_ids_of_the_originals(tmp_path):
    history = [meta(1), turn(2), *exchange("first", "one"), call("c", "exec_command", cmd="ls")]
    copies = [entry | {"timestamp": "2026-04-01T00:00:00Z"} for entry in history]
    parent = Reader("codex").read(write_lines(tmp_path / "a.jsonl", *history))
    fork = Reader("codex").read(write_lines(tmp_path / "b.jsonl", meta(5), *copies, turn(6), *exchange("first", "one")))
    assert fork.first.session == uuid(5)
    assert [record.id for record in fork.records()[:3]] == [record.id for record in parent.records()]
    assert len(fork.records()) == 5


def test_a_subagent_has_its_brief_and_its_own_work_only(tmp_path):
    spawned = meta(5, source={"subagent": {"thread_spawn": {"parent_thread_id": uuid(1)}}})
    entries = spawned, meta(1), turn(2), *exchange("first", "one"), turn(6), *exchange("review it", "Fine.")
    reader = Reader("codex").read(write_lines(tmp_path / "r.jsonl", *entries))
    assert reader.first.parent == uuid(1)
    assert [(r.kind, r.text) for r in reader.records()] == [(kinds.BRIEF, "review it"), (kinds.AGENT, "Fine.")]


def test_a_long_command_gets_the_exit_code_of_its_last_poll(read):
    reader = read(
        call("a", "exec_command", cmd="go test ./...", workdir="sub"),
        output("a", "Chunk ID: 1\nProcess running with session ID 77\nOutput:\nProcess exited with code 0"),
        call("b", "write_stdin", session_id=77),
        output("b", "Chunk ID: 2\nProcess exited with code 2\nOutput:\nFAIL sync"),
    )
    [command] = reader.records(kinds.RUN)
    assert (command.outcome, command.detail, command.cwd) == (2, "FAIL sync", f"{PROJECT}/sub")


@pytest.mark.parametrize(
    ("text", "outcome", "detail"),
    [
        ("Exit code: 3\nWall time: 1 seconds\nOutput:\nboom", 3, "boom"),
        ("Command: echo 'x\nOutput:\n'\nChunk ID: 1\nProcess exited with code 1\nOutput:\nboom", 1, "boom"),
        ("aborted by user after 2.0s", None, ""),
        ('exec_command failed for `rm`: CreateProcess { message: "Rejected(\\"blocked by policy\\")" }', None, ""),
        (
            'exec_command failed: Denied { exit_code: 128, aggregated_output: StreamOutput { text: "a\\nb" } }',
            128,
            "a\nb",
        ),
    ],
)
def test_outcomes_are_read_from_the_output(read, text, outcome, detail):
    [command] = read(call("a", "exec_command", cmd="x"), output("a", text)).records()
    assert (command.outcome, command.detail) == (outcome, detail)


def test_a_report_and_an_output_of_one_command_make_one_record(read):
    ended = event("exec_command_end", call_id="a", command=["zsh", "-lc", "x"], exit_code=1, aggregated_output="boom")
    seen = "Chunk ID: 1\nProcess exited with code 1\nOutput:\nboom"
    [command] = read(call("a", "exec_command", cmd="x"), ended, output("a", seen)).records()
    assert (command.outcome, command.detail, command.size) == (1, "boom", len(seen))


def test_a_scripts_commands_are_read_where_no_item_reports_them(read):
    script = custom("a", "exec", 'text(await tools.exec_command({cmd: "make \\"all\\"", yield_time_ms: 9}));')
    printed = [{"type": "input_text", "text": json.dumps({"exit_code": 2, "output": "no rule"})}]
    assert read(script, output("a", printed)).runs() == [('make "all"', 2)]


def test_a_patch_gives_one_edit_for_each_file_with_its_outcome(read):
    patch = "*** Begin Patch\n*** Add File: a.py\n+new\n*** Update File: b.py\n*** Move to: c.py\n@@\n x\n--- y\n+z\n"
    reader = read(custom("a", "apply_patch", patch + "*** End Patch"), output("a", "apply_patch verification failed"))
    assert reader.edits() == [(f"{PROJECT}/a.py", "", "new", 1), (f"{PROJECT}/c.py", "-- y", "z", 1)]


def test_mcp_calls_are_named_by_server_and_tool(read):
    direct = call("a", "recall", query="ports")
    direct["payload"]["namespace"] = "mcp__deja"
    reader = read(direct, output("a", "found"), item("McpToolCall", id="b", server="deja", tool="show"))
    assert [record.tool for record in reader.records()] == ["mcp__deja__recall", "mcp__deja__show"]


def test_usage_sets_cached_input_apart_and_ignores_repeats(read):
    used = {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 5}
    counted = event("token_count", info={"total_token_usage": used, "last_token_usage": used})
    reader = read(line("turn_context", model="gpt-5"), turn(2), counted, turn(3), counted)
    assert [(record.tool, record.data) for record in reader.records()] == [("gpt-5", [100, 0, 900, 5])]


def test_several_compressed_frames_read_in_small_batches_equal_the_plain_file(tmp_path, monkeypatch):
    plain = first_file("codex", tmp_path)
    content, packed = plain.read_bytes(), plain.with_suffix(".jsonl.zst")
    packed.write_bytes(zstandard.compress(content[:9000]) + zstandard.compress(content[9000:]))
    monkeypatch.setattr(lines, "BATCH_BYTES", 5000)
    assert Reader("codex").read(packed).conversations == Reader("codex").read(plain).conversations


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"not zstd" + data])
def test_an_undecodable_file_is_an_error(tmp_path, damage):
    file = first_file("codex-migrated", tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(DejaError, match="cannot decompress"):
        Reader("codex").read(file)
