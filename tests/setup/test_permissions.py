"""The read-only tools, and only those, run without asking."""

import json

import pytest

from deja.mcp import schemas
from deja.setup.permissions import READ_ONLY, Permissions
from deja.setup.registrations import JsonServer, TakenError
from tests.rigs import clients
from tests.rigs.drive_claude import tool_use
from tests.stores import FIX, solved

RULES = [f"mcp__deja__{tool}" for tool in READ_ONLY]


@pytest.fixture
def part(tmp_path):
    server = JsonServer("server", tmp_path / "state.json", "mcpServers", {"command": "/h/.local/lib/deja/deja"})
    return Permissions("permission", tmp_path / "settings.json", server)


def test_what_is_allowed_is_what_is_marked_read_only():
    assert set(READ_ONLY) == {tool["name"] for tool in schemas.listing() if tool["annotations"].get("readOnlyHint")}


@pytest.mark.parametrize(
    "before",
    ["", "{}", '{"permissions": {"deny": ["Bash"]}}', '{\n\t"permissions": {"allow": ["Read", "mcp__deja__how"]}\n}\n'],
)
def test_the_rules_come_once_and_go_without_a_trace(part, before):
    after = part.add(before)
    assert sorted(set(json.loads(after)["permissions"]["allow"]) - {"Read"}) == sorted(RULES)
    assert after.count("mcp__deja__how") == 1 and part.add(after) == after
    assert part.remove(after, before) == before


def test_another_server_of_the_name_is_not_allowed_and_keeps_its_rules(part):
    part.server.path.write_text('{"mcpServers": {"deja": {"command": "other"}}}')
    theirs = '{"permissions": {"allow": ["mcp__deja__recall"]}}'
    with pytest.raises(TakenError):
        part.add(theirs)
    assert part.remove(theirs, "") == theirs


def test_claude_code_recalls_without_asking_and_still_asks_before_it_writes(machine):
    clients.find("claude")
    solved(machine)
    machine.deja("install", "--agent=claude")
    calls = [tool_use("mcp__deja__recall", query="quokka cursor"), tool_use("mcp__deja__remember", text="Jobs use RQ.")]
    run = clients.claude(
        machine, "go on", script=[calls[:1], calls[1:], "Done."], args=["--permission-mode", "default"]
    )
    blocks = [block for event in run.events if event["type"] == "user" for block in event["message"]["content"]]
    recalled, saved = (json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result")
    assert FIX.partition(". ")[0] in recalled and "permission" in saved
    assert schemas.INSTRUCTIONS[:40] in run.model_text()
    machine.deja("install", "--no-mcp", "--no-index")
    assert "mcp__deja" not in (machine.root / ".claude/settings.json").read_text()
