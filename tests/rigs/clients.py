"""Find the real agent clients, and run them in a test's home against a mock model.

    run = clients.claude(machine, "fix the tests", script=[[tool_use("Bash", command="pytest")], "Fixed."],
                         args=["--allowedTools", "Bash"])
    assert "<deja-recall>" in run.model_text()

Clients are looked for in .clients, where .ci/run and `fleet` put them, and in the folders that TEST_CLIENTS lists.
"""

import os
from pathlib import Path

import pytest

from tests.machine import REPOSITORY
from tests.rigs import drive_claude, drive_others
from tests.rigs.launches import CLIENTS
from tests.rigs.netns import isolated

IN_CI = ("claude", "codex", "gemini")


def find(name):
    """A client's executable. Without it the test is skipped, or fails if CI should have installed it."""
    folders = [*filter(None, os.environ.get("TEST_CLIENTS", "").split(os.pathsep)), REPOSITORY / ".clients"]
    for prefix in (Path(folder, below).absolute() for folder in folders for below in (name, f"pinned/{name}", "")):
        if found := list(prefix.glob(CLIENTS[name].program)):
            return min(found, key=lambda path: len(str(path)))  # the plain build, before -musl and -baseline
    stop = pytest.fail if os.environ.get("CI") == "true" and name in IN_CI else pytest.skip
    return stop(f"the {name} client is not installed: see CONTRIBUTING.md")


def claude(machine, *prompts, project="shop", **options):
    """One headless conversation in Claude Code. The options are those of `drive_claude.drive`."""
    run = isolated(drive_claude.drive, find("claude"), machine.root, machine.folder(project), prompts, **options)
    assert run.returncode == 0, run.stderr
    return run


def other(name, machine, prompt, project="shop", env=None, **options):
    """One prompt in any other client. The options are those of `drive_others.drive`."""
    run = isolated(drive_others.drive, name, find(name), machine.root, machine.folder(project), prompt, env, **options)
    assert run.returncode == 0 or options.get("refused"), run.output
    return run
