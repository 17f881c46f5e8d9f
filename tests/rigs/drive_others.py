"""Run one prompt through any client but Claude Code, with `mock_models` as the model."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.rigs import mock_models
from tests.rigs.launches import CLIENTS


@dataclass(frozen=True)
class Run:
    returncode: int
    requests: list  # the bodies that the model received
    output: str

    def model_text(self):
        """Every request, as JSON."""
        return json.dumps(self.requests, ensure_ascii=False)


def drive(name, client, home, cwd, prompt, env=None, *, refused=False, session="", timeout=240):
    """Nothing is inherited from the caller's environment but the place of `node`. `session` is one to go on with."""
    prefix = Path(str(client).partition("/node_modules/")[0])
    runtimes = [Path(shutil.which("node") or "/usr/bin/node").parent, *prefix.glob("node_modules/@oven/*/bin")]
    (home / "tmp").mkdir(exist_ok=True)
    path = os.pathsep.join([*map(str, runtimes), "/usr/local/bin", "/usr/bin", "/bin"])
    env = (env or {}) | {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": path}
    with mock_models.serve(cwd) as (url, requests), tempfile.TemporaryFile("w+", errors="replace") as output:
        launch = CLIENTS[name].launch(home, url)
        mode = f"{launch.refuse if refused else launch.allow} {launch.again if session else ''}"
        words = launch.command.replace("MODE", mode).replace("SESSION", session).split()
        process = subprocess.Popen(
            [client, *(prompt if word == "PROMPT" else word for word in words)],
            cwd=cwd,
            env=env | {"SHELL": "/bin/bash", "LANG": "C.UTF-8", "PWD": str(cwd)} | launch.variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout)
        with suppress(ProcessLookupError):
            for _ in range(20):  # a client's server may outlive it, to finish its hooks
                os.killpg(process.pid, 0)
                time.sleep(0.1)
            os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return Run(process.wait(), requests, output.read())
