"""Other agents' events, put into Claude Code's names and fields, and the reply that each of them takes. Fast zone."""

from __future__ import annotations

from deja.system.native import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fields = dict[str, Any]

_EVENTS = {
    **dict.fromkeys(("BeforeAgent", "userPromptSubmitted", "beforeSubmitPrompt"), "UserPromptSubmit"),
    **dict.fromkeys(("AfterTool", "postToolUse", "post_tool"), "PostToolUse"),
    **dict.fromkeys(("stop", "post_agent"), "Stop"),
    "postToolUseFailure": "PostToolUseFailure",
    "sessionStart": "SessionStart",
}
SHELLS = "Bash bash powershell Shell shell Execute run_shell_command run_terminal_command run_in_terminal".split()
READERS = "Read read view read_file".split()
EDITORS = "Edit edit replace search_replace replace_string_in_file apply_patch editor Write".split()
_PATHS = ("file_path", "filePath", "path", "target_file")
_RESULTS = ("tool_response", "toolResult", "tool_output")
_OUTPUTS = ("stdout", "stderr", "output", "output_for_prompt", "textResultForLlm", "llmContent")
_CODES = ("exit_code", "exitCode", "returncode")
_CODE_LINES = ("\nExit Code: ", " with exit code ", "Command exited with code ")  # near the end of an output
# With the event's name and the text, both as JSON. An agent that is not here takes Claude Code's.
REPLIES = {
    **dict.fromkeys(
        "copilot opencode kilo pi omp cline hermes openclaw openhands".split(), '"additionalContext":{text}'
    ),
    "cursor": '"continue":true,"additional_context":{text}',
    "kimi": '"message":{text}',
    "vibe": '"hook_specific_output":{{"additional_context":{text}}}',
}
UNHEARD = ("cursor", "kimi", "vibe", "openhands", "grok")  # which show the user no message, or give it to the model


def translated(agent: str, name: str, given: Fields) -> tuple[str, Fields]:
    name = _EVENTS.get(name, name)
    fields = given | {"session_id": _text(given, "conversation_id", "session_id", "sessionId")}
    roots = given.get("workspace_roots")  # Cursor runs hooks in its own folder
    fields["cwd"] = _text(given, "cwd", "working_dir") or (roots[0] if isinstance(roots, list) and roots else "")
    prompt = given.get("submitted_prompt") or given.get("prompt") or given.get("message")
    fields["prompt"] = "\n".join(_text(part, "text") for part in prompt) if isinstance(prompt, list) else prompt
    if name == "SessionStart":
        fields.setdefault("source", "startup")
    return _tool(agent, name, fields) if name.startswith("PostToolUse") else (name, fields)


def _tool(agent: str, name: str, fields: Fields) -> tuple[str, Fields]:
    tool = _text(fields, "tool_name", "toolName").removeprefix("file_system.")
    given = _decoded(fields.get("tool_input") or fields.get("toolArgs"))
    if tool in READERS or tool in EDITORS:
        patched = _text(given, "command", "input").partition("*** Update File: ")[2].partition("\n")[0]
        path = {"file_path": _text(given, *_PATHS) or patched.strip()}
        return name, fields | {"tool_name": "Read" if tool in READERS else "Edit", "tool_input": path}
    if tool not in SHELLS:
        return "", fields
    result = next((fields[key] for key in _RESULTS if fields.get(key)), "")
    result = _decoded(result) if agent == "cursor" else result
    output = result if isinstance(result, str) else "\n".join(filter(None, (_text(result, key) for key in _OUTPUTS)))
    fields |= {"tool_name": "Bash", "tool_input": given, "tool_response": output}
    if name == "PostToolUse" and not _has_failed(agent, result, output):
        return name, fields
    return "PostToolUseFailure", fields | {"error": _text(fields, "error", "error_message") or output}


def _has_failed(agent: str, result: object, output: str) -> bool:
    """Most agents report a command that failed as a call that worked."""
    for key in _CODES if isinstance(result, dict) else ():
        if isinstance(code := result.get(key), int):  # type: ignore[attr-defined]
            return code != 0
    for line in _CODE_LINES:
        _, found, rest = output[-300:].rpartition(line)
        if found and rest[:1].isdigit():
            return rest[0] != "0"
    if agent != "codex":  # whose hooks are told no status at all
        return False
    from deja.shell.faults import ends_green, error_lines

    return bool(error_lines(output[-4000:])) and not ends_green(output)


def _decoded(value: object) -> object:
    try:
        return parse_json(value) if isinstance(value, str) and value.startswith("{") else value
    except ValueError:
        return value


def _text(holder: object, *names: str) -> str:
    values = map(holder.get, names) if isinstance(holder, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")
