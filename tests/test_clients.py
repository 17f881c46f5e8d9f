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


def ask(name, machine, prompt, **claude_options):
    """What the model was sent. Nothing but the client's own hooks has the conversation indexed."""
    if name == "claude":
        run = clients.claude(machine, prompt, **claude_options)
    else:  # a person would answer Codex's dialog instead
        run = clients.other(name, machine, prompt, args=["--dangerously-bypass-hook-trust"] if name == "codex" else [])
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
