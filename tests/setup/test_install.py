"""`deja install` and `deja uninstall`: what they choose, add, keep and take away."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from deja.setup.agents import AGENTS
from tests.machine import DEJA
from tests.rigs.homes import put, snapshot

HOOKLESS = {"vscode", "goose", "continue", "crush", "zed", "roo", "gptme"}
SERVERLESS = {"pi", "hermes", "openclaw", "gptme"}


def install(machine, *flags, **options):
    return machine.deja("install", "--no-index", *flags, **options)


def read(machine, name):
    return json.loads((machine.root / name).read_text())


def all_agents(machine):
    for agent in AGENTS.values():
        (machine.root / agent.default / agent.signs[0]).mkdir(parents=True, exist_ok=True)


def wired(machine):
    """The agents whose folder names the launcher."""
    files = {name: content or b"" for name, (_, content) in snapshot(machine).items()}
    return {
        agent.name
        for agent in AGENTS.values()
        if any(name.startswith(f"{agent.default}/") and b"hook.sh" in content for name, content in files.items())
    }


def test_claude_code_gets_its_hooks_server_and_skill(machine):
    (machine.root / ".claude").mkdir()
    assert "The hook answers" in install(machine).stdout
    hooks = read(machine, ".claude/settings.json")["hooks"]
    assert {event: (group.get("matcher"), group["hooks"][0]["timeout"]) for event, [group] in hooks.items()} == {
        **dict.fromkeys(["UserPromptSubmit", "Stop", "SessionEnd", "SessionStart", "SubagentStart"], (None, 5)),
        "PreCompact": (None, 15),
        "PreToolUse": ("Read|Agent|Task", 5),
        "PostToolUse": ("Bash", 5),
        "PostToolUseFailure": ("Bash|PowerShell", 5),
    }
    assert [each["if"] for each in hooks["PostToolUse"][0]["hooks"]] == ["Bash(tail *)", "Bash(true)", "Bash(tee *)"]
    server = read(machine, ".claude.json")["mcpServers"]["deja"]
    assert (server["command"], server["args"]) == (f"{machine.root}/.local/lib/deja/deja", ["mcp"])
    assert (machine.root / ".claude/skills/deja/SKILL.md").read_text().startswith("---\nname: deja\n")


def test_no_index_makes_no_store_and_starts_no_worker(machine):
    machine.chat().turn("why is the build slow", "The cache was off.")
    install(machine)
    assert os.listdir(machine.home.data) == []


def test_existing_history_is_indexed(machine):
    machine.chat().turn("why does flushLedger hang", "flushLedger waited on a closed queue.")
    assert "1 conversation" in machine.deja("install").stdout
    assert os.path.exists(machine.home.store)


def test_only_detected_agents_are_wired(machine):
    (machine.root / ".codex").mkdir()
    put(machine, "bin/gemini", "").chmod(0o755)
    assert "trust" in install(machine, env={"PATH": f"{machine.root}/bin"}).stdout
    assert wired(machine) == {"codex", "gemini"}


def test_claude_code_is_wired_when_no_agent_is_found(machine):
    install(machine, env={"PATH": ""})
    assert wired(machine) == {"claude"}


def test_agents_left_out_stay_out_until_they_are_named(machine):
    all_agents(machine)
    install(machine, "--agent", "codex", "--agent", "pi")
    assert "deja install --agent gemini" in install(machine).stdout
    assert wired(machine) == {"codex", "pi"}
    install(machine, "--agent", "all")
    machine.deja("uninstall", "--agent", "qwen")
    install(machine)
    assert wired(machine) == set(AGENTS) - HOOKLESS - {"qwen"}


def test_no_mcp_takes_the_server_out_and_is_remembered(machine):
    def servers():
        return [name for name, (_, content) in snapshot(machine).items() if b"lib/deja/deja" in (content or b"")]

    all_agents(machine)
    install(machine)
    assert len(servers()) == len(AGENTS) - len(SERVERLESS)
    install(machine, "--no-mcp")
    install(machine)
    assert (servers(), wired(machine)) == ([], set(AGENTS) - HOOKLESS)
    install(machine, "--mcp")
    assert len(servers()) == len(AGENTS) - len(SERVERLESS)


def test_a_second_run_rewrites_nothing(machine):
    all_agents(machine)
    install(machine)
    before = {path: path.stat().st_mtime_ns for path in machine.root.rglob("*")}
    assert install(machine).stdout.count("up to date") == len(AGENTS)
    assert {path: path.stat().st_mtime_ns for path in machine.root.rglob("*")} == before


def test_dry_runs_show_the_change_and_make_none(machine):
    put(machine, ".claude/settings.json", '{\n  "env": {\n    "TOKEN": "private"\n  },\n  "model": "opus"\n}\n')
    before = snapshot(machine, skip=())
    shown = machine.deja("install", "--dry-run").stdout
    assert '+    "UserPromptSubmit": [' in shown and "private" not in shown
    assert snapshot(machine, skip=()) == before
    install(machine)
    before = snapshot(machine, skip=())
    assert '-    "UserPromptSubmit": [' in machine.deja("uninstall", "--dry-run", "--purge").stdout
    assert snapshot(machine, skip=()) == before


@pytest.mark.parametrize(
    "agent",
    [agent for agent in AGENTS.values() if agent.variable and agent.name != "goose"],
    ids=lambda agent: agent.name,
)
def test_a_moved_folder_is_wired_and_found_again_without_its_variable(machine, agent):
    for profile in ("work", "private"):
        install(machine, "--agent", agent.name, env={agent.variable: str(machine.root / profile)})
        assert any((machine.root / profile / agent.below).iterdir())
    assert {Path(name).parts[0] for name in snapshot(machine)} == {"work", "private"}
    assert machine.deja("install", "--no-index", env={"PATH": ""}).stdout.count("up to date") == 2
    machine.deja("uninstall")
    assert snapshot(machine) == {}


def test_uninstall_leaves_the_home_as_it_was_and_keeps_the_data(machine):
    all_agents(machine)
    machine.chat().turn("why does flushLedger hang", "flushLedger waited on a closed queue.")
    before = snapshot(machine)
    machine.deja("install")
    assert "Your data is kept" in machine.deja("uninstall").stdout
    assert snapshot(machine) == before
    assert not (machine.root / ".local/lib").exists()
    assert os.path.exists(machine.home.store)


def test_uninstall_finds_its_entries_without_its_own_folder(machine):
    all_agents(machine)
    install(machine)
    shutil.rmtree(machine.root / ".local/lib")
    machine.deja("uninstall")
    assert [name for name, (_, content) in snapshot(machine).items() if content] == []


def test_uninstall_with_nothing_installed_creates_nothing(machine):
    assert "Nothing was wired" in machine.deja("uninstall", "--purge").stdout
    assert snapshot(machine, skip=()) == {}


def test_uninstall_keeps_the_launcher_while_an_agent_still_names_it(machine):
    install(machine, "--agent", "claude")
    settings = machine.root / ".claude/settings.json"
    settings.write_text(settings.read_text() + "oops")
    assert "settings.json was left alone: line" in machine.deja("uninstall", "--purge", "--yes", status=2).stderr
    assert (machine.root / ".local/lib/deja/hook.sh").exists() and os.path.isdir(machine.home.data)


def test_another_programs_server_and_skill_named_deja_are_left_alone(machine):
    put(machine, ".claude.json", '{"mcpServers": {"deja": {"command": "/usr/local/bin/deja", "args": ["mcp"]}}}')
    put(machine, ".codex/config.toml", '[mcp_servers.deja]\ncommand = "deja"\n')
    put(machine, ".claude/skills/deja/SKILL.md", "Mine.\n")
    before = snapshot(machine)
    said = install(machine).stdout
    assert said.count('already named "deja"') == 2 and "not written by deja" in said
    assert before.items() <= snapshot(machine).items() and wired(machine) >= {"claude", "codex"}
    machine.deja("uninstall")
    assert snapshot(machine) == before


def test_purge_deletes_everything_that_deja_stored(machine):
    machine.chat().turn("why does flushLedger hang", "flushLedger waited on a closed queue, so we drain it first.")
    machine.deja("install")
    machine.deja("remember", "Releases are cut on Tuesdays.", cwd="shop")
    machine.deja("index", "--rebuild")
    machine.deja("view", "--no-open")
    machine.block("why does flushLedger hang")
    machine.fire("PreCompact", trigger="manual")
    machine.settle()
    machine.deja("uninstall", "--purge", "--yes")
    assert not os.path.exists(machine.home.data), os.listdir(machine.home.data)


def test_purge_spares_what_else_is_in_a_shared_folder(machine):
    for name in ("thesis.tex", "watch.mp4", "backups/photos.tar", "notes/diary.md"):
        put(machine, f"Documents/{name}", "mine")
    before, env = snapshot(machine), {"DEJA_DATA_DIR": str(machine.root / "Documents")}
    put(machine, "Documents/store.db", "")
    put(machine, "Documents/backups/store-1.db", "")
    install(machine, env=env)
    assert "backups, notes, thesis.tex, watch.mp4" in machine.deja("uninstall", "--purge", "-y", env=env).stdout
    assert snapshot(machine) == before


@pytest.mark.parametrize(("answer", "flags", "kept"), [(b"n\n", [], True), (b"y\n", [], False), (b"", ["-y"], False)])
def test_purge_asks_at_a_terminal(machine, answer, flags, kept):
    install(machine, "--agent", "claude")
    Path(machine.home.store).touch()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [DEJA, "uninstall", "--purge", *flags]
    subprocess.run(command, stdin=terminal, env=machine.env, capture_output=True, timeout=60, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert (os.path.exists(machine.home.store), bool(wired(machine))) == (kept, kept)


def test_installs_at_the_same_time_add_each_entry_once(machine):
    all_agents(machine)
    before = snapshot(machine)
    runs = [subprocess.Popen([DEJA, "install", "--no-index"], env=machine.env) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert len(read(machine, ".claude/settings.json")["hooks"]["Stop"]) == 1
    machine.deja("uninstall")
    assert snapshot(machine) == before
