"""Whatever an agent sends, and whatever became of the hook's own files, it answers with JSON or not at all."""

import json
import os
from pathlib import Path

import pytest

from deja.errors import DejaError
from deja.hook import dialects, main
from deja.hook.context import Context
from deja.store import lock, rulings
from deja.system import host
from tests.fuzz import mutants
from tests.fuzz.trials import fuzz
from tests.fuzz.uses import logged
from tests.machine import FIXTURES
from tests.stores import QUESTION, ingest, samples, solved

SHOP = "/home/dev/code/shop"
PAYLOADS = {path.stem: json.loads(path.read_text()) for path in sorted((FIXTURES / "hook-payloads").glob("*.json"))}
CALL = {"toolName": "bash", "toolArgs": '{"command": "make"}', "toolResult": {"textResultForLlm": "x", "exitCode": 2}}
OTHERS = [
    {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c", "workspace_roots": [SHOP], "prompt": QUESTION},
    {"event_type": "UserPromptSubmit", "working_dir": SHOP, "prompt": [{"type": "text", "text": QUESTION}]},
    {"hook_event_name": "postToolUse", "sessionId": "s", "cwd": SHOP, **CALL},
]
AGENTS = ["codex", "gemini", *dialects.REPLIES]


@pytest.fixture
def hook(machine, monkeypatch, capfdbinary):
    """The hook in this process, on a store of the samples. It starts no worker, and keeps no lock or timer."""
    samples(machine)
    solved(machine, Path(SHOP))
    ingest(machine)
    for owner, name in ((lock, "request_indexing"), (Context, "lock"), (host, "set_deadline")):
        monkeypatch.setattr(owner, name, lambda *_: None)
    sent, stdin = machine.root / "payload", os.dup(0)

    def fire(payload, agent="claude"):
        sent.write_bytes(payload if isinstance(payload, bytes) else json.dumps(payload).encode())
        with sent.open() as file:
            os.dup2(file.fileno(), 0)
        main._answer(machine.home, agent, "")
        replies = [json.loads(line) for line in capfdbinary.readouterr().out.splitlines()]
        assert not (faults := logged(machine)), faults
        return replies

    assert "quokka" in str(fire(PAYLOADS["UserPromptSubmit"] | {"prompt": QUESTION}))
    yield fire
    os.dup2(stdin, 0)
    os.close(stdin)


def test_any_payload_is_answered_or_refused(machine, hook, monkeypatch):
    def trial(chance):
        agent = chance.choice(("claude", chance.choice(AGENTS)))
        sample = chance.choice([*PAYLOADS.values(), *OTHERS * 3 * (agent != "claude")])
        sample = sample | chance.choice(({}, {"session_id": str(chance.random())}))
        monkeypatch.setenv("DEJA_DISABLE", str(int(chance.random() < 0.1)))
        try:
            hook(mutants.several(mutants.of_content, json.dumps(sample).encode(), chance), agent)
        except DejaError as error:
            assert "did not hold a JSON object" in str(error)

    fuzz(250, trial)
    monkeypatch.delenv("DEJA_DISABLE")
    assert ingest(machine).unreadable == logged(machine) == []  # with all that was spooled and marked


def test_damage_to_the_files_beside_the_store_stops_nothing(machine, hook):
    events = ("SessionStart.startup", "UserPromptSubmit", "PreToolUse.Edit", "PreToolUse.Agent", "SubagentStart")
    story = [PAYLOADS[name] | {"session_id": "s", "prompt": QUESTION} for name in events]
    for payload in story:
        hook(payload)
    keys = [key for (key,) in machine.sql("SELECT key FROM records LIMIT 3")]
    for kind in (rulings.REJECTED, rulings.LESSON):
        rulings.switch(machine.home, kind, keys)
    home = machine.home
    paths = [*sorted(Path(home.shown).iterdir()), *map(Path, (home.rulings, home.windows, home.watch, home.spool))]
    sound = {path: path.read_bytes() for path in paths}

    def trial(chance):
        for path, content in sound.items():
            path.write_bytes(mutants.several(chance.choice((mutants.of_bytes, mutants.of_content)), content, chance))
        for payload in story:
            hook(payload)
        assert ingest(machine).unreadable == logged(machine) == []

    fuzz(12, trial)
