"""Agents that load code, and so get a small plugin that calls the hook."""

from __future__ import annotations

import json

from deja.hook.dialects import EDITORS, READERS, SHELLS
from deja.setup import program
from deja.setup.parts.common import JSONC, listed_server, skill_file, whole_json
from deja.setup.profiles import Profile
from deja.setup.registrations import HOOKS, MCP, JsonServer, Part, WholeFile
from deja.store.home import Home


def _filled(name: str, profile: Profile, home: Home) -> str:
    source = program.shipped(name).replace('["@TOOLS@"]', json.dumps([*SHELLS, *READERS, *EDITORS]))
    return source.replace('["@ARGV@"]', json.dumps(program.hook_argv(home, profile.agent.name)))


def _shim(profile: Profile, home: Home, place: str, like: str) -> Part:
    return WholeFile(HOOKS, profile.folder / place, _filled("ask.js", profile, home) + program.shipped(f"{like}.js"))


def opencode_family(profile: Profile, home: Home) -> list[Part]:
    settings = profile.folder / f"{profile.agent.name}.json"  # which is merged with a .jsonc beside it
    return [
        _shim(profile, home, "plugins/deja-recall.js", "opencode"),
        JsonServer(MCP, settings, "mcp", {"type": "local", "command": program.mcp_argv()}, dialect=JSONC),
        skill_file(profile),
    ]


def pi(profile: Profile, home: Home) -> list[Part]:
    return [_shim(profile, home, "extensions/deja-recall.js", "pi"), skill_file(profile)]


def omp(profile: Profile, home: Home) -> list[Part]:
    hooks, skill = pi(profile, home)
    return [hooks, listed_server(profile, "mcp.json"), skill]


def cline(profile: Profile, home: Home) -> list[Part]:
    server = listed_server(profile, "data/settings/cline_mcp_settings.json")
    return [_shim(profile, home, "plugins/deja-recall.js", "cline"), server, skill_file(profile)]


# Other people can write to these two through chat channels, so they get a plugin that tells those apart, and no server.
def hermes(profile: Profile, home: Home) -> list[Part]:
    folder = profile.folder / "plugins/deja-recall"
    return [
        WholeFile(HOOKS, folder / "plugin.yaml", f'name: deja-recall\ndescription: "{program.SIGNATURE}"\n'),
        WholeFile(HOOKS, folder / "__init__.py", _filled("hermes.py", profile, home)),
    ]


def openclaw(profile: Profile, home: Home) -> list[Part]:
    folder, about = profile.folder / "extensions/deja-recall", {"description": program.SIGNATURE}
    manifest = {"id": "deja-recall", "activation": {"onStartup": True}, "configSchema": {"type": "object"}}
    package = {"name": "deja-recall", "type": "module", "openclaw": {"extensions": ["./index.js"]}}
    return [
        whole_json(HOOKS, folder / "openclaw.plugin.json", manifest | about),
        whole_json(HOOKS, folder / "package.json", package | about),
        _shim(profile, home, "extensions/deja-recall/index.js", "openclaw"),
    ]
