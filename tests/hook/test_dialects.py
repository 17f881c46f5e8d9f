"""Agents that cannot be run here: their payloads, as their documentation or source has them, and their replies."""

import json
import subprocess

import pytest

from deja.hook.payload import Event
from tests.rigs.homes import put

CURSOR = {"conversation_id": "c1", "cursor_version": "3.20.17", "workspace_roots": ["/code/shop"]}
VSCODE = {"session_id": "v1", "cwd": "/code/shop", "transcript_path": "/x/GitHub.copilot-chat/transcripts/v1.jsonl"}
GROK = {"session_id": "g1", "cwd": "/code/shop", "hookEventName": "user_prompt_submit"}


def test_cursors_prompt_is_answered_flat_and_goes_on():
    event = Event("cursor", CURSOR | {"hook_event_name": "beforeSubmitPrompt", "prompt": "why"})
    assert (event.name, event.session, event.cwd, event.prompt) == ("UserPromptSubmit", "c1", "/code/shop", "why")
    assert json.loads(event.reply("block", "for the user")) == {"continue": True, "additional_context": "block"}


@pytest.mark.parametrize(("code", "name"), [(0, "PostToolUse"), (2, "PostToolUseFailure")])
def test_cursors_command_fails_by_its_exit_code(code, name):
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}, "cwd": ""}
    output = json.dumps({"exitCode": code, "stdout": "No rule"})
    event = Event("cursor", CURSOR | call | {"hook_event_name": "postToolUse", "tool_output": output})
    assert (event.name, event.cwd) == (name, "/code/shop")
    assert (event.fields["tool_name"], event.fields["tool_response"]) == ("Bash", "No rule")


def test_vs_code_is_told_from_the_client_whose_hooks_it_runs():
    read = {"hook_event_name": "PostToolUse", "tool_name": "read_file", "tool_input": {"filePath": "/a.py"}}
    event = Event("copilot", VSCODE | read, "PostToolUse")
    assert (event.agent, event.fields["tool_input"]) == ("vscode", {"file_path": "/a.py"})
    assert json.loads(event.reply("x")) == {
        "hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "x"}
    }
    assert Event("copilot", VSCODE | read | {"tool_name": "list_dir"}, "PostToolUse").name == ""


@pytest.mark.parametrize("host", [CURSOR, VSCODE, GROK])
def test_another_host_gets_nothing_from_claude_codes_hooks(host):
    assert Event("claude", host | {"hook_event_name": "UserPromptSubmit", "prompt": "why"}).name == ""


def test_kimi_gets_no_message_which_it_would_give_to_the_model():
    assert Event("kimi", {"prompt": [{"type": "text", "text": "why"}]}).reply("", "deja has stopped") == ""


@pytest.mark.parametrize("odd", [None, 7, [], [None], {"a": 1}, "{", True])
def test_fields_of_the_wrong_type_are_not_an_error(odd):
    names = "prompt workspace_roots tool_input toolArgs tool_output tool_response error conversation_id".split()
    for tool in ("Shell", "Read"):
        event = Event("cursor", dict.fromkeys(names, odd) | {"hook_event_name": "postToolUse", "tool_name": tool})
        assert event.name == "PostToolUse" and isinstance(event.cwd, str)


def test_cursor_gets_one_block_although_it_runs_both_agents_hooks(machine):
    machine.chat().turn("why does flushLedger hang", "flushLedger waited on a closed queue, so we drain it first.")
    put(machine, ".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [{"command": "notify-send done"}]}}')
    machine.deja("install", "--agent=claude", "--agent=cursor")
    asked = CURSOR | {"workspace_roots": [str(machine.project())], "prompt": "why does flushLedger hang"}
    assert machine.fire("UserPromptSubmit", **asked) == {}
    hooks = json.loads((machine.root / ".cursor/hooks.json").read_text())["hooks"]
    assert hooks["stop"][0] == {"command": "notify-send done"}
    payload = json.dumps(asked | {"hook_event_name": "beforeSubmitPrompt"})
    command = ["/bin/sh", "-c", hooks["beforeSubmitPrompt"][0]["command"]]
    reply = subprocess.check_output(command, input=payload, text=True, cwd=machine.root / ".cursor", env=machine.env)
    assert "closed queue" in json.loads(reply)["additional_context"]
    machine.settle()
