"""Claude Code conversations that carry the provider's token counts, and retrievals logged at their times."""

import json
import uuid
from datetime import timedelta, timezone
from itertools import count

from deja.system.files import append
from tests.machine import Chat

MODEL = "claude-sonnet-4-5-20250929"
_nanoseconds = count()


class Metered(Chat):
    def __init__(self, machine, project="shop", date="2026-03-04", session=None):
        super().__init__(machine, machine.folder(project), date, session)
        self.machine, self.context = machine, 0

    def ask(self, prompt):
        return self.write(self.line("user", prompt))

    def reply(self, context, *steps, output=100, cached=None, model=MODEL, usage=None, **extra):
        """One reply, which was sent `context` tokens. As in the client, each block is a line that repeats the usage.

        Unless `cached` says otherwise, all that the last reply was sent is read from the cache.
        """
        cached = min(self.context, context - 10) if cached is None else cached
        self.context = context
        usage = {
            "input_tokens": 10,
            "cache_creation_input_tokens": context - cached - 10,
            "cache_read_input_tokens": cached,
            "output_tokens": output,
        } | (usage or {})
        message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": model, "usage": usage}
        results = []
        for step in steps or ["Done."]:
            block = {"type": "text", "text": step}
            if not isinstance(step, str):
                given = {key: str(self.cwd / v) if key == "file_path" else v for key, v in step["input"].items()}
                block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step["name"], "input": given}
                result = {"type": "tool_result", "tool_use_id": block["id"], "content": step["output"]}
                results.append(result | {"is_error": bool(step["failed"])})
            self.write(self.line("assistant", [], message=message | {"content": [block]}, **extra))
        return self.write(*(self.line("user", [result]) for result in results))

    def compact(self):
        metadata = {"preTokens": self.context}
        self.context = 0
        return self.write(self.line("system", "", subtype="compact_boundary", compactMetadata=metadata))

    def wait(self, minutes):
        self.time += timedelta(minutes=minutes)
        return self

    def attach(self, *servers):
        attachment = {"type": "deferred_tools_delta", "addedNames": [f"mcp__{server}__tool" for server in servers]}
        return self.write(self.line("attachment", "", attachment=attachment))

    def served(self, block, prompt="a prompt", via="prompt", ms=2.0, agent="claude"):
        """Spool a retrieval as if it happened now, by the conversation's clock. An empty block is a silence."""
        now = int(self.time.replace(tzinfo=timezone.utc).timestamp()) * 10**9 + next(_nanoseconds)
        self.machine.home.create()
        event = [now, int(ms * 1000), via, agent, self.session, str(self.cwd), prompt, block]
        append(self.machine.home.spool, json.dumps(event).encode() + b"\n")
        return self

    def fork(self):
        fork = Metered(self.machine, self.cwd)
        fork.time, fork.context = self.time + timedelta(hours=1), self.context
        return fork.write(self.path.read_bytes().replace(self.session.encode(), fork.session.encode()))

    def subagent(self, brief, context):
        child = Metered(self.machine, self.cwd, session=self.session)
        child.path = self.path.with_suffix("") / "subagents" / f"agent-{uuid.uuid4().hex[:12]}.jsonl"
        child.path.parent.mkdir(parents=True, exist_ok=True)
        return child.write(child.line("user", brief, isSidechain=True)).reply(context, isSidechain=True)


def words(tokens):
    """Text that is estimated at so many tokens."""
    return "one " * (tokens - 1) + "last"


def report(machine, *args, **options):
    """A command's JSON, once everything is indexed."""
    machine.deja("index")
    return machine.json(*args, **options)
