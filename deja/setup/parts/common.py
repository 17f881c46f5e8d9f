"""The parts that many agents share."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from deja.setup import program
from deja.setup.profiles import Profile
from deja.setup.registrations import MCP, SKILL, JsonServer, Part, WholeFile

COMMENTS = {"comments": True}
JSONC = {**COMMENTS, "trailing_commas": True}


def server_entry() -> dict[str, Any]:
    command, *arguments = program.mcp_argv()
    return {"command": command, "args": arguments}


def skill_file(profile: Profile) -> Part:
    return WholeFile(SKILL, profile.folder / "skills/deja/SKILL.md", program.shipped("skill/SKILL.md"))


def whole_json(role: str, path: Path, content: dict[str, Any]) -> Part:
    return WholeFile(role, path, json.dumps(content, indent=2) + "\n")


def listed_server(profile: Profile, name: str) -> Part:
    return JsonServer(MCP, profile.folder / name, "mcpServers", server_entry())
