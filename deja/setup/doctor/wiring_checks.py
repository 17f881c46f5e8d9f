"""Whether each agent is wired, and whether what it would run works. Nothing here changes a file."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from deja import __version__
from deja.errors import DejaError
from deja.setup import files, plugin, program
from deja.setup.agents import AGENTS
from deja.setup.doctor import obstacles
from deja.setup.doctor.findings import FAIL, OK, Finding
from deja.setup.profiles import Profile
from deja.setup.receipt import Receipt
from deja.setup.registrations import HOOKS, MCP, Part, TakenError
from deja.setup.wiring import body, reason
from deja.store.home import Home

PATIENCE = 20  # seconds, for a busy machine


@dataclass(frozen=True)
class Check:
    ok: bool  # also true for what the user chose to leave out
    detail: str
    remedy: str = ""


LEFT_OUT = Check(True, "left out by choice")
NO_HOOKS = Check(True, "it has none that reach the model")


@dataclass(frozen=True)
class AgentStatus:
    agent: str
    title: str
    hooks: Check
    mcp: Check | None  # None where the agent takes no MCP server

    @property
    def is_wired(self) -> bool:
        """Whether its hooks run or, if it has none, its server does."""
        check = self.mcp if self.hooks == NO_HOOKS else self.hooks
        return check is not None and check.ok and check != LEFT_OUT


def report(home: Home) -> list[AgentStatus]:
    """The wiring of each agent on this machine, or of Claude Code if there is none. It runs what is registered."""
    receipt = Receipt.load()
    profiles = [agent.profile() for agent in AGENTS.values()]
    server: Check | None = None
    statuses = []
    for profile in [each for each in profiles if each.detected()] or profiles[:1]:
        parts = {part.role: part for part in profile.parts(home)}
        hooks = _registered(profile, parts[HOOKS]) if HOOKS in parts else NO_HOOKS
        mcp = _registered(profile, parts[MCP]) if MCP in parts else None
        if not hooks.ok and _has_only_the_plugin(profile, parts[HOOKS]):
            hooks, mcp = Check(True, "wired by the plugin"), Check(True, "wired by the plugin")
        if hooks.ok and HOOKS in parts:
            proof = prove(home, profile)
            if not proof.ok:
                hooks = proof
            elif obstacle := obstacles.find(profile, parts[HOOKS]):
                hooks = Check(False, *obstacle)
        elif profile.agent.name in receipt.left_out:
            hooks = LEFT_OUT
            mcp = mcp and hooks
        if mcp and not mcp.ok and not receipt.mcp:
            mcp = LEFT_OUT
        elif mcp and mcp.ok and mcp is not hooks:
            server = server or _server_starts()
            mcp = mcp if server.ok else server
        statuses.append(AgentStatus(profile.agent.name, profile.agent.title, hooks, mcp))
    return statuses


def findings(agents: list[AgentStatus]) -> Iterator[Finding]:
    for agent in agents:
        for part, check in (("hooks", agent.hooks), ("MCP server", agent.mcp)):
            if check:
                yield Finding("wiring", OK if check.ok else FAIL, f"{agent.title} {part}: {check.detail}", check.remedy)


def prove(home: Home, profile: Profile) -> Check:
    """Run an agent's hook command with an event that starts no worker and logs nothing."""
    command = profile.command(home)
    output = _output(command, json.dumps({"hook_event_name": "DejaProbe", "cwd": str(Path.home())}))
    try:
        version = json.loads(output)["deja"]
    except (ValueError, LookupError, TypeError):
        return Check(False, f"the hook did not answer; {files.short(home.log)} may say why", "Run `deja install`.")
    if version != __version__:
        return Check(False, f"the hook runs deja {version}, and this is {__version__}", "Run `deja install`.")
    return Check(True, "the hook answers")


def _registered(profile: Profile, part: Part) -> Check:
    place, install = files.short(part.path), f"`deja install --agent {profile.agent.name}`"
    try:
        text = body(files.read(part.path))
        if part.add(text) == text:
            return Check(True, f"wired in {place}")
        state = "not wired" if part.remove(text, "") == text else "incomplete or out of date"
    except TakenError as error:
        return Check(False, f"{place}: {error}", f"Rename or remove it, then run {install}.")
    except (DejaError, OSError) as error:
        return Check(False, f"{place}: {reason(error)}", f"Mend the file, then run {install}.")
    return Check(False, f"{state} in {place}", f"Run {install}.")


def _has_only_the_plugin(profile: Profile, hooks: Part) -> bool:
    if profile.agent.name != "claude" or not plugin.is_enabled(profile):
        return False
    text = body(files.read(hooks.path))
    return hooks.remove(text, "") == text


def _server_starts() -> Check:
    client = {"name": "deja", "version": __version__}
    parameters = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": parameters}
    if '"serverInfo"' in _output(program.mcp_argv(), json.dumps(request)):
        return Check(True, "the MCP server answers")
    return Check(False, f"`{files.short(program.executable())} mcp` did not answer", "Run `deja install`.")


def _output(command: str | list[str], line: str) -> str:
    """Text is run by the system's shell."""
    variables = {name: value for name, value in os.environ.items() if name != "DEJA_DISABLE"}
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=f"{line}\n".encode(),
            env=variables,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
