"""Run `deja` in a pseudo-terminal, so that it starts a real client interactively against a mock model."""

import json
import shlex
import shutil
import time
from contextlib import ExitStack
from pathlib import Path

from tests.machine import DEJA
from tests.rigs import drive_claude, mock_models
from tests.rigs.launches import CLIENTS
from tests.rigs.terminal import ENTER, Terminal


def _claude(home, cwd, stack):
    mock = stack.enter_context(drive_claude.MockAPI(["The mock has answered."] * 3))
    state = home / ".claude.json"
    answered = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [drive_claude.DUMMY_KEY[-20:]]},
        "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
    }
    state.write_text(json.dumps((json.loads(state.read_text()) if state.exists() else {}) | answered))
    return [], drive_claude.client_env(home, mock.url), mock.requests


def _other(name, home, cwd, stack):
    url, requests = stack.enter_context(mock_models.serve(cwd))
    launch = CLIENTS[name].launch(home, url)
    arguments, variables = launch.command.split(), launch.variables
    if name == "codex":
        (home / ".codex/config.toml").write_text(f'[projects.{json.dumps(str(cwd))}]\ntrust_level = "trusted"\n')
        return [word for word in arguments if word.startswith("--config")], variables, requests
    return ["-m", "gemini-2.5-pro"], variables, requests


def drive(name, client, home, cwd, words, wait_for, then=""):
    """Start deja outside the project, wait for a text, and perhaps type a prompt. Returns all that the model got.

    The client is on the PATH behind a script that adds only what points it at the mock.
    """
    with ExitStack() as stack:
        options, variables, requests = _claude(home, cwd, stack) if name == "claude" else _other(name, home, cwd, stack)
        script = home / "bin" / name
        script.parent.mkdir(exist_ok=True)
        script.write_text(f'#!/bin/sh\nexec {shlex.join([str(client), *options])} "$@"\n')
        script.chmod(0o755)
        path = f"{script.parent}:{Path(shutil.which('node') or '/usr/bin/node').parent}:/usr/bin:/bin"
        env = variables | {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        with Terminal([DEJA, *words], env, home, 200, 120) as screen:
            screen.until(wait_for)
            if then:
                screen.type(then).until(then)
                time.sleep(0.5)  # or Enter counts as part of a paste
                screen.type(ENTER).until(lambda: any(then in json.dumps(body) for body in requests))
            screen.until(lambda: then.encode() in b"".join(map(_read, home.glob(".*/**/*.json*"))))
        return json.dumps(requests, ensure_ascii=False)


def _read(path):
    return path.read_bytes() if path.name != "history.jsonl" and path.name != "logs.json" else b""
