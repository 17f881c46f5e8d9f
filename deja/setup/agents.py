"""Where each agent keeps its settings, and what deja adds to them. A new agent is one function and one entry."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deja.hook.dialects import EDITORS, READERS, SHELLS
from deja.setup import files, program
from deja.setup.jsontext import Keys
from deja.setup.permissions import PERMISSION, Permissions
from deja.setup.registrations import (
    HOOKS,
    MCP,
    SKILL,
    Event,
    Hooks,
    JsonEntries,
    JsonServer,
    Part,
    WholeFile,
)
from deja.setup.toml_registrations import TomlEntries, TomlServer
from deja.store.home import Home
from deja.system import host

TIMEOUT = 5  # seconds; the hook keeps a much shorter deadline of its own
COMMENTS = {"comments": True}
JSONC = {**COMMENTS, "trailing_commas": True}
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
    variable: str  # what moves that folder, if anything does
    build: Callable[[Profile, Home], list[Part]]  # the hooks come first, if it has any
    below: str = ""  # the folder's place under the variable's value
    on_path: bool = True  # whether a program of this name is sure to be the agent
    advice: str = ""  # what the user has to do after its hooks change
    signs: tuple[str, ...] = ("",)  # folders that show it to be in use: from its own, or from ~/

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
        found = any((self.folder / os.path.expanduser(sign)).is_dir() for sign in self.agent.signs)
        return found or (self.agent.on_path and shutil.which(self.agent.name) is not None)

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


def _filled(name: str, profile: Profile, home: Home) -> str:
    source = program.shipped(name).replace('["@TOOLS@"]', json.dumps([*SHELLS, *READERS, *EDITORS]))
    return source.replace('["@ARGV@"]', json.dumps(program.hook_argv(home, profile.agent.name)))


def _shim(profile: Profile, home: Home, place: str, like: str) -> Part:
    return WholeFile(HOOKS, profile.folder / place, _filled("ask.js", profile, home) + program.shipped(f"{like}.js"))


def _whole_json(role: str, path: Path, content: dict[str, Any]) -> Part:
    return WholeFile(role, path, json.dumps(content, indent=2) + "\n")


def _events(names: str, tools: dict[str, str], timeout: int = TIMEOUT) -> tuple[Event, ...]:
    """Plain events, then tool events with their matchers."""
    return (*(Event(name, timeout) for name in names.split()), *(Event(e, timeout, m) for e, m in tools.items()))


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
    events = _events("UserPromptSubmit Stop SessionStart", {"PostToolUse": "Bash|apply_patch"})
    return [
        Hooks(HOOKS, profile.folder / "hooks.json", profile.command(home), events),
        TomlServer(MCP, profile.folder / "config.toml", _server()),
        _skill(profile),
    ]


def _gemini_family(names: str, tools: dict[str, str]) -> Callable[[Profile, Home], list[Part]]:
    def build(profile: Profile, home: Home) -> list[Part]:
        settings = profile.folder / "settings.json"
        events = _events(names, tools, TIMEOUT * 1000)  # Qwen too takes 1000 or more as ms
        return [
            Hooks(HOOKS, settings, profile.command(home), events, dialect=COMMENTS),
            JsonServer(MCP, settings, "mcpServers", _server(), dialect=COMMENTS),
            _skill(profile),
        ]

    return build


# Gemini CLI would put SessionStart's text into the user's first prompt, so its opening comes with that prompt's block.
_gemini = _gemini_family("BeforeAgent AfterAgent", {"AfterTool": "^(run_shell_command|read_file|replace)$"})
_qwen = _gemini_family(
    "UserPromptSubmit Stop SessionStart",
    {"PostToolUse": "^(run_shell_command|read_file|edit)$", "PostToolUseFailure": "^run_shell_command$"},
)


def _copilot(profile: Profile, home: Home) -> list[Part]:
    """VS Code's Copilot Chat reads the hooks and the skill too."""

    def handler(*event: str, **more: str) -> list[dict[str, Any]]:
        line = program.hook_command(home, "copilot", *event)  # its payloads do not name their event
        return [{"type": "command", "bash": line, "powershell": line, "timeoutSec": TIMEOUT, **more}]

    hooks = {"userPromptSubmitted": handler(), "agentStop": handler("Stop"), "sessionStart": handler("SessionStart")}
    hooks["postToolUse"] = handler("PostToolUse", matcher="bash|powershell|view|edit")
    server = {"type": "local", **_server(), "tools": ["*"]}
    return [
        _whole_json(HOOKS, profile.folder / "hooks/deja-recall.json", {"version": 1, "hooks": hooks}),
        JsonServer(MCP, profile.folder / "mcp-config.json", "mcpServers", server),
        _skill(profile),
    ]


def _opencode_family(profile: Profile, home: Home) -> list[Part]:
    settings = profile.folder / f"{profile.agent.name}.json"  # which is merged with a .jsonc beside it
    return [
        _shim(profile, home, "plugins/deja-recall.js", "opencode"),
        JsonServer(MCP, settings, "mcp", {"type": "local", "command": program.mcp_argv()}, dialect=JSONC),
        _skill(profile),
    ]


def _pi(profile: Profile, home: Home) -> list[Part]:
    return [_shim(profile, home, "extensions/deja-recall.js", "pi"), _skill(profile)]


def _omp(profile: Profile, home: Home) -> list[Part]:
    hooks, skill = _pi(profile, home)
    return [hooks, _listed_server(profile, "mcp.json"), skill]


def _listed_server(profile: Profile, name: str) -> Part:
    return JsonServer(MCP, profile.folder / name, "mcpServers", _server())


def _cursor(profile: Profile, home: Home) -> list[Part]:
    handler = {"command": profile.command(home), "timeout": TIMEOUT}
    hooks = dict.fromkeys(("beforeSubmitPrompt", "sessionStart", "stop"), handler)
    hooks["postToolUse"] = handler | {"matcher": "Shell|Read|Write"}
    entries: dict[Keys, dict[str, Any]] = {("hooks", event): entry for event, entry in hooks.items()}
    return [
        JsonEntries(HOOKS, profile.folder / "hooks.json", entries, {"version": 1}, dialect=COMMENTS),
        _listed_server(profile, "mcp.json"),
        _skill(profile),
    ]


def _cline(profile: Profile, home: Home) -> list[Part]:
    server = _listed_server(profile, "data/settings/cline_mcp_settings.json")
    return [_shim(profile, home, "plugins/deja-recall.js", "cline"), server, _skill(profile)]


def _droid(profile: Profile, home: Home) -> list[Part]:
    events = _events("UserPromptSubmit Stop SessionStart", {"PostToolUse": "Execute|Read|Edit"})
    return [
        Hooks(HOOKS, profile.folder / "settings.json", profile.command(home), events, dialect=COMMENTS),
        JsonServer(MCP, profile.folder / "mcp.json", "mcpServers", {"type": "stdio", **_server()}),
        _skill(profile),
    ]


def _kimi(profile: Profile, home: Home) -> list[Part]:
    handler = {"command": profile.command(home), "timeout": TIMEOUT}
    hooks = [{"event": event, **handler} for event in ("UserPromptSubmit", "Stop")]
    settings = TomlEntries(HOOKS, profile.folder / "config.toml", "hooks", hooks)
    return [settings, _listed_server(profile, "mcp.json"), _skill(profile)]


def _grok(profile: Profile, home: Home) -> list[Part]:
    events = _events("Stop", {"PostToolUse": "run_terminal_command|read_file|search_replace"})
    return [
        Hooks(HOOKS, profile.folder / "hooks/deja-recall.json", profile.command(home), events),
        TomlServer(MCP, profile.folder / "config.toml", _server()),
        _skill(profile),
    ]


def _vibe(profile: Profile, home: Home) -> list[Part]:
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
        _skill(profile),
    ]


def _openhands(profile: Profile, home: Home) -> list[Part]:
    """Its events have two spellings, at the top of the file or under "hooks", and a file may not mix them."""
    path = profile.folder / "hooks.json"
    names = set(re.findall(r'"(\w+)"\s*:', text := (files.read(path) if os.access(path, os.R_OK) else "") or ""))
    top = ("hooks",) if re.search(r'"hooks"\s*:\s*\{', text) else ()
    entry = {"matcher": "*", "hooks": [{"type": "command", "command": profile.command(home), "timeout": TIMEOUT}]}
    events = [
        old if old in names else new for old, new in (("UserPromptSubmit", "user_prompt_submit"), ("Stop", "stop"))
    ]
    hooks = JsonEntries(HOOKS, path, {(*top, event): entry for event in events})
    return [hooks, _listed_server(profile, "mcp.json"), _skill(profile)]


# Other people can write to these two through chat channels, so they get a plugin that tells those apart, and no server.
def _hermes(profile: Profile, home: Home) -> list[Part]:
    folder = profile.folder / "plugins/deja-recall"
    return [
        WholeFile(HOOKS, folder / "plugin.yaml", f'name: deja-recall\ndescription: "{program.SIGNATURE}"\n'),
        WholeFile(HOOKS, folder / "__init__.py", _filled("hermes.py", profile, home)),
    ]


def _openclaw(profile: Profile, home: Home) -> list[Part]:
    folder, about = profile.folder / "extensions/deja-recall", {"description": program.SIGNATURE}
    manifest = {"id": "deja-recall", "activation": {"onStartup": True}, "configSchema": {"type": "object"}}
    package = {"name": "deja-recall", "type": "module", "openclaw": {"extensions": ["./index.js"]}}
    return [
        _whole_json(HOOKS, folder / "openclaw.plugin.json", manifest | about),
        _whole_json(HOOKS, folder / "package.json", package | about),
        _shim(profile, home, "extensions/deja-recall/index.js", "openclaw"),
    ]


def _goose(profile: Profile, home: Home) -> list[Part]:
    folder = Path.home() / ".agents/plugins/deja-recall"
    return [
        _whole_json(MCP, folder / "plugin.json", {"name": "deja-recall", "description": program.SIGNATURE}),
        _whole_json(MCP, folder / ".mcp.json", {"mcpServers": {"deja": _server()}}),
        _skill(profile),
    ]


def _continue(profile: Profile, home: Home) -> list[Part]:
    return [_listed_server(profile, "mcpServers/deja.json"), _skill(profile)]


def _crush(profile: Profile, home: Home) -> list[Part]:
    return [JsonServer(MCP, profile.folder / "crush.json", "mcp", {"type": "stdio", **_server()}), _skill(profile)]


def _zed(profile: Profile, home: Home) -> list[Part]:
    return [JsonServer(MCP, profile.folder / "settings.json", "context_servers", _server(), dialect=JSONC)]


def _vscode(profile: Profile, home: Home) -> list[Part]:
    return [JsonServer(MCP, profile.folder / "mcp.json", "servers", {"type": "stdio", **_server()}, dialect=JSONC)]


def _roo(profile: Profile, home: Home) -> list[Part]:
    return [_listed_server(profile, "settings/mcp_settings.json")]


def _gptme(profile: Profile, home: Home) -> list[Part]:
    return [_skill(profile)]


_TRUST = "Codex skips new hooks until you trust them: start `codex` and accept deja's in the dialog that opens."
_ENABLE = "Hermes loads a plugin only once you allow it: hermes plugins enable deja-recall"
_GRANT = (
    "OpenClaw shows a plugin no prompt until you allow it: "
    "openclaw config set plugins.entries.deja-recall.hooks.allowConversationAccess true"
)
_XDG = "XDG_CONFIG_HOME"
_MOVES_CODE, _CODE = host.settings_folder()[0], f"{host.settings_folder()[1]}/Code/User"
_CHAT, _ROO = "globalStorage/github.copilot-chat", "globalStorage/rooveterinaryinc.roo-cline"

AGENTS = {
    agent.name: agent
    for agent in (
        Agent("claude", "Claude Code", ".claude", "CLAUDE_CONFIG_DIR", _claude),
        Agent("codex", "Codex", ".codex", "CODEX_HOME", _codex, advice=_TRUST),
        Agent("gemini", "Gemini CLI", ".gemini", "GEMINI_CLI_HOME", _gemini, ".gemini"),
        Agent("qwen", "Qwen Code", ".qwen", "QWEN_HOME", _qwen),
        Agent(
            "copilot",
            "Copilot CLI",
            ".copilot",
            "COPILOT_HOME",
            _copilot,
            on_path=False,
            signs=("", f"~/{_CODE}/{_CHAT}"),
        ),
        Agent("vscode", "Copilot Chat", _CODE, _MOVES_CODE, _vscode, "Code/User", signs=(_CHAT,)),
        Agent("cursor", "Cursor", ".cursor", "", _cursor),
        Agent("opencode", "opencode", ".config/opencode", _XDG, _opencode_family, "opencode"),
        Agent("kilo", "Kilo Code", ".config/kilo", _XDG, _opencode_family, "kilo", on_path=False),
        Agent("pi", "pi", ".pi/agent", "PI_CODING_AGENT_DIR", _pi, on_path=False),
        Agent("omp", "Oh My Pi", ".omp/agent", "", _omp, on_path=False),
        Agent("cline", "Cline", ".cline", "CLINE_DIR", _cline),
        Agent("droid", "Factory Droid", ".factory", "FACTORY_HOME_OVERRIDE", _droid, ".factory", on_path=False),
        Agent("kimi", "Kimi Code", ".kimi-code", "KIMI_CODE_HOME", _kimi, on_path=False),
        Agent("grok", "Grok Build", ".grok", "GROK_HOME", _grok, on_path=False),
        Agent("vibe", "Mistral Vibe", ".vibe", "VIBE_HOME", _vibe, on_path=False),
        Agent("openhands", "OpenHands", ".openhands", "", _openhands),
        Agent("hermes", "Hermes Agent", ".hermes", "HERMES_HOME", _hermes, on_path=False, advice=_ENABLE),
        Agent("openclaw", "OpenClaw", ".openclaw", "OPENCLAW_STATE_DIR", _openclaw, advice=_GRANT),
        Agent("goose", "Goose", ".config/goose", _XDG, _goose, "goose", on_path=False),
        Agent("continue", "Continue", ".continue", "CONTINUE_GLOBAL_DIR", _continue, on_path=False),
        Agent("crush", "Crush", ".config/crush", _XDG, _crush, "crush", on_path=False),
        Agent("zed", "Zed", ".config/zed", _XDG, _zed, "zed", on_path=False),
        Agent("roo", "Roo Code", f"{_CODE}/{_ROO}", _MOVES_CODE, _roo, f"Code/User/{_ROO}", on_path=False),
        Agent("gptme", "gptme", ".config/gptme", _XDG, _gptme, "gptme"),
    )
}
