"""The registered command exits 0 and stays quiet whatever is missing, and the wiring report says what is wrong."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deja import __version__
from deja.setup import program
from deja.setup.agents import AGENTS
from deja.setup.doctor import wiring_checks
from tests.machine import Machine
from tests.rigs.homes import AWKWARD, put

PROBE = b'{"hook_event_name": "DejaProbe", "cwd": "/"}\n'
ANSWER = {"deja": __version__}
NODE = shutil.which("node")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path / AWKWARD)
    machine.deja("install", "--no-index", "--agent", "claude", "--agent", "codex", "--agent", "pi")
    monkeypatch.setenv("HOME", str(machine.root))
    monkeypatch.setenv("PATH", machine.env["PATH"])
    return machine


@pytest.fixture(params=["dash", "bash"])
def fire(request, machine):
    """Run Claude Code's command with dash or bash standing as sh, as they do on Debian and macOS."""
    shell = shutil.which(request.param) or pytest.skip(f"{request.param} is not installed")

    def fire(**variables):
        command, env = ["sh", *machine.hook_command()[1:]], machine.env | variables
        done = subprocess.run(command, executable=shell, input=PROBE, env=env, cwd=machine.root, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    return fire


def launcher(machine):
    return machine.root / ".local/lib/deja/hook.sh"


def point(machine, name, path):
    """Have the launcher look for its `python` or `package` elsewhere."""
    text = re.sub(rf"(?m)^{name}=.*", lambda _: f"{name}={shlex.quote(str(path))}", launcher(machine).read_text())
    launcher(machine).write_text(text)


def command_of(machine, agent):
    return AGENTS[agent].profile().command(machine.home)


def log(machine):
    return Path(machine.home.log).read_text()


def test_the_projects_python_and_modules_are_never_used(machine, fire):
    for name in ("deja/__init__.py", "sqlite3.py", "_sqlite3.py", "sitecustomize.py"):
        put(machine, name, "raise SystemExit(2)")
    put(machine, "bin/python3", "#!/bin/sh\nexit 2").chmod(0o755)
    hostile = {"PYTHONPATH": str(machine.root), "PYTHONHOME": "/nowhere", "PATH": f"{machine.root}/bin"}
    assert fire(**hostile) == ANSWER
    command = [launcher(machine).with_name("deja"), "--version"]
    assert __version__ in subprocess.check_output(command, cwd=machine.root, env=machine.env | hostile, text=True)


def test_the_command_is_one_short_line(machine):
    assert len(machine.hook_command()[2].replace(program.quote(str(launcher(machine))), "PATH")) < 60


def test_a_missing_launcher_is_silent_and_codexs_command_logs_it_once(machine, fire):
    launcher(machine).unlink()
    assert fire() is None
    for _ in range(2):
        assert subprocess.check_output(["sh", "-c", command_of(machine, "codex")], env=machine.env) == b""
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ launcher: missing; run deja install\n", log(machine))
    assert os.stat(machine.home.log).st_mode & 0o777 == 0o600


@pytest.mark.parametrize("content", ["", "if then (", "exit 2", b"\0\xff\xfe"])
def test_a_damaged_launcher_is_silent(machine, fire, content):
    put(machine, launcher(machine), content)
    assert fire() is None


def test_everything_deleted_is_silent(machine, fire):
    shutil.rmtree(machine.root / ".local")
    assert fire() is None
    assert not (machine.root / ".local").exists()


def test_a_package_that_has_moved_within_its_environment_is_found(machine, fire):
    (machine.root / "python3.13").mkdir()
    (machine.root / "python3.13/site-packages").symlink_to(program.PACKAGE.parent)
    point(machine, "package", machine.root / "python3.12/site-packages")
    assert fire() == ANSWER


def test_another_environments_name_in_the_variables_changes_nothing(machine, fire):
    stray = dict.fromkeys(("__PYVENV_LAUNCHER__", "PYTHONEXECUTABLE"), str(put(machine, "venv/bin/python", "")))
    put(machine, "venv/pyvenv.cfg", "home = /nowhere\n")
    assert fire(**stray) == ANSWER
    command = [launcher(machine).with_name("deja"), "--version"]
    assert __version__ in subprocess.check_output(command, env=machine.env | stray, text=True)


def test_a_deleted_package_is_logged_once_in_a_capped_log(machine, fire):
    point(machine, "package", machine.root / "gone")
    Path(machine.home.log).write_text("an earlier error\n" * 10_000)
    assert [fire(), fire()] == [None, None]
    assert log(machine).count("\n") == 1 and "deja is missing from" in log(machine)


@pytest.mark.parametrize(("script", "code"), [("echo broken >&2; exit 2", 2), ("kill -9 $$", 137)])
def test_an_interpreter_that_fails_is_logged(machine, fire, script, code):
    python = put(machine, "python", f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    point(machine, "python", python)
    assert fire() is None
    assert f"ended with status {code}" in log(machine)


@pytest.mark.parametrize("spare", [True, False])
def test_a_missing_interpreter_gives_way_to_a_spare(machine, fire, spare):
    text = launcher(machine).read_text()
    spares = "/nowhere " + (re.search(r"(?m)^python=(.*)", text)[1] if spare else "")
    launcher(machine).write_text(re.sub(r"for spare in .*;", lambda _: f"for spare in {spares};", text))
    point(machine, "python", machine.root / "gone")
    assert fire() == (ANSWER if spare else None)
    assert "gone is missing" in log(machine)


@pytest.mark.parametrize("shell", ["dash", "bash", "zsh", "fish"])
def test_other_agents_may_use_any_shell(machine, shell):
    shell = shutil.which(shell) or pytest.skip(f"{shell} is not installed")

    def replies():
        commands = ([shell, "-c", command_of(machine, agent)] for agent in ("codex", "gemini"))
        return [
            subprocess.check_output(each, input=PROBE, env=machine.env, stderr=subprocess.STDOUT) for each in commands
        ]

    assert list(map(json.loads, replies())) == [ANSWER] * 2
    launcher(machine).unlink()
    assert replies() == [b""] * 2


@pytest.mark.parametrize("content", [None, "echo '{not json'; exit", "echo null; exit", "exec sleep 30"])
def test_a_script_shim_lets_the_prompt_through_whatever_the_hook_does(machine, content):
    node = NODE or pytest.skip("node is not installed")
    launcher(machine).unlink() if content is None else launcher(machine).write_text(content)
    shim = put(machine, "shim.mjs", (machine.root / ".pi/agent/extensions/deja-recall.js").read_text())
    script = """
        const handlers = {};
        (await import("./shim.mjs")).default({ on: (name, handler) => (handlers[name] = handler) });
        const context = { cwd: "/", sessionManager: { getSessionId: () => "s" } };
        console.log(await handlers.before_agent_start({ prompt: "x".repeat(1e6) }, context));
    """
    command = [node, "--input-type=module", "-e", script]
    assert subprocess.check_output(command, cwd=shim.parent, env=machine.env, timeout=25) == b"undefined\n"


@pytest.mark.parametrize("python", ["/nowhere/python", "./bare"])
def test_the_command_says_what_to_do_when_its_python_has_changed(machine, python):
    bare = put(machine, "bare", f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    bare.chmod(0o755)
    command = launcher(machine).with_name("deja")
    command.write_text(re.sub(r"(?m)^python=.*", f"python={python}", command.read_text()))
    done = subprocess.run([command, "doctor"], cwd=machine.root, env=machine.env, capture_output=True, text=True)
    assert done.returncode == 2 and "Install deja again" in done.stderr


def test_the_command_completes(machine):
    env = machine.env | {"_DEJA_COMPLETE": "bash_complete", "COMP_WORDS": "deja install --agent co", "COMP_CWORD": "3"}
    offered = subprocess.check_output([launcher(machine).with_name("deja")], env=env, text=True)
    assert offered.split() == ["plain,codex", "plain,copilot", "plain,continue"]


def report(machine):
    return {found.agent: found for found in wiring_checks.report(machine.home)}


def test_the_report_passes_a_fresh_install_but_for_codexs_trust(machine):
    found = report(machine)
    assert found["claude"].hooks.ok and found["claude"].mcp.ok and found["pi"].hooks.ok and found["pi"].mcp is None
    assert not found["codex"].hooks.ok and "trust" in found["codex"].hooks.remedy
    with (machine.root / ".codex/config.toml").open("a") as config:
        config.write(f'[hooks.state."{machine.root}/.codex/hooks.json:user_prompt_submit:0:0"]\ntrusted_hash = "x"\n')
    assert report(machine)["codex"].hooks.ok


def test_the_report_runs_what_is_registered(machine):
    launcher(machine).unlink()
    launcher(machine).with_name("deja").unlink()
    claude = report(machine)["claude"]
    assert [(check.ok, check.remedy) for check in (claude.hooks, claude.mcp)] == [(False, "Run `deja install`.")] * 2


@pytest.mark.parametrize(
    ("damage", "detail"),
    [
        (lambda text: "{}", "not wired"),
        (lambda text: text.replace('"Stop"', '"Other"'), "incomplete"),
        (lambda text: text + ",", "line"),
        (lambda text: text.replace("{", '{"disableAllHooks": true,', 1), "disableAllHooks"),
    ],
)
def test_the_report_names_what_is_wrong_with_the_settings(machine, damage, detail):
    path = machine.root / ".claude/settings.json"
    path.write_text(damage(path.read_text()))
    hooks = report(machine)["claude"].hooks
    assert not hooks.ok and detail in hooks.detail and hooks.remedy


def test_the_report_does_not_fault_what_the_user_left_out(machine):
    machine.deja("uninstall", "--agent", "codex")
    (machine.root / ".codex").mkdir(exist_ok=True)
    machine.deja("install", "--no-index", "--no-mcp")
    found = report(machine)
    assert found["claude"].mcp == found["codex"].hooks == wiring_checks.Check(True, "left out by choice")


def test_the_proof_needs_a_working_hook_but_not_an_enabled_one(machine):
    env = {"DEJA_DISABLE": "1"}
    assert "The hook answers" in machine.deja("install", "--no-index", env=env).stdout
    point(machine, "package", machine.root / "gone")
    assert not wiring_checks.prove(machine.home, AGENTS["claude"].profile()).ok
