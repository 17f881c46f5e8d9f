"""End to end: the real clients, wired by `deja install`, against a mock model."""

import pytest

from tests.machine import Machine
from tests.rigs import clients, mock_models
from tests.rigs.drive_claude import tool_use
from tests.rigs.homes import AWKWARD

OTHERS = ["codex", "gemini", "qwen", "copilot", "opencode", "pi"]
QUESTION = "remind me why parse_port failed in test_ports.py"
ANSWER = "the text after the last colon"
PORTS = f"def parse_port(value):\n{mock_models.OLD}\n"
TEST = 'from ports import parse_port\n\nassert parse_port("localhost:8080") == 8080\nprint("ok")\n'
TASK = "parse_port fails in test_ports.py, please fix"


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / AWKWARD)
    (machine.project() / "ports.py").write_text(PORTS)
    (machine.project() / "test_ports.py").write_text(TEST)
    yield machine
    machine.settle()


def install(machine, *agents):
    for agent in agents:
        clients.find(agent)
    machine.deja("install", *(f"--agent={agent}" for agent in agents))


def ask(name, machine, prompt, env=None, **claude_options):
    """What the model was sent. Nothing but the client's own hooks has the conversation indexed."""
    if name == "claude":
        run = clients.claude(machine, prompt, env=env, **claude_options)
    else:
        run = clients.other(name, machine, prompt, env=env)
    machine.settle()
    return run.model_text()


def solve(name, machine):
    test = [tool_use("Bash", command=mock_models.TEST)]
    path = str(machine.project() / "ports.py")
    read = [tool_use("Read", file_path=path)]
    edit = [tool_use("Edit", file_path=path, old_string=mock_models.OLD, new_string=mock_models.NEW)]
    script = [test, read, edit, test, mock_models.FIXED]
    ask(name, machine, TASK, script=script, args=["--allowedTools", "Bash,Read,Edit"])
    assert mock_models.NEW in (machine.project() / "ports.py").read_text()


def test_claude_code_recalls_what_an_earlier_conversation_solved(machine):
    install(machine, "claude")
    solve("claude", machine)
    assert ANSWER in ask("claude", machine, QUESTION)
    assert "deja-recall>" not in ask("claude", machine, "write a haiku about autumn")


@pytest.mark.parametrize(("solver", "asker"), [("codex", "gemini"), ("gemini", "codex")])
def test_an_answer_crosses_between_codex_and_gemini(machine, solver, asker):
    install(machine, solver, asker)
    solve(solver, machine)
    assert ANSWER in ask(asker, machine, QUESTION)


@pytest.mark.parametrize("name", OTHERS)
def test_claude_code_recalls_what_another_agent_solved(machine, name):
    install(machine, "claude", name)
    solve(name, machine)
    assert ANSWER in ask("claude", machine, QUESTION)


@pytest.mark.parametrize("name", OTHERS)
def test_another_agent_gets_claude_codes_answer_and_the_skill(machine, name):
    machine.chat().turn(TASK, mock_models.FIXED)
    install(machine, name)
    sent = ask(name, machine, QUESTION)
    assert ANSWER in sent
    assert "deja/SKILL.md" in sent or "Look up earlier work" in sent


def test_claude_code_lists_the_skill_and_connects_to_the_server(machine):
    install(machine, "claude")
    run = clients.claude(machine, "hello")
    assert "- deja: Look up earlier work" in run.model_text()
    [start] = [event for event in run.events if event.get("subtype") == "init"]
    assert [(server["name"], server["status"]) for server in start["mcp_servers"]] == [("deja", "connected")]


@pytest.mark.parametrize("name", clients.IN_CI)
def test_a_prompt_goes_through_after_deja_is_deleted(machine, name):
    install(machine, name)
    (machine.root / ".local/lib").rename(machine.root / "trash")
    assert QUESTION in ask(name, machine, QUESTION)


@pytest.mark.parametrize("name", ["claude", *OTHERS])
def test_a_disabled_conversation_stays_out_of_the_store(machine, name):
    install(machine, name)
    ask(name, machine, "write a haiku about a pangolin", env={"DEJA_DISABLE": "1"})
    ask(name, machine, "write a haiku about a wombat")
    machine.deja("index", "--rebuild")
    assert b"wombat" in machine.stored_bytes() and b"pangolin" not in machine.stored_bytes()
    assert "wombat" in machine.json("log", "--all")["entries"][0]["prompt"]


@pytest.mark.parametrize("gone", [".local/share/deja", "package"])
def test_claude_code_shows_a_stop_to_the_user_and_not_to_the_model(machine, gone):
    install(machine, "claude")
    if gone == "package":
        launcher = machine.root / ".local/lib/deja/hook.sh"
        launcher.write_text(launcher.read_text().replace("\npackage=", "\npackage=/nowhere"))
    else:
        (machine.root / gone).rename(machine.root / "elsewhere")
    runs = [clients.claude(machine, "hello") for _ in range(2)]
    assert ["deja has stopped indexing" in str(run.events) for run in runs] == [True, False]
    assert "stopped indexing" not in str(runs[0].requests)
