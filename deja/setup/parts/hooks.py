"""Agents whose settings name a command to run at each event."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from deja.setup import files, program
from deja.setup.jsontext import Keys
from deja.setup.parts.common import COMMENTS, listed_server, server_entry, skill_file, whole_json
from deja.setup.permissions import PERMISSION, Permissions
from deja.setup.profiles import Profile
from deja.setup.registrations import HOOKS, MCP, Event, Hooks, JsonEntries, JsonServer, Part
from deja.setup.toml_registrations import TomlEntries, TomlServer
from deja.store.home import Home

TIMEOUT = 5  # seconds; the hook keeps a much shorter deadline of its own
CLAUDE_EVENTS = (
    *(Event(name, TIMEOUT) for name in ("UserPromptSubmit", "Stop", "SessionEnd", "SessionStart", "SubagentStart")),
    Event("PreCompact", 15),
    Event("PreToolUse", TIMEOUT, "Read|Agent|Task"),  # an edit nearly always follows a read of its file
    # Only commands that can hide a failure behind exit status 0, so that most start no process.
    Event("PostToolUse", TIMEOUT, "Bash", ("Bash(tail *)", "Bash(true)", "Bash(tee *)")),
    Event("PostToolUseFailure", TIMEOUT, "Bash|PowerShell"),
)


def _events(names: str, tools: dict[str, str], timeout: int = TIMEOUT) -> tuple[Event, ...]:
    """Plain events, then tool events with their matchers."""
    return (*(Event(name, timeout) for name in names.split()), *(Event(e, timeout, m) for e, m in tools.items()))


def claude(profile: Profile, home: Home) -> list[Part]:
    state = Path(profile.moved_to or Path.home(), ".claude.json")
    server = JsonServer(MCP, state, "mcpServers", {"type": "stdio", **server_entry()})
    return [
        Hooks(HOOKS, profile.folder / "settings.json", profile.command(home), CLAUDE_EVENTS),
        server,
        Permissions(PERMISSION, profile.folder / "settings.json", server),
        skill_file(profile),
    ]


def codex(profile: Profile, home: Home) -> list[Part]:
    events = _events("UserPromptSubmit Stop SessionStart", {"PostToolUse": "Bash|apply_patch"})
    return [
        Hooks(HOOKS, profile.folder / "hooks.json", profile.command(home), events),
        TomlServer(MCP, profile.folder / "config.toml", server_entry()),
        skill_file(profile),
    ]


def _gemini_family(names: str, tools: dict[str, str]) -> Callable[[Profile, Home], list[Part]]:
    def build(profile: Profile, home: Home) -> list[Part]:
        settings = profile.folder / "settings.json"
        events = _events(names, tools, TIMEOUT * 1000)  # Qwen too takes 1000 or more as ms
        return [
            Hooks(HOOKS, settings, profile.command(home), events, dialect=COMMENTS),
            JsonServer(MCP, settings, "mcpServers", server_entry(), dialect=COMMENTS),
            skill_file(profile),
        ]

    return build


# Gemini CLI would put SessionStart's text into the user's first prompt, so its opening comes with that prompt's block.
gemini = _gemini_family("BeforeAgent AfterAgent", {"AfterTool": "^(run_shell_command|read_file|replace)$"})
qwen = _gemini_family(
    "UserPromptSubmit Stop SessionStart",
    {"PostToolUse": "^(run_shell_command|read_file|edit)$", "PostToolUseFailure": "^run_shell_command$"},
)


def copilot(profile: Profile, home: Home) -> list[Part]:
    """VS Code's Copilot Chat reads the hooks and the skill too."""

    def handler(*event: str, **more: str) -> list[dict[str, Any]]:
        line = program.hook_command(home, "copilot", *event)  # its payloads do not name their event
        return [{"type": "command", "bash": line, "powershell": line, "timeoutSec": TIMEOUT, **more}]

    hooks = {"userPromptSubmitted": handler(), "agentStop": handler("Stop"), "sessionStart": handler("SessionStart")}
    hooks["postToolUse"] = handler("PostToolUse", matcher="bash|powershell|view|edit")
    server = {"type": "local", **server_entry(), "tools": ["*"]}
    return [
        whole_json(HOOKS, profile.folder / "hooks/deja-recall.json", {"version": 1, "hooks": hooks}),
        JsonServer(MCP, profile.folder / "mcp-config.json", "mcpServers", server),
        skill_file(profile),
    ]


def cursor(profile: Profile, home: Home) -> list[Part]:
    handler = {"command": profile.command(home), "timeout": TIMEOUT}
    hooks = dict.fromkeys(("beforeSubmitPrompt", "sessionStart", "stop"), handler)
    hooks["postToolUse"] = handler | {"matcher": "Shell|Read|Write"}
    entries: dict[Keys, dict[str, Any]] = {("hooks", event): entry for event, entry in hooks.items()}
    return [
        JsonEntries(HOOKS, profile.folder / "hooks.json", entries, {"version": 1}, dialect=COMMENTS),
        listed_server(profile, "mcp.json"),
        skill_file(profile),
    ]


def droid(profile: Profile, home: Home) -> list[Part]:
    events = _events("UserPromptSubmit Stop SessionStart", {"PostToolUse": "Execute|Read|Edit"})
    return [
        Hooks(HOOKS, profile.folder / "settings.json", profile.command(home), events, dialect=COMMENTS),
        JsonServer(MCP, profile.folder / "mcp.json", "mcpServers", {"type": "stdio", **server_entry()}),
        skill_file(profile),
    ]


def kimi(profile: Profile, home: Home) -> list[Part]:
    handler = {"command": profile.command(home), "timeout": TIMEOUT}
    hooks = [{"event": event, **handler} for event in ("UserPromptSubmit", "Stop")]
    settings = TomlEntries(HOOKS, profile.folder / "config.toml", "hooks", hooks)
    return [settings, listed_server(profile, "mcp.json"), skill_file(profile)]


def grok(profile: Profile, home: Home) -> list[Part]:
    events = _events("Stop", {"PostToolUse": "run_terminal_command|read_file|search_replace"})
    return [
        Hooks(HOOKS, profile.folder / "hooks/deja-recall.json", profile.command(home), events),
        TomlServer(MCP, profile.folder / "config.toml", server_entry()),
        skill_file(profile),
    ]


def vibe(profile: Profile, home: Home) -> list[Part]:
    handler = {"command": profile.command(home), "timeout": TIMEOUT}
    tools = r"re:(file_system\.)?(bash|read_file|edit|search_replace)"
    hooks = [
        {"name": "deja-recall", "type": "post_tool", "match": tools, **handler},
        {"name": "deja-index", "type": "post_agent", **handler},
    ]
    server = {"name": "deja", "transport": "stdio", "command": program.mcp_argv()}
    return [
        TomlEntries(HOOKS, profile.folder / "hooks.toml", "hooks", hooks),
        TomlEntries(MCP, profile.folder / "config.toml", "mcp_servers", [server]),
        skill_file(profile),
    ]


def openhands(profile: Profile, home: Home) -> list[Part]:
    """Its events have two spellings, at the top of the file or under "hooks", and a file may not mix them."""
    path = profile.folder / "hooks.json"
    names = set(re.findall(r'"(\w+)"\s*:', text := (files.read(path) if os.access(path, os.R_OK) else "") or ""))
    top = ("hooks",) if re.search(r'"hooks"\s*:\s*\{', text) else ()
    entry = {"matcher": "*", "hooks": [{"type": "command", "command": profile.command(home), "timeout": TIMEOUT}]}
    events = [
        old if old in names else new for old, new in (("UserPromptSubmit", "user_prompt_submit"), ("Stop", "stop"))
    ]
    hooks = JsonEntries(HOOKS, path, {(*top, event): entry for event in events})
    return [hooks, listed_server(profile, "mcp.json"), skill_file(profile)]
