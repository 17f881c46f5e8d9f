import os

import pytest
from hypothesis import settings

from tests.machine import Machine

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

REDIRECTING = ("CLAUDE", "ANTHROPIC", "CODEX", "OPENAI", "GEMINI", "QWEN", "COPILOT", "OPENCODE", "PI_", "XDG_")
REDIRECTING += ("AIDER", "CURSOR", "CLINE", "GOOSE", "DEJA_")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """Keep even in-process code away from the real home."""
    for name in list(os.environ):
        if name.startswith(REDIRECTING):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path.resolve() / "home"))


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path / "home")
    yield machine
    machine.settle()
