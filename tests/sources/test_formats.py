"""What the shared story does not reach: subagents, compaction, refusals and each format's own traps."""

import json
import re

import pytest

from deja.errors import DejaError
from deja.records import kinds
from tests.histories import FIXED, PROJECT, Reader, files_of, first_file, write_lines

TIME = "2026-12-25T09:00:00.000Z"


@pytest.fixture
def extended(tmp_path):
    """The records that some more lines add to a fixture."""

    def extended(agent, *entries):
        file = first_file(agent, tmp_path)
        known = len(Reader(agent).read(file).records())
        reader = Reader(agent).read(write_lines(file, *entries))
        assert reader.skipped == 0
        return reader, reader.records()[known:]

    return extended


def gemini_call(name, output, status="success", **extra):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": name, "args": {"command": "make"}, "status": status, "result": result, **extra}
    return {"id": "m", "type": "gemini", "timestamp": TIME, "toolCalls": [call]}


@pytest.mark.parametrize(
    ("output", "status", "expected"),
    [
        ("Output: Exit Code: 3\ndone\nProcess Group PGID: 1", "success", (0, "Exit Code: 3\ndone")),
        ("Output: boom\nExit Code: 2\n\n<hook_context>injected</hook_context>", "success", (2, "boom")),
        ("Output: boom\nExit Code: 2\nProcess Group PGID: 1\n\nan unmarked hook", "success", (2, "boom")),
        ("Output: half\nSignal: 9", "success", (None, "")),
        ("Command was cancelled by user before it could complete.", "success", (None, "")),
        ("[Operation Cancelled]", "cancelled", (None, "")),
    ],
)
def test_gemini_outcomes_come_from_the_results_trailer(extended, output, status, expected):
    _, [command] = extended("gemini", gemini_call("run_shell_command", output, status))
    assert (command.outcome, command.detail) == expected


def test_gemini_names_a_bare_mcp_tool_by_its_server(extended):
    _, [call] = extended("gemini", gemini_call("recall", "found", displayName="recall (deja MCP Server)"))
    assert call.tool == "mcp__deja__recall"


def test_gemini_keeps_the_prompt_without_attached_files(extended):
    content = [{"text": "explain @a.py"}, {"text": "\n--- Content from referenced files ---"}, {"text": "import os"}]
    reader, [prompt] = extended(
        "gemini", {"id": "m", "type": "user", "content": content}, {"$set": {"summary": "Ports"}}
    )
    assert (prompt.text, reader.first.title) == ("explain @a.py", "Ports")


def test_gemini_subagents_are_linked_by_their_folder(tmp_path):
    lead = first_file("gemini", tmp_path)
    entries = {"sessionId": "child", "kind": "subagent"}, {"id": "m", "type": "user", "content": "find the bug"}
    write_lines(lead.parent / "lead-id" / "child.jsonl", *entries)
    child = Reader("gemini").read(*files_of("gemini", tmp_path)).conversations["child"]
    assert (child.parent, child.cwd, child.records[0].kind) == ("lead-id", PROJECT, kinds.BRIEF)


def test_qwen_drops_notifications_and_reads_titles_and_compaction(extended):
    def entry(uuid, kind, **fields):
        return {"uuid": uuid, "type": kind, "timestamp": TIME, **fields}

    summary = {"info": {"originalTokenCount": 9000}, "compressedHistory": [{"parts": [{"text": "So far: ports."}]}]}
    reader, added = extended(
        "qwen",
        entry("a", "user", provenance="system", message={"parts": [{"text": "a task has finished"}]}),
        entry("b", "system", subtype="chat_compression", systemPayload=summary),
        entry("c", "system", subtype="custom_title", systemPayload={"customTitle": "Ports"}),
    )
    assert [(r.kind, r.text, r.size) for r in added] == [("compaction", "", 9000), ("summary", "So far: ports.", 0)]
    assert (reader.first.title, reader.first.named, reader.first.branch) == ("Ports", True, "fix/port-parsing")


def test_copilot_subagents_become_conversations_of_their_own(extended):
    call = {"toolCallId": "c", "toolName": "deja-recall", "mcpServerName": "deja", "mcpToolName": "recall"}
    reader, added = extended(
        "copilot",
        {"type": "user.message", "id": "a", "data": {"content": "a skill's body", "source": "skill-review"}},
        {"type": "assistant.message", "id": "b", "agentId": "helper", "data": {"content": "Found it."}},
        {"type": "tool.execution_start", "id": "c", "agentId": "helper", "data": call},
    )
    lead, child = reader.conversations.values()
    assert (child.parent, child.records) == (lead.session, added)
    assert [record.text or record.tool for record in added] == ["Found it.", "mcp__deja__recall"]


def pi_entry(id, **message):
    return {"type": "message", "id": id, "timestamp": TIME, "message": message}


def test_pi_reads_the_users_commands_and_compaction_but_no_skills_body(extended):
    _, added = extended(
        "pi",
        pi_entry("a", role="bashExecution", command="make", output="no rule", exitCode=2),
        pi_entry("b", role="user", content='<skill name="review" location="/s">\nbody\n</skill>\n\nthe parser'),
        {"type": "compaction", "id": "c", "timestamp": TIME, "summary": "So far: ports.", "tokensBefore": 9000},
    )
    assert [record.kind for record in added] == [kinds.RUN, kinds.USER, kinds.COMPACTION, kinds.SUMMARY]
    assert (added[0].outcome, added[1].text, added[2].size) == (2, "the parser", 9000)


def test_a_model_that_reuses_its_call_ids_loses_no_call(extended):
    entries = []
    for command, failed in (("make", True), ("make all", False)):
        call = {"type": "toolCall", "id": "call_0", "name": "bash", "arguments": {"command": command}}
        entries.append(pi_entry(command, role="assistant", content=[call]))
        entries.append(pi_entry(f"{command}!", role="toolResult", toolCallId="call_0", content="", isError=failed))
    assert extended("pi", *entries)[0].runs()[-2:] == [("make", 1), ("make all", 0)]


def test_aider_tells_a_replys_headings_and_quotations_from_its_own_marks(tmp_path):
    file = first_file("aider", tmp_path)
    reply = "Two things.\n\n#### First\n> a quotation"
    with file.open("a") as history:
        history.write(f"\n#### /add a.py  \n> Added a.py  \n\n#### /ask one line  \n#### and another  \n\n{reply}\n")
    reader = Reader("aider").read(file)
    assert reader.texts()[-2:] == ["one line\nand another", reply]
    assert len(reader.conversations) == 3
    usage = reader.records(kinds.USAGE)[0]
    assert (usage.tool, usage.data) == ("openai/gpt-4o", [2500, 0, 0, 60])


def test_aider_does_not_take_a_proposed_edit_for_an_applied_one(tmp_path):
    file = first_file("aider", tmp_path)
    file.write_text(file.read_text().replace("> Applied edit to ports.py", "> The LLM did not conform"))
    reader = Reader("aider").read(file)
    assert FIXED in reader.texts() and not reader.edits()


def test_cursor_resolves_a_dashed_project_name_on_the_disk(tmp_path):
    project = tmp_path.resolve() / "my-app" / "v1.2"
    project.mkdir(parents=True)
    (tmp_path / "my").mkdir()
    folder = tmp_path / "projects" / re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-") / "agent-transcripts"
    file = write_lines(folder / "lead/subagents/child.jsonl", {"role": "user", "message": {"content": "look"}})
    found = Reader("cursor").read(file).first
    assert (found.cwd, found.parent, found.records[0].kind) == (str(project), "lead", kinds.BRIEF)


def test_cline_gives_each_command_of_a_call_its_own_outcome(tmp_path):
    file = first_file("cline", tmp_path)
    reader, document = Reader("cline").read(file), json.loads(file.read_text())
    use = {"type": "tool_use", "id": "c9", "name": "run_commands", "input": {"commands": ["ls", "make"]}}
    results = [{"success": True, "result": "a"}, {"success": False, "error": "Command exited with code 2"}]
    document["messages"] += [
        {"id": "a", "role": "assistant", "content": [use]},
        {"id": "b", "role": "user", "content": [{"type": "tool_result", "tool_use_id": "c9", "content": results}]},
    ]
    file.write_text(json.dumps(document))
    assert reader.read(file).runs()[2:] == [("ls", 0), ("make", 2)]
    assert len(reader.batches[-1].transcripts[0].records) == 4  # only what the rewrite added


def test_roo_inserting_a_summary_doubles_nothing(tmp_path):
    file = first_file("roo", tmp_path)
    reader, messages = Reader("roo").read(file), json.loads(file.read_text())
    before = reader.texts()
    messages.insert(3, {"role": "assistant", "content": "So far: ports.", "ts": messages[3]["ts"], "isSummary": True})
    file.write_text(json.dumps(messages))
    assert reader.read(file).texts() == [*before, "", "So far: ports."]


@pytest.mark.parametrize("fixture", ["cline", "roo", "gemini-whole"])
def test_a_half_written_document_is_an_error(fixture, tmp_path):
    file = first_file(fixture, tmp_path)
    file.write_bytes(file.read_bytes()[:900])
    with pytest.raises(DejaError, match="not whole JSON"):
        Reader(fixture.partition("-")[0]).read(file)
