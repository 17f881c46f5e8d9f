"""`deja mcp` as a real process, spoken to line by line."""

import json
import subprocess
from itertools import count

from tests.machine import DEJA


class Server:
    def __init__(self, machine, project="shop"):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen([DEJA, "mcp"], cwd=machine.folder(project), env=machine.env, **pipes)
        self._ids = count(1)

    def __enter__(self):
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "claude-code"})
        return self

    def __exit__(self, *_):
        output, errors = self.process.communicate(timeout=30)
        assert (self.process.returncode, output, errors) == (0, b"", b"")

    def send(self, line):
        self.process.stdin.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
        self.process.stdin.flush()

    def ask(self, line):
        self.send(line)
        return json.loads(self.process.stdout.readline().decode("ascii"))

    def request(self, method, **params):
        number = next(self._ids)
        reply = self.ask({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        assert reply["id"] == number
        return reply

    def call(self, tool, fails=False, **arguments):
        """A tool's text, which has to be an error exactly if it `fails` (None takes either)."""
        result = self.request("tools/call", name=tool, arguments=arguments)["result"]
        [content] = result["content"]
        assert fails in (None, result["isError"]), content["text"]
        return content["text"]
