"""When indexing has stopped the user is told once, and no second store is begun in place of the first."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from deja.store import outage
from tests.machine import REPOSITORY, Machine
from tests.rigs.homes import AWKWARD, put

QUESTION = "why does parse_port use rsplit?"
ANSWER = "`parse_port` uses rsplit because IPv6 addresses hold colons of their own."


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / AWKWARD)
    machine.chat().turn("ports are parsed wrongly", ANSWER)
    machine.deja("install", "--agent", "claude")
    shutil.rmtree(machine.transcripts)  # the store is now the only copy
    yield machine
    machine.settle()


def program(machine, name):
    return machine.root / ".local/lib/deja" / name


def point(machine, name, path, spares=False):
    launcher = program(machine, "hook.sh")
    text = re.sub(rf"(?m)^{name}=.*", f"{name}={path}", launcher.read_text())
    launcher.write_text(re.sub(r"for spare in .*;", f"for spare in {sys.executable if spares else '/nowhere'};", text))


def told(machine, conversations=3, env=None):
    """The messages that a few conversations bring. None of them may reach the model."""
    messages = []
    for _ in range(conversations):
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            reply = machine.fire(event, env=env, prompt=QUESTION, source="startup")
            machine.settle()
            assert "stopped" not in json.dumps(reply.get("hookSpecificOutput"))
            message = reply.get("systemMessage", "").partition("deja recalled")[0]
            messages += [message] if message else []
    return messages


def copy_of_package(machine, tmp_path, broken, text):
    shutil.copytree(REPOSITORY / "deja", tmp_path / "deja", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "deja" / broken).write_text(text)
    point(machine, "package", tmp_path)


def in_workers(machine, code):
    """Run some code in each worker, which unlike the hook loads the user's site packages' hooks."""
    python = machine.root.parent / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", python], check=True)
    (next(python.glob("lib/*/site-packages")) / "fault.pth").write_text(f"{REPOSITORY}\n{code}\n")
    point(machine, "python", python / "bin/python")


FAULTS = {
    "config": (lambda m, _: m.configure("[hook]\ndigests = true\n"), "hook.digests.*`deja index`"),
    "python": (lambda m, _: point(m, "python", "/nowhere"), "Python is missing.*install.sh"),
    "python with a spare": (lambda m, _: point(m, "python", "/nowhere", True), "Python is missing.*install.sh"),
    "python that fails": (lambda m, _: point(m, "python", shutil.which("false")), "broken.*install.sh"),
    "package": (lambda m, _: point(m, "package", "/nowhere"), "package is missing.*install.sh"),
    "module": (lambda m, tmp: copy_of_package(m, tmp, "hook/call.py", "if ("), "broken.*install.sh"),
    "library": (lambda m, _: in_workers(m, ""), "No module named.*install.sh"),
    "dying": (lambda m, _: in_workers(m, "import os; os.kill(os.getpid(), 9)"), "keeps failing.*`deja index`"),
    "moved": (lambda m, tmp: shutil.move(m.home.data, tmp / "disk"), "is gone.*DEJA_DATA_DIR"),
    "deleted store": (lambda m, _: os.unlink(m.home.store), "`deja "),
    "damaged": (lambda m, _: Path(m.home.store).write_bytes(b"garbage!" * 4096), "damaged.*`deja doctor --repair`"),
    "newer": (lambda m, _: m.sql("PRAGMA user_version = 999"), "upgrade deja"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_stop_is_told_once_with_its_remedy(machine, tmp_path, fault):
    cause, expected = FAULTS[fault]
    cause(machine, tmp_path)
    (message,) = told(machine)
    assert re.match(f"deja has stopped indexing: .*{expected}", message, re.DOTALL)


@pytest.mark.parametrize("fault", ["config", "python"])
def test_it_is_told_again_only_after_days_or_a_new_break(machine, fault):
    assert told(machine, 1) == []
    FAULTS[fault][0](machine, None)
    assert len(told(machine, 1, {"CLAUDE_CODE_SESSION_ATTENDED": "0"})) == 1  # which nobody reads
    assert len(told(machine, 2)) == 1
    os.utime(program(machine, "told"), (0, time.time() - outage.REMIND_SECONDS - 60))
    assert len(told(machine, 2)) == 1
    machine.configure("") if fault == "config" else machine.deja("install", "--no-index")
    assert told(machine, 1) == []
    FAULTS[fault][0](machine, None)
    assert len(told(machine, 2)) == 1


def test_a_broken_module_that_only_a_prompt_loads_is_told_too(machine, tmp_path):
    copy_of_package(machine, tmp_path, "recall/prompt/gate.py", "if (")
    assert re.search("broken.*install.sh", machine.fire("UserPromptSubmit", prompt=QUESTION)["systemMessage"])


def test_a_spare_python_both_recalls_and_tells(machine):
    point(machine, "python", "/nowhere", True)
    reply = machine.fire("UserPromptSubmit", prompt=QUESTION)
    assert "install.sh" in reply["systemMessage"] and ANSWER in reply["hookSpecificOutput"]["additionalContext"]


def test_it_is_told_once_though_not_a_byte_can_be_written(machine):
    def fire():
        payload = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": QUESTION})
        options = {"env": machine.env, "capture_output": True, "text": True}
        options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        return subprocess.run(machine.hook_command(), input=payload, **options).stdout

    assert ["systemMessage" in fire() for _ in range(3)] == [True, False, False]


@pytest.mark.parametrize("fault", ["moved", "python"])
def test_each_agent_gets_the_message_in_its_own_way(machine, tmp_path, fault):
    node = shutil.which("node") or pytest.skip("node is not installed")
    machine.deja("install", "--no-index", "--agent=copilot", "--agent=pi", "--agent=opencode")
    FAULTS[fault][0](machine, tmp_path)

    def output(*command):
        program(machine, "told").unlink(missing_ok=True)
        return subprocess.check_output(command, input=b'{"prompt": "hello"}', cwd=machine.root, env=machine.env)

    hooks = json.loads((machine.root / ".copilot/hooks/deja-recall.json").read_text())["hooks"]
    assert output("sh", "-c", hooks["agentStop"][0]["bash"]) == b""
    line = json.loads(output("sh", "-c", hooks["userPromptSubmitted"][0]["bash"]))
    assert line["type"] == "progress" and "stopped" in line["message"]
    put(machine, "pi.mjs", (machine.root / ".pi/agent/extensions/deja-recall.js").read_text())
    put(machine, "opencode.mjs", (machine.root / ".config/opencode/plugins/deja-recall.js").read_text())
    pi = """const on = {}, ui = { notify: (text) => console.log(text) };
        (await import("./pi.mjs")).default({ on: (name, handler) => (on[name] = handler) });
        const context = { cwd: "/", ui, sessionManager: { getSessionId: () => "s" } };
        if (await on.before_agent_start({ prompt: "hello" }, context)) process.exit(1);"""
    opencode = """const client = { tui: { showToast: ({ body }) => console.log(body.message) } };
        const plugin = await (await import("./opencode.mjs")).default.server({ client, directory: "/" });
        const parts = [{ type: "text", text: "hello" }];
        await plugin["chat.message"]({ sessionID: "s" }, { parts });
        if (parts.length > 1) process.exit(1);"""
    for script in (pi, opencode):
        assert output(node, "--input-type=module", "-e", script).startswith(b"deja has stopped indexing")


@pytest.mark.parametrize("left_empty", [False, True])
def test_nothing_begins_a_second_store_after_a_move(machine, tmp_path, left_empty):
    shutil.move(machine.home.data, tmp_path / "disk")
    if left_empty:  # as a mount point is
        os.mkdir(machine.home.data)
    told(machine, 1)
    for command in (["index"], ["recall", "rsplit"], ["remember", "a note"], ["export", "-"], ["install"]):
        assert "is gone" in machine.deja(*command, status=2).stderr
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "recall", "arguments": {"query": "a"}},
    }
    assert "is gone" in machine.deja("mcp", stdin=json.dumps(call) + "\n").stdout
    assert list(Path(machine.home.data).glob("*")) == [] and os.path.exists(machine.home.data) == left_empty
    machine.deja("install", env={"DEJA_DATA_DIR": str(tmp_path / "disk")})
    assert ANSWER in machine.block(QUESTION)


def test_a_new_store_is_begun_on_request(machine):
    shutil.rmtree(machine.home.data)
    machine.chat().turn("uploads hang", "The socket was half closed.")
    machine.deja("install", "--fresh")
    assert machine.hits("socket") and told(machine, 1) == []


@pytest.mark.parametrize("names", [("DEJA_DATA_DIR", "DEJA_CONFIG"), ("XDG_DATA_HOME", "XDG_CONFIG_HOME")])
def test_a_shell_without_the_variables_keeps_to_the_hooks_store_and_config(tmp_path, names):
    machine = Machine(tmp_path / "home")
    config = put(machine, tmp_path / AWKWARD / "deja/config.toml", '[projects]\nexclude = ["diary"]\n')
    values = (tmp_path / AWKWARD / "disk", config if names[1] == "DEJA_CONFIG" else config.parent.parent)
    machine.chat().turn("ports are parsed wrongly", ANSWER)
    machine.deja("install", "--agent", "claude", env=dict(zip(names, map(str, values), strict=True)))
    shutil.rmtree(machine.transcripts)
    machine.chat("diary").turn("dear diary", "The wombat is back.")
    said = machine.deja("install").stdout
    assert "store stays in" in said and "config stays in" in said
    assert machine.hits("rsplit", "--all") and not machine.hits("wombat", "--all")
    assert ANSWER in machine.block(QUESTION) and not os.path.exists(machine.home.data)


def test_an_install_that_names_another_folder_says_what_becomes_of_the_first(machine, tmp_path):
    said = machine.deja("install", "--no-index", env={"DEJA_DATA_DIR": str(tmp_path / "other")}).stdout
    assert "a new, empty store" in said and "left as it is" in said


def test_an_install_follows_a_store_to_where_the_xdg_variable_leads(machine, tmp_path):
    shutil.move(machine.home.data, tmp_path / "deja")
    machine.deja("install", env={"XDG_DATA_HOME": str(tmp_path)})
    assert ANSWER in machine.block(QUESTION)
