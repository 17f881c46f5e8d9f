"""Run one prompt through Codex, Gemini CLI, Qwen Code, Copilot CLI, opencode or pi, with `mock_models` as the model.

Each function points its client at the mock, beside whatever deja has put in the settings, and returns the arguments
that go before the prompt and the variables to set.
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.rigs import mock_models

KEY = "dummy-key-for-the-loopback-mock"


@dataclass(frozen=True)
class Run:
    returncode: int
    requests: list  # the bodies that the model received
    output: str

    def model_text(self):
        """Every request, as JSON."""
        return json.dumps(self.requests, ensure_ascii=False)


def _merge(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings, indent=2))


def _quiet(auth):
    return {
        "security": {"auth": {"selectedType": auth}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }


def _codex(home, url):
    (home / ".codex").mkdir(exist_ok=True)
    settings = [
        'model_provider="mock"',
        "check_for_update_on_startup=false",
        "analytics.enabled=false",
        f'model_providers.mock={{name="mock",base_url="{url}/v1",env_key="MOCK_KEY",wire_api="responses"}}',
    ]
    return ["exec", "-s", "workspace-write", *(f"--config={setting}" for setting in settings)], {"MOCK_KEY": KEY}


def _gemini(home, url):
    _merge(home / ".gemini/settings.json", _quiet("gemini-api-key"))
    variables = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return ["--skip-trust", "--yolo", "-m", "gemini-2.5-pro", "-p"], variables


def _qwen(home, url):
    _merge(home / ".qwen/settings.json", _quiet("openai"))
    return ["--yolo", "-p"], {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "m"}


def _copilot(home, url):
    variables = {"OFFLINE": "true", "AUTO_UPDATE": "false", "MODEL": "m"}
    variables |= {"PROVIDER_BASE_URL": f"{url}/v1", "PROVIDER_API_KEY": KEY}
    return ["--allow-all-tools", "-p"], {f"COPILOT_{name}": value for name, value in variables.items()}


def _opencode(home, url):
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}
    variables["OPENCODE_CONFIG_CONTENT"] = json.dumps({"model": "mock/m", "provider": {"mock": provider}})
    return ["run"], variables | {"npm_config_offline": "true"}


def _pi(home, url):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": "m"}]}
    _merge(home / ".pi/agent/models.json", {"providers": {"mock": provider}})
    return ["--provider", "mock", "--model", "m", "-p"], {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


SETUPS = {"codex": _codex, "gemini": _gemini, "qwen": _qwen, "copilot": _copilot, "opencode": _opencode, "pi": _pi}


def drive(name, client, home, cwd, prompt, args=(), env=None, timeout=240):
    """Nothing is inherited from the caller's environment but the place of `node`."""
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    (home / "tmp").mkdir(exist_ok=True)
    env = (env or {}) | {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": f"{node}:/usr/local/bin:/usr/bin:/bin"}
    with mock_models.serve(cwd) as (url, requests), tempfile.TemporaryFile("w+", errors="replace") as output:
        arguments, variables = SETUPS[name](home, url)
        process = subprocess.Popen(
            [client, *arguments, prompt, *args],
            cwd=cwd,
            env=env | {"SHELL": "/bin/bash", "LANG": "C.UTF-8", "PWD": str(cwd)} | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return Run(process.wait(), requests, output.read())
