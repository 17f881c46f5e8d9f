"""The Claude Code plugin, in the real client. `python -m tests.setup.test_plugin` rewrites its hooks.json."""

import json
import os
import subprocess
import sys

import pytest

from deja import __version__
from deja.setup import plugin, program
from deja.setup.agents import AGENTS
from deja.setup.parts.hooks import CLAUDE_EVENTS
from deja.setup.registrations import HOOKS, Hooks
from tests.machine import REPOSITORY, Machine
from tests.rigs import clients
from tests.rigs.drive_claude import client_env, tool_use
from tests.rigs.homes import put
from tests.rigs.netns import isolated
from tests.setup.packages import UV, copy_project, offline, wait_until

HOOKS_FILE = REPOSITORY / "hooks/plugin/hooks.json"
QUESTION = "why does flushLedger hang on shutdown"
ANSWER = "flushLedger waited on a closed queue at shutdown. Fixed by calling drainQueue first."
RECALL = "mcp__plugin_deja_deja__recall"


def hooks_text():
    command = program.guarded('"$CLAUDE_PLUGIN_ROOT/hooks/plugin/hook.sh"')
    text = Hooks(HOOKS, HOOKS_FILE, command, CLAUDE_EVENTS).add("")
    return json.dumps(json.loads(text), indent=2) + "\n"


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "it's a home é")
    machine.chat().turn(QUESTION, ANSWER)
    machine.source, machine.state = copy_project(tmp_path / "source"), machine.root / "state"
    machine.lib, machine.tools = machine.root / ".local/lib/deja", tmp_path / "tools"
    machine.tools.mkdir()
    machine.env["PATH"] = f"{machine.tools}:{machine.env['PATH']}"
    yield machine
    machine.settle()


def manage(machine, *arguments):
    """Run `claude plugin`."""
    command, env = [clients.find("claude"), "plugin", *arguments], client_env(machine.root, "http://127.0.0.1:9")
    done = isolated(subprocess.run, command, env=env, cwd=machine.root, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def start_of(run):
    return next(event for event in run.events if event.get("subtype") == "init")


def fire(machine, root=None, **variables):
    """Send a prompt to the plugin's hook, and wait for any set-up that it starts. Returns what the user is told."""
    variables |= {"CLAUDE_PLUGIN_ROOT": str(root or machine.source), "CLAUDE_PLUGIN_DATA": str(machine.state)}
    command = json.loads(HOOKS_FILE.read_text())["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "hello", "cwd": "/"}) + "\n"
    done = subprocess.run(
        ["sh", "-c", command], input=payload.encode(), env=machine.env | variables, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    wait_until(lambda: not (machine.state / "attempt").exists() or (machine.state / "failed").exists())
    return json.loads(done.stdout or "{}").get("systemMessage", "")


def stub_installer(machine, root, body=""):
    """An install.sh that only counts its runs and does what it is told."""
    for name in ("hooks/plugin/hook.sh", "hooks/plugin/set-up.sh", ".claude-plugin/plugin.json"):
        put(machine, root / name, (REPOSITORY / name).read_text())
    put(machine, root / "install.sh", f'echo >>"$HOME/runs"\n{body}\n')
    return root


def runs(machine):
    return len((machine.root / "runs").read_text()) if (machine.root / "runs").exists() else 0


def test_the_plugin_has_the_events_and_the_version_of_the_package():
    assert HOOKS_FILE.read_text() == hooks_text(), "run: python -m tests.setup.test_plugin"
    assert json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_text())["version"] == __version__


def test_the_client_finds_no_fault_in_it(machine):
    for name in ("plugin.json", "marketplace.json"):
        assert "passed" in manage(machine, "validate", "--strict", str(machine.source / ".claude-plugin" / name))


def test_installing_the_plugin_is_the_whole_set_up(machine, wheels, monkeypatch):
    (machine.tools / "python3").symlink_to(os.path.realpath(sys.executable))
    gate = machine.root / "gate"  # the build waits for it, as for a slow network
    waits = f'#!/bin/sh\nuntil [ -e "{gate}" ]; do sleep 0.1; done\nexec "{UV or pytest.skip("no uv")}" "$@"\n'
    put(machine, machine.tools / "uv", waits).chmod(0o755)
    env = {"PATH": machine.env["PATH"], **offline(wheels)}
    manage(machine, "marketplace", "add", str(machine.source))
    manage(machine, "install", "deja@deja")
    monkeypatch.setenv("HOME", str(machine.root))
    assert plugin.is_enabled(AGENTS["claude"].profile())

    try:
        first = clients.claude(machine, "write a haiku", env=env)
    finally:
        gate.touch()
    assert "write a haiku" in first.model_text() and "deja:deja: Look up earlier work" in first.model_text()
    assert [server["status"] for server in start_of(first)["mcp_servers"]] == ["connected"]
    wait_until(lambda: list(machine.root.glob(".claude/plugins/data/*/set-up-from")))
    machine.settle()

    script = ["Noted.", [tool_use(RECALL, query="flushLedger")], "Found."]
    second = clients.claude(
        machine, QUESTION, "/deja:recall the ledger", script=script, args=["--allowedTools", RECALL]
    )
    assert second.model_text(0).count("<deja-recall>") == 1 and "drainQueue" in second.model_text(0)
    assert "Call deja's `recall` tool" in second.model_text(1)
    assert second.model_text().count("drainQueue") > second.model_text(1).count("drainQueue")
    assert "hook.sh" not in (machine.root / ".claude/settings.json").read_text()

    machine.settle()
    subprocess.run([machine.root / ".local/bin/deja", "install"], env=machine.env, check=True, capture_output=True)
    put(machine, machine.lib / "hook.sh", 'echo >>"$HOME/runs"\n' + (machine.lib / "hook.sh").read_text())
    both = clients.claude(machine, QUESTION)
    assert both.model_text().count("<deja-recall>") == 1
    assert runs(machine) == len(["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"])
    assert [name for name in start_of(both)["tools"] if name.endswith("__recall")] == ["mcp__deja__recall"]


def test_each_version_is_set_up_once_and_an_uninstall_holds(machine):
    builds = 'mkdir -p "$HOME/.local/lib/deja"; echo "exit 0 # /envs/plugin.x" >"$HOME/.local/lib/deja/hook.sh"'
    one, two, three = (stub_installer(machine, machine.root / name, f"sleep 0.3; {builds}") for name in "123")
    assert "setting itself up" in fire(machine, one)
    assert [fire(machine, root) for root in (one, two, two)] == [""] * 3 and runs(machine) == 2
    os.utime(two / ".claude-plugin/plugin.json", (2**32, 2**32))
    assert [fire(machine, two), fire(machine, two)] == [""] * 2 and runs(machine) == 3
    (machine.lib / "hook.sh").unlink()
    assert ["was uninstalled" in fire(machine, root) for root in (two, three)] == [True, False]
    assert runs(machine) == 3


def test_an_installation_made_in_another_way_is_used_and_left_alone(machine):
    machine.deja("install", "--agent", "codex")
    put(machine, machine.lib / "hook.sh", 'printf \'{"systemMessage":"%s"}\' "$3"')
    assert fire(machine, stub_installer(machine, machine.source)) == "claude" and runs(machine) == 0


def test_a_failed_set_up_is_told_once_and_tried_again_later(machine):
    stub_installer(machine, machine.source, "echo no Python; exit 2")
    fire(machine, CLAUDE_CODE_SESSION_ATTENDED="0")
    assert ["could not set itself up" in fire(machine) for _ in range(2)] == [True, False]
    assert runs(machine) == 1 and "no Python" in (machine.state / "set-up.log").read_text()
    os.utime(machine.state / "attempt", (0, 0))
    fire(machine)
    wait_until(lambda: runs(machine) == 2)


def test_a_conversation_disabled_before_the_set_up_stays_out(machine):
    stub_installer(machine, machine.source, "exit 2")
    chat = machine.chat(date="2099-01-01").turn("the pangolin plan", "Noted.")
    fire(machine, DEJA_DISABLE="1", CLAUDE_CODE_SESSION_ID=chat.session)
    machine.deja("index")
    assert b"drainQueue" in machine.stored_bytes() and b"pangolin" not in machine.stored_bytes()


def test_the_server_answers_at_once_and_gains_its_tools_when_deja_is_there(machine):
    command, pipes = (
        ["sh", REPOSITORY / "hooks/plugin/server.sh"],
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
    )
    with subprocess.Popen(command, env=machine.env, text=True, **pipes) as server:

        def ask(method, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            return json.loads(server.stdout.readline())["result"]

        assert ask("initialize", protocolVersion="2025-06-18")["protocolVersion"] == "2025-06-18"
        assert ask("tools/list") == {"tools": []}
        machine.deja("install", "--no-index", "--agent", "codex")
        assert json.loads(server.stdout.readline())["method"] == "notifications/tools/list_changed"
        assert "recall" in [tool["name"] for tool in ask("tools/list")["tools"]]


if __name__ == "__main__":
    HOOKS_FILE.write_text(hooks_text())
