"""The protocol and the process: against raw lines, the official SDK and the real Claude Code."""

import asyncio
import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from deja.store import lock
from tests.machine import DEJA
from tests.mcp_client import Server
from tests.rigs import clients
from tests.rigs.drive_claude import tool_use

TOOLS = ["recall", "show", "digest", "remember", "reject", "fix", "how", "blame"]
ANSWER = "We dropped Celery because its broker lost tasks on every deploy."
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture
def history(machine):
    machine.chat().turn("why did we drop celery?", ANSWER)
    return machine


def test_the_schemas_take_under_600_tokens(machine):
    with Server(machine) as server:
        tools = server.request("tools/list")["result"]["tools"]
    assert [tool["name"] for tool in tools] == TOOLS
    assert len(json.dumps(tools, separators=(",", ":"))) < 600 * 3.5


@pytest.mark.parametrize(
    ("asked", "agreed"), [("2024-11-05", "2024-11-05"), ("2099-01-01", "2025-11-25"), ([], "2025-11-25")]
)
def test_the_version_is_the_clients_or_else_the_latest(machine, asked, agreed):
    with Server(machine) as server:
        assert server.request("initialize", protocolVersion=asked)["result"]["protocolVersion"] == agreed


def test_bad_requests_get_one_error_each_and_the_server_goes_on(machine):
    call = PING | {"method": "tools/call"}
    cases = [
        (b"{not json", None, -32700),
        (b"\xff\x00", None, -32700),
        (b"[" * 200_000, None, -32700),
        (b'{"id":1,"method":"ping","params":{"a":"' + b"x" * (5 << 20) + b'"}}', None, -32700),
        (b"[]", None, -32600),
        (b"7", None, -32600),
        (b'{"id":1e999,"method":"ping"}', None, -32600),
        ({"id": 4}, 4, -32600),
        (PING | {"method": "server/discover"}, 1, -32601),
        (PING | {"params": [1]}, 1, -32602),
        (call | {"params": {"name": ["recall"]}}, 1, -32602),
        (call | {"params": {"name": "recall", "arguments": "x"}}, 1, -32602),
    ]
    with Server(machine) as server:
        for line, number, code in cases:
            reply = server.ask(line)
            assert (reply["id"], reply["error"]["code"]) == (number, code)


def test_notifications_get_no_reply_and_ids_come_back_as_they_were(machine):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    with Server(machine) as server:
        for silent in (notification, {"method": "no/such"}, [notification], {"id": 9, "result": {}}, b"", b"\r"):
            server.send(silent)
        for number in (0, -1, 10**40, 1.5, "", "a\u2028b"):
            assert server.ask(PING | {"id": number}) == {"jsonrpc": "2.0", "id": number, "result": {}}
        assert [reply["id"] for reply in server.ask([PING, notification, PING | {"id": 2}])] == [1, 2]


def test_arguments_are_coerced_and_bad_ones_explained(history):
    with Server(history) as server:
        for arguments in ({"page": "1"}, {"page": 1.0}, {"all": "true"}, {"depth": None}, {"limit": None}):
            assert ANSWER in server.call("recall", query="celery \ud83d\0", **arguments)
        assert "`page` takes" in server.call("recall", fails=True, query="celery", page="next")
        assert "fact or analysis" in server.call("recall", fails=True, query="celery", depth="deep")
        assert "takes no `q`" in server.call("recall", fails=True, q="celery")
        assert "needs `error`" in server.call("fix", fails=True, text="celery")


def test_nothing_found_is_told_from_broken(history):
    with Server(history) as server:
        assert server.call("recall", query="zeppelin").startswith("nothing found")
        history.settle()
        Path(history.home.store).write_bytes(b"not a database" * 1000)
        assert "damaged" in server.call("recall", fails=True, query="celery")
        assert server.request("ping")["result"] == {}


def test_an_idle_server_holds_no_lock_and_no_reader(history):
    with Server(history) as server:
        server.call("recall", query="celery")
        history.settle()
        held = lock.try_lock(history.home)
        assert held is not None
        os.close(held)
        history.sql("CREATE TABLE scratch (x)")
        assert not os.path.exists(f"{history.home.store}-wal")  # only the last connection to close removes it


def test_the_handshake_gives_instructions_and_loads_nothing_slow(machine):
    machine.hook_command()
    server = json.loads((machine.root / ".claude.json").read_text())["mcpServers"]["deja"]
    script = Path(server["command"])
    without_bundle = 'import deja.preload; deja.preload.FILE = ""; '  # which would hide imports
    script.write_text(
        script.read_text().replace(" -E ", " -E -X importtime ").replace("del sys", f"{without_bundle}del sys")
    )
    done = subprocess.run(
        [script, *server["args"]],
        input=json.dumps(PING | {"method": "initialize"}),
        env=machine.env,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "recall" in json.loads(done.stdout)["result"]["instructions"]
    loaded = set(done.stderr.partition("| site\n")[2].split())
    assert "deja.mcp.protocol" in loaded
    assert not loaded & {"click", "json", "re", "typing", "collections", "sqlite3", "deja.recall", "orjson"}


@pytest.mark.parametrize("asks", [True, False])
def test_it_exits_quietly_when_its_output_closes(machine, asks):
    server = Server(machine)
    server.process.stdout.close()
    if asks:
        server.send(PING)
    with server.process as process:
        assert process.wait(timeout=30) == 0
        assert process.stderr.read() == b""


def test_it_exits_with_its_parent_even_if_its_input_stays_open(machine):
    """The server inherits a locked file, so the lock is free once it has gone."""
    parent = "import subprocess, sys; subprocess.Popen(sys.argv[1:], close_fds=False); import signal; signal.pause()"
    with open(machine.root / "alive", "w") as alive:
        fcntl.flock(alive, fcntl.LOCK_EX)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [alive.fileno()]}
        process = subprocess.Popen([sys.executable, "-c", parent, DEJA, "mcp"], env=machine.env, **pipes)
    with process:
        process.stdin.write(json.dumps(PING).encode() + b"\n")
        process.stdin.flush()
        assert b"result" in process.stdout.readline()
        process.kill()
        wait = "import fcntl, sys; fcntl.flock(open(sys.argv[1]), fcntl.LOCK_EX)"
        subprocess.run([sys.executable, "-c", wait, machine.root / "alive"], timeout=30, check=True)


def test_the_official_sdk_lists_and_calls_the_tools(history):
    async def session():
        server = StdioServerParameters(command=str(DEJA), args=["mcp"], env=history.env, cwd=history.project())
        async with Client(server) as client:
            tools = await client.list_tools()
            return tools, await client.call_tool("recall", {"query": "celery"}), await client.call_tool("show", {})

    tools, found, refused = asyncio.run(session())
    assert [tool.name for tool in tools.tools] == TOOLS
    assert ANSWER in found.content[0].text
    assert (found.is_error, refused.is_error) == (False, True)


def test_claude_code_calls_the_tools_and_is_not_quoted_back_to_itself(history):
    clients.find("claude")
    history.deja("install", "--agent=claude")
    calls = [tool_use("mcp__deja__recall", query="celery broker"), tool_use("mcp__deja__remember", text="Jobs use RQ.")]
    allowed = ["--allowedTools", "mcp__deja__recall,mcp__deja__remember"]
    prompt = "look up the celery broker, which I never trusted."
    run = clients.claude(history, prompt, script=[calls[:1], calls[1:], "Done."], args=allowed)
    blocks = [block for event in run.events if event["type"] == "user" for block in event["message"]["content"]]
    recalled, saved = (json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result")
    assert ANSWER in recalled
    assert "never trusted" not in recalled
    assert "Saved as" in saved
    history.deja("index")
    assert history.sql("SELECT agent, session FROM events WHERE via = 'mcp:recall'") == [("claude", run.session_id)]
    assert "mcp  add  shop" in history.deja("notes", "log").stdout
