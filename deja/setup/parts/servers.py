"""Agents with no hook that reaches the model. They get the MCP server, the skill or both."""

from __future__ import annotations

from pathlib import Path

from deja.setup import program
from deja.setup.parts.common import JSONC, listed_server, server_entry, skill_file, whole_json
from deja.setup.profiles import Profile
from deja.setup.registrations import MCP, JsonServer, Part
from deja.store.home import Home


def goose(profile: Profile, home: Home) -> list[Part]:
    folder = Path.home() / ".agents/plugins/deja-recall"
    return [
        whole_json(MCP, folder / "plugin.json", {"name": "deja-recall", "description": program.SIGNATURE}),
        whole_json(MCP, folder / ".mcp.json", {"mcpServers": {"deja": server_entry()}}),
        skill_file(profile),
    ]


def continue_(profile: Profile, home: Home) -> list[Part]:
    return [listed_server(profile, "mcpServers/deja.json"), skill_file(profile)]


def crush(profile: Profile, home: Home) -> list[Part]:
    return [
        JsonServer(MCP, profile.folder / "crush.json", "mcp", {"type": "stdio", **server_entry()}),
        skill_file(profile),
    ]


def zed(profile: Profile, home: Home) -> list[Part]:
    return [JsonServer(MCP, profile.folder / "settings.json", "context_servers", server_entry(), dialect=JSONC)]


def vscode(profile: Profile, home: Home) -> list[Part]:
    return [JsonServer(MCP, profile.folder / "mcp.json", "servers", {"type": "stdio", **server_entry()}, dialect=JSONC)]


def roo(profile: Profile, home: Home) -> list[Part]:
    return [listed_server(profile, "settings/mcp_settings.json")]


def gptme(profile: Profile, home: Home) -> list[Part]:
    return [skill_file(profile)]
