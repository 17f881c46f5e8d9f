"""Where each agent keeps its settings, and what deja adds to them. A new agent is one function and one entry."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deja.setup import program
from deja.setup.permissions import PERMISSION, Permissions
from deja.setup.registrations import HOOKS, MCP, SKILL, Event, Hooks, JsonServer, Part, TomlServer, WholeFile
from deja.store.home import Home

TIMEOUT = 5  # seconds; the hook keeps a much shorter deadline of its own
COMMENTS = {"comments": True}
CLAUDE_EVENTS = (
    *(Event(name, TIMEOUT) for name in ("UserPromptSubmit", "Stop", "SessionEnd", "SessionStart", "SubagentStart")),
    Event("PreCompact", 15),
    Event("PreToolUse", TIMEOUT, "Read|Edit|Agent|Task"),
    # Only commands that can hide a failure behind exit status 0, so that most start no process.
    Event("PostToolUse", TIMEOUT, "Bash", ("Bash(tail *)", "Bash(true)", "Bash(tee *)")),
    Event("PostToolUseFailure", TIMEOUT, "Bash|PowerShell"),
)


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    default: str  # its folder, under HOME
    variable: str  # what moves that folder
    build: Callable[[Profile, Home], list[Part]]  # the hooks come first
    below: str = ""  # the folder's place under the variable's value
    on_path: bool = True  # whether a program of this name is sure to be the agent
    advice: str = ""  # what the user has to do after its hooks change

    def profile(self) -> Profile:
        """The agent's folder in the present environment."""
        moved = os.environ.get(self.variable)
        return Profile(self, os.path.abspath(os.path.expanduser(moved)) if moved else "")


@dataclass(frozen=True)
class Profile:
    """One settings folder of an agent."""

    agent: Agent
    moved_to: str

    @property
    def folder(self) -> Path:
        return Path(self.moved_to, self.agent.below) if self.moved_to else Path.home() / self.agent.default

    def detected(self) -> bool:
        return self.folder.is_dir() or (self.agent.on_path and shutil.which(self.agent.name) is not None)

    def parts(self, home: Home) -> list[Part]:
        return self.agent.build(self, home)

    def command(self, home: Home) -> str:
        """What the agent runs for a prompt."""
        spell = program.hook_script if self.agent.name == "claude" else program.hook_command
        return spell(home, self.agent.name)


def _server() -> dict[str, Any]:
    command, *arguments = program.mcp_argv()
    return {"command": command, "args": arguments}


def _skill(profile: Profile) -> Part:
    return WholeFile(SKILL, profile.folder / "skills/deja/SKILL.md", program.shipped("skill/SKILL.md"))


def _shim(profile: Profile, home: Home, folder: str) -> Part:
    argv = json.dumps(program.hook_argv(home, profile.agent.name))
    source = program.shipped("ask.js").replace('["@ARGV@"]', argv) + program.shipped(f"{profile.agent.name}.js")
    return WholeFile(HOOKS, profile.folder / folder / "deja-recall.js", source)


def _claude(profile: Profile, home: Home) -> list[Part]:
    state = Path(profile.moved_to or Path.home(), ".claude.json")
    server = JsonServer(MCP, state, "mcpServers", {"type": "stdio", **_server()})
    return [
        Hooks(HOOKS, profile.folder / "settings.json", profile.command(home), CLAUDE_EVENTS),
        server,
        Permissions(PERMISSION, profile.folder / "settings.json", server),
        _skill(profile),
    ]


def _codex(profile: Profile, home: Home) -> list[Part]:
    events = (Event("UserPromptSubmit", TIMEOUT), Event("Stop", TIMEOUT))
    return [
        Hooks(HOOKS, profile.folder / "hooks.json", profile.command(home), events),
        TomlServer(MCP, profile.folder / "config.toml", _server()),
        _skill(profile),
    ]


def _gemini_family(*names: str) -> Callable[[Profile, Home], list[Part]]:
    def build(profile: Profile, home: Home) -> list[Part]:
        settings = profile.folder / "settings.json"
        events = tuple(Event(name, TIMEOUT * 1000) for name in names)  # Qwen too takes 1000 or more as ms
        return [
            Hooks(HOOKS, settings, profile.command(home), events, dialect=COMMENTS),
            JsonServer(MCP, settings, "mcpServers", _server(), dialect=COMMENTS),
            _skill(profile),
        ]

    return build


def _copilot(profile: Profile, home: Home) -> list[Part]:
    commands = {
        "userPromptSubmitted": profile.command(home),
        "agentStop": program.hook_command(home, "copilot", "Stop"),  # its payloads do not name their event
    }
    hooks = {
        event: [{"type": "command", "bash": line, "powershell": line, "timeoutSec": TIMEOUT}]
        for event, line in commands.items()
    }
    content = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
    server = {"type": "local", **_server(), "tools": ["*"]}
    return [
        WholeFile(HOOKS, profile.folder / "hooks/deja-recall.json", content),
        JsonServer(MCP, profile.folder / "mcp-config.json", "mcpServers", server),
        _skill(profile),
    ]


def _opencode(profile: Profile, home: Home) -> list[Part]:
    # opencode merges this file with an opencode.jsonc beside it.
    server = {"type": "local", "command": program.mcp_argv()}
    dialect = {**COMMENTS, "trailing_commas": True}
    return [
        _shim(profile, home, "plugins"),
        JsonServer(MCP, profile.folder / "opencode.json", "mcp", server, dialect=dialect),
        _skill(profile),
    ]


def _pi(profile: Profile, home: Home) -> list[Part]:
    return [_shim(profile, home, "extensions"), _skill(profile)]


_TRUST = "Codex skips new hooks until you trust them: start `codex` and accept deja's in the dialog that opens."

AGENTS = {
    agent.name: agent
    for agent in (
        Agent("claude", "Claude Code", ".claude", "CLAUDE_CONFIG_DIR", _claude),
        Agent("codex", "Codex", ".codex", "CODEX_HOME", _codex, advice=_TRUST),
        Agent(
            "gemini", "Gemini CLI", ".gemini", "GEMINI_CLI_HOME", _gemini_family("BeforeAgent", "AfterAgent"), ".gemini"
        ),
        Agent("qwen", "Qwen Code", ".qwen", "QWEN_HOME", _gemini_family("UserPromptSubmit", "Stop")),
        Agent("copilot", "Copilot CLI", ".copilot", "COPILOT_HOME", _copilot, on_path=False),
        Agent("opencode", "opencode", ".config/opencode", "XDG_CONFIG_HOME", _opencode, "opencode"),
        Agent("pi", "pi", ".pi/agent", "PI_CODING_AGENT_DIR", _pi, on_path=False),
    )
}
