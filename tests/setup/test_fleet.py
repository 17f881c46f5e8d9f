"""Each real client still writes what its reader expects, and still takes what deja hands it.

TEST_FLEET names the clients; `python -m tests.rigs.fleet` sets it. Otherwise they are those that .ci/run installs.
"""

import os

import pytest

from deja.records import kinds
from tests.histories import ASKED, FIXED, NEW, OLD, TEST, about, agent_of
from tests.machine import Machine
from tests.rigs import clients, story
from tests.rigs.drive_claude import tool_use

NAMES = os.environ.get("TEST_FLEET", "").split() or clients.IN_CI
START, PROMPT, TOOL, FAILURE = "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"
# The moments at which a block reaches the model in the story. Droid has no prompt event outside its terminal UI.
MOMENTS = {
    **{agent: {START, PROMPT, TOOL, FAILURE} for agent in ("codex", "qwen", "copilot")},
    **{agent: {PROMPT, TOOL, FAILURE} for agent in ("gemini", "opencode", "kilo", "pi", "omp", "cline")},
    **{agent: {PROMPT} for agent in ("kimi", "hermes", "openclaw", "openhands")},
    **{agent: {TOOL, FAILURE} for agent in ("grok", "vibe")},
    "claude": {START, PROMPT, FAILURE},
    "droid": {START, TOOL},
    "vibe-2": set(),
}
# How a request shows that the client has connected to the MCP server.
SERVER = ("deja_recall", "deja__recall", "deja___recall", 'deja-recall"', "mcp_deja", "- deja (", '"name": "recall"')
NO_SERVER = ("pi", "hermes", "openclaw", "continue", "gptme", "aider", "codex")  # Codex names none until asked


def live(name, machine, project):
    if name != "claude":
        return clients.other(name, machine, ASKED, project)
    path, test = str(project / "ports.py"), [tool_use("Bash", command=TEST)]
    edit = [tool_use("Edit", file_path=path, old_string=OLD, new_string=NEW)]
    script = [test, [tool_use("Read", file_path=path)], edit, test, FIXED]
    return clients.claude(machine, ASKED, project=project, script=script, args=["--allowedTools", "Bash,Read,Edit"])


@pytest.mark.parametrize("name", NAMES)
def test_a_conversation_is_read_and_each_moment_reaches_the_model(name, tmp_path):
    clients.find(name)
    machine, lacks = Machine(tmp_path / "home"), about(name)["lacks"]
    project = story.prepare(name, machine)
    run = live(name, machine, project)

    reader = story.read(name, machine)
    assert (reader.texts(kinds.USER, kinds.AGENT), reader.skipped) == ([ASKED, FIXED], 0)
    assert reader.edits() == [(f"{project}/ports.py", OLD, NEW, 0)]
    passed = None if "success codes" in lacks else 0
    assert reader.runs() == ([] if name == "aider" else [(TEST, 1), (TEST, passed)])

    moments, events = MOMENTS.get(name, MOMENTS.get(agent_of(name), set())), story.events(machine)
    assert story.moments(run) == moments
    assert {(each["session"], each["cwd"]) for each in events} <= {(reader.first.session, str(project))}
    assert {each["prompt"].strip('"') for each in events if each["name"] == PROMPT} <= {ASKED, ""}
    assert {each["subject"] for each in events if each["name"] == FAILURE and "ValueError" in each["error"]} == (
        {TEST} if FAILURE in moments else set()
    )
    assert not moments or {"Stop", "AfterAgent"} & {each["name"] for each in events}
    assert name in NO_SERVER or any(sign in story.sent(run) for sign in SERVER)
