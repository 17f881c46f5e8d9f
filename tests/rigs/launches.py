"""Every client that can be installed without an account: its package, and how to point it at `mock_models`.

Each function writes the client's settings, beside whatever deja has put in them, and returns a `Launch`.
"""

import json
from dataclasses import dataclass, field, replace

KEY = "dummy-key-for-the-loopback-mock"


@dataclass(frozen=True)
class Launch:
    command: str  # the arguments, with PROMPT for the prompt and MODE for one or two of the next three
    variables: dict = field(default_factory=dict)
    allow: str = ""  # lets the tools run
    refuse: str | None = None  # has the client refuse them, where it can be made to
    again: str = ""  # goes on with the last conversation, whose id is SESSION


@dataclass(frozen=True)
class Client:
    registry: str  # npm, pypi or conda
    package: str
    version: str
    program: str  # a glob below its prefix. Native binaries come from their platform's package: no install script runs.
    launch: object = None
    extras: tuple = ()  # packages that it runs on
    is_old: bool = False  # a version that is kept for its format


CLIENTS = {
    "claude": Client("npm", "@anthropic-ai/claude-code", "2.1.358", "node_modules/@anthropic-ai/claude-code-*/claude")
}


def client(registry, package, version, program, *extras, is_old=False):
    """Register a function that is named as the client's sample is: AGENT, or AGENT_VARIANT."""

    def register(launch):
        path = f"node_modules/{program}" if registry == "npm" else f"bin/{program}"
        CLIENTS[launch.__name__.strip("_").replace("_", "-")] = Client(
            registry, package, version, path, launch, extras, is_old
        )
        return launch

    return register


def _merge(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings, indent=2))


def _prepend(path, text):
    """Put TOML or YAML before what deja wrote, in place of what an earlier launch put there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rest = path.read_text().rpartition("# end of the mock's settings\n")[2] if path.exists() else ""
    path.write_text(f"{text}\n# end of the mock's settings\n{rest}")


def _quiet(auth):
    return {
        "security": {"auth": {"selectedType": auth}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }


@client("npm", "@openai/codex", "0.177.3", ".bin/codex")
def _codex(home, url):
    (home / ".codex").mkdir(exist_ok=True)
    settings = [
        'model_provider="mock"',
        "check_for_update_on_startup=false",
        "analytics.enabled=false",
        f'model_providers.mock={{name="mock",base_url="{url}/v1",env_key="MOCK_KEY",wire_api="responses"}}',
    ]
    flags = " ".join(f"--config={setting}" for setting in settings)
    # A person would answer the dialog about new hooks instead.
    command = f"exec {flags} --dangerously-bypass-hook-trust MODE PROMPT"
    return Launch(command, {"MOCK_KEY": KEY}, "-s workspace-write", again="resume --last")


@client("npm", "@google/gemini-cli", "0.72.0", ".bin/gemini")
def _gemini(home, url):
    _merge(home / ".gemini/settings.json", _quiet("gemini-api-key"))
    variables = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return Launch("--skip-trust MODE -m gemini-2.5-pro -p PROMPT", variables, "--yolo", again="--resume SESSION")


@client("npm", "@qwen-code/qwen-code", "0.24.4", ".bin/qwen")
def _qwen(home, url):
    _merge(home / ".qwen/settings.json", _quiet("openai"))
    variables = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "m"}
    return Launch("MODE -p PROMPT", variables, "--yolo", again="--resume SESSION")


@client("npm", "@github/copilot", "1.0.102", ".bin/copilot")
def _copilot(home, url):
    variables = {"OFFLINE": "true", "AUTO_UPDATE": "false", "MODEL": "m"}
    variables |= {"PROVIDER_BASE_URL": f"{url}/v1", "PROVIDER_API_KEY": KEY}
    variables = {f"COPILOT_{name}": value for name, value in variables.items()}
    return Launch("MODE -p PROMPT", variables, "--allow-all-tools", "", "--resume=SESSION")


def _like_opencode(prefix, url, flags=""):
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    settings = {"model": "mock/m", "provider": {"mock": provider}, "permission": {"bash": "ask", "edit": "ask"}}
    variables = {f"{prefix}_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}
    variables |= {f"{prefix}_CONFIG_CONTENT": json.dumps(settings), "npm_config_offline": "true"}
    return Launch(f"run {flags} MODE PROMPT", variables, "--auto", "", "--session SESSION")


@client("npm", "opencode-ai", "1.19.5", "opencode-*-*/bin/opencode")
def _opencode(home, url):
    return _like_opencode("OPENCODE", url)


@client("npm", "@opencode/cli", "2.2.5", "@opencode/cli-*/bin/opencode")
def _opencode_2(home, url):
    return _like_opencode("OPENCODE", url, "--standalone")


@client("npm", "@kilocode/cli-linux-x64", "7.7.9", "@kilocode/cli-*/bin/kilo")
def _kilo(home, url):
    return _like_opencode("KILO", url)


def _pi_provider(url):
    return {"mock": {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": "m"}]}}


@client("npm", "@earendil-works/pi-coding-agent", "1.11.0", ".bin/pi")
def _pi(home, url):
    _merge(home / ".pi/agent/models.json", {"providers": _pi_provider(url)})
    variables = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    return Launch("--provider mock --model m MODE -p PROMPT", variables, again="--session SESSION")


@client("npm", "@oh-my-pi/pi-coding-agent", "18.2.3", ".bin/omp", "bun")
def _omp(home, url):
    _merge(home / ".omp/agent/models.yml", {"providers": _pi_provider(url)})
    variables = {"PI_EDIT_VARIANT": "replace"}
    return Launch("--model mock/m MODE -p PROMPT", variables, "", "--approval-mode always-ask", "--resume SESSION")


@client("npm", "openclaw", "2026.9.6", ".bin/openclaw")
def _openclaw(home, url):
    providers = _pi_provider(url)
    providers["mock"]["models"][0]["name"] = "m"
    defaults = {"model": {"primary": "mock/m"}, "skipBootstrap": True}
    defaults["workspace"] = str(next(path.parent for path in home.glob("*/*/.git")))
    granted = {"entries": {"deja-recall": {"hooks": {"allowConversationAccess": True}}}}
    settings = {"models": {"providers": providers}, "agents": {"defaults": defaults}, "plugins": granted}
    _merge(home / ".openclaw/openclaw.json", settings)
    return Launch("agent --local --agent main MODE --message PROMPT")


@client("npm", "cline", "3.0.76", "@cline/cli-*/bin/cline")
def _cline_3(home, url):
    settings = {"provider": "openai-compatible", "apiKey": KEY, "model": "m", "baseUrl": f"{url}/v1"}
    provider = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
    saved = {"version": 1, "lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": provider}}
    _merge(home / ".cline/data/settings/providers.json", saved)
    variables = {"CLINE_NO_AUTO_UPDATE": "1"}
    return Launch("MODE PROMPT", variables, "--act --auto-approve true", "--auto-approve false")


@client("npm", "@aaif/goose-binary-linux-x64", "1.52.0", "@aaif/goose-binary-*/bin/goose")
def _goose_1(home, url):
    variables = {"GOOSE_PROVIDER": "openai", "GOOSE_MODEL": "m", "OPENAI_HOST": url, "OPENAI_API_KEY": KEY}
    variables |= {"GOOSE_DISABLE_KEYRING": "1", "GOOSE_TELEMETRY_OFF": "1"}
    return Launch("run MODE --text PROMPT", variables, again="--resume --session-id SESSION")


@client("npm", "@moonshot-ai/kimi-code", "2.1.0", ".bin/kimi")
def _kimi(home, url):
    provider = f'providers.mock = {{type = "openai", base_url = "{url}/v1", api_key = "{KEY}"}}'
    model = 'models.m = {provider = "mock", model = "m", max_context_size = 200000}'
    _prepend(home / ".kimi-code/config.toml", f'default_model = "m"\ntelemetry = false\n{provider}\n{model}')
    return Launch("MODE -p PROMPT", again="--session SESSION")


@client("npm", "@xai-official/grok", "1.0.41", ".bin/grok")
def _grok(home, url):
    _prepend(home / ".grok/config.toml", f'model.m = {{model = "m", base_url = "{url}/v1", api_key = "{KEY}"}}')
    variables = {"GROK_DISABLE_AUTOUPDATER": "1", "GROK_TELEMETRY_ENABLED": "0", "XAI_API_KEY": KEY}
    return Launch("-m m MODE -p PROMPT", variables, "--always-approve", "--permission-mode dontAsk", "--resume SESSION")


@client("npm", "@continuedev/cli", "1.5.47", ".bin/cn")
def _continue(home, url):
    model = {"name": "m", "provider": "openai", "model": "m", "apiBase": f"{url}/v1", "apiKey": KEY}
    _merge(home / ".continue/config.yaml", {"name": "mock", "version": "1", "schema": "v1", "models": [model]})
    variables = {"CONTINUE_CLI_ENABLE_TELEMETRY": "0", "CONTINUE_METRICS_ENABLED": "0"}
    return Launch("MODE -p PROMPT", variables, "--auto", None, "--resume")


@client("npm", "droid", "0.215.0", "@factory/cli-*/bin/droid")
def _droid(home, url):
    model = {"model": "m", "id": "custom:m", "baseUrl": f"{url}/v1", "apiKey": KEY}
    _merge(home / ".factory/settings.json", {"customModels": [model | {"provider": "generic-chat-completion-api"}]})
    variables = {"FACTORY_AIRGAP_ENABLED": "true", "FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"}
    return Launch("exec -m custom:m MODE PROMPT", variables, "--auto high", "")


@client("pypi", "hermes-agent", "0.19.0", "hermes")
def _hermes(home, url):
    model = {"provider": "custom", "default": "m", "base_url": f"{url}/v1", "api_key": KEY, "context_length": 200000}
    _prepend(home / ".hermes/config.yaml", f"model: {json.dumps(model)}\nplugins: {{enabled: [deja-recall]}}")
    return Launch("chat MODE -q PROMPT", {}, "--yolo", again="--resume SESSION")


@client("pypi", "mistral-vibe", "3.0.2", "vibe")
def _vibe(home, url):
    provider = f'providers = [{{name = "mock", api_base = "{url}/v1", api_key_env_var = "MOCK_KEY"}}]'
    model = 'active_model = "m"\nmodels = [{name = "m", provider = "mock", alias = "m"}]'
    _prepend(home / ".vibe/config.toml", f"enable_telemetry = false\nenable_update_checks = false\n{provider}\n{model}")
    return Launch("--trust MODE -p PROMPT", {"MOCK_KEY": KEY}, "--auto-approve", "--agent ask", "--resume SESSION")


@client("pypi", "mistral-vibe", "2.14.1", "vibe", is_old=True)
def _vibe_2(home, url):
    return replace(_vibe(home, url), allow="--agent auto-approve", refuse="--agent default")


@client("conda", "crush", "0.46.1", "crush")
def _crush(home, url):
    model = {"id": "m", "name": "m", "context_window": 200000, "default_max_tokens": 4096}
    provider = {"type": "openai-compat", "base_url": f"{url}/v1", "api_key": KEY, "models": [model]}
    _merge(home / ".config/crush/crush.json", {"providers": {"mock": provider}})
    variables = {"CRUSH_DISABLE_PROVIDER_AUTO_UPDATE": "1", "CRUSH_DISABLE_METRICS": "1"}
    return Launch("run --quiet MODE PROMPT", variables)


@client("pypi", "openhands", "1.16.0", "openhands")
def _openhands(home, url):
    variables = {"LLM_API_KEY": KEY, "LLM_BASE_URL": f"{url}/v1", "LLM_MODEL": "openai/m"}
    variables["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    return Launch("--headless --override-with-envs MODE --task PROMPT", variables, again="--resume SESSION")


@client("pypi", "gptme", "0.35.1", "gptme")
def _gptme(home, url):
    variables = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY}
    command = "--non-interactive --model local/m MODE PROMPT"
    return Launch(command, variables, again="--name SESSION")


@client("pypi", "aider-chat", "0.86.2", "aider")
def _aider(home, url):
    variables = {"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": f"{url}/v1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    flags = "--edit-format diff --no-check-update --no-analytics --map-tokens 0 --yes-always --no-auto-commits"
    return Launch(f"--model openai/gpt-4o {flags} ports.py MODE -m PROMPT", variables, again="--restore-chat-history")
