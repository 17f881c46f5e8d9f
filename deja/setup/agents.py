"""Where each agent keeps its settings. A new agent is one entry here, and one function in `parts`."""

from __future__ import annotations

from deja.setup.parts import hooks, plugins, servers
from deja.setup.profiles import Agent
from deja.system import host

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
        Agent("claude", "Claude Code", ".claude", "CLAUDE_CONFIG_DIR", hooks.claude),
        Agent("codex", "Codex", ".codex", "CODEX_HOME", hooks.codex, advice=_TRUST),
        Agent("gemini", "Gemini CLI", ".gemini", "GEMINI_CLI_HOME", hooks.gemini, ".gemini"),
        Agent("qwen", "Qwen Code", ".qwen", "QWEN_HOME", hooks.qwen),
        Agent(
            "copilot",
            "Copilot CLI",
            ".copilot",
            "COPILOT_HOME",
            hooks.copilot,
            on_path=False,
            signs=("", f"~/{_CODE}/{_CHAT}"),
        ),
        Agent("vscode", "Copilot Chat", _CODE, _MOVES_CODE, servers.vscode, "Code/User", signs=(_CHAT,)),
        Agent("cursor", "Cursor", ".cursor", "", hooks.cursor),
        Agent("opencode", "opencode", ".config/opencode", _XDG, plugins.opencode_family, "opencode"),
        Agent("kilo", "Kilo Code", ".config/kilo", _XDG, plugins.opencode_family, "kilo", on_path=False),
        Agent("pi", "pi", ".pi/agent", "PI_CODING_AGENT_DIR", plugins.pi, on_path=False),
        Agent("omp", "Oh My Pi", ".omp/agent", "", plugins.omp, on_path=False),
        Agent("cline", "Cline", ".cline", "CLINE_DIR", plugins.cline),
        Agent("droid", "Factory Droid", ".factory", "FACTORY_HOME_OVERRIDE", hooks.droid, ".factory", on_path=False),
        Agent("kimi", "Kimi Code", ".kimi-code", "KIMI_CODE_HOME", hooks.kimi, on_path=False),
        Agent("grok", "Grok Build", ".grok", "GROK_HOME", hooks.grok, on_path=False),
        Agent("vibe", "Mistral Vibe", ".vibe", "VIBE_HOME", hooks.vibe, on_path=False),
        Agent("openhands", "OpenHands", ".openhands", "", hooks.openhands),
        Agent("hermes", "Hermes Agent", ".hermes", "HERMES_HOME", plugins.hermes, on_path=False, advice=_ENABLE),
        Agent("openclaw", "OpenClaw", ".openclaw", "OPENCLAW_STATE_DIR", plugins.openclaw, advice=_GRANT),
        Agent("goose", "Goose", ".config/goose", _XDG, servers.goose, "goose", on_path=False),
        Agent("continue", "Continue", ".continue", "CONTINUE_GLOBAL_DIR", servers.continue_, on_path=False),
        Agent("crush", "Crush", ".config/crush", _XDG, servers.crush, "crush", on_path=False),
        Agent("zed", "Zed", ".config/zed", _XDG, servers.zed, "zed", on_path=False),
        Agent("roo", "Roo Code", f"{_CODE}/{_ROO}", _MOVES_CODE, servers.roo, f"Code/User/{_ROO}", on_path=False),
        Agent("gptme", "gptme", ".config/gptme", _XDG, servers.gptme, "gptme"),
    )
}
