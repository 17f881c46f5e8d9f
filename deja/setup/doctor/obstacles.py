"""Settings of an agent's own that keep it from running hooks which are in place."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from deja.errors import DejaError
from deja.setup import files
from deja.setup.jsontext import JsonText
from deja.setup.profiles import Profile
from deja.setup.registrations import Hooks, Part
from deja.setup.wiring import body

PLUGIN = "deja-recall"
_YAML_PLUGINS = re.compile(r"""^["']?plugins["']?:(.*(?:\n(?:[ \t#}].*|\r?$))*)""", re.MULTILINE)
_YAML_WORD = re.compile(r"""#.*|([\w/.][\w/.-]*)["']?(:?)""")
_JSON5_WORD = re.compile(r""""(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/|'((?:\\.|[^'\\])*)'|([\w$]+)(?=\s*:)""", re.DOTALL)


class Obstacle(NamedTuple):
    detail: str
    remedy: str


def find(profile: Profile, hooks: Part) -> Obstacle | None:
    check = {"codex": _codex, "hermes": _hermes, "openclaw": _openclaw}.get(profile.agent.name, _switched_off)
    try:
        return check(profile, hooks)
    except (DejaError, OSError):  # what cannot be read here may still be good to the agent
        return None


def _switched_off(profile: Profile, hooks: Part) -> Obstacle | None:
    if hooks.path.name != "settings.json":
        return None
    settings = JsonText(_text(hooks.path), comments=True)
    for keys, off in ((("disableAllHooks",), True), (("hooksConfig", "enabled"), False)):
        if settings.get(keys) is off:
            name = ".".join(keys)
            return Obstacle(f"{name} turns every hook off", f"Remove {name} from {files.short(hooks.path)}.")
    return None


def _codex(profile: Profile, hooks: Part) -> Obstacle | None:
    ours = Hooks.find(JsonText(_text(hooks.path)))
    _, _, group, _, position = next(keys for keys in ours if keys[1] == "UserPromptSubmit")
    trust = f"/hooks.json:user_prompt_submit:{group}:{position}"  # how config.toml names a trusted hook
    if trust in _text(profile.folder / "config.toml"):
        return None
    return Obstacle("not yet trusted in Codex, so they do not run", profile.agent.advice)


def _hermes(profile: Profile, hooks: Part) -> Obstacle | None:
    """In either style of YAML, a list's item belongs to the last key before it."""
    section = _YAML_PLUGINS.search(_text(profile.folder / "config.yaml"))
    key, lists = "", set()
    for word, colon in _YAML_WORD.findall(section[1] if section else ""):
        if colon:
            key = word
        elif word == PLUGIN:
            lists.add(key)
    if "enabled" in lists and "disabled" not in lists:
        return None
    return Obstacle("not enabled in Hermes, so they do not run", profile.agent.advice)


def _openclaw(profile: Profile, hooks: Part) -> Obstacle | None:
    path = Path(os.path.expanduser(os.environ.get("OPENCLAW_CONFIG_PATH") or profile.folder / "openclaw.json"))
    text = _text(path)
    settings, entry = _json5(text or "{}"), ("plugins", "entries", PLUGIN)
    allowed, denied = (settings.get(("plugins", name)) for name in ("allow", "deny"))
    for name, blocks in (
        ("plugins.enabled", settings.get(("plugins", "enabled")) is False),
        (".".join((*entry, "enabled")), settings.get((*entry, "enabled")) is False),
        ("plugins.allow", isinstance(allowed, list) and allowed and PLUGIN not in allowed),
        ("plugins.deny", isinstance(denied, list) and PLUGIN in denied),
    ):
        if blocks:
            return Obstacle(f"{name} keeps {PLUGIN} from loading", f"Change {name} in {files.short(path)}.")
    if settings.get((*entry, "hooks", "allowConversationAccess")) is True or "$include" in text:
        return None  # another file may hold the grant
    return Obstacle("not yet allowed to see prompts in OpenClaw", profile.agent.advice)


def _json5(text: str) -> JsonText:
    """As far as settings use it: bare keys, single quotes, comments and trailing commas."""
    quoted = _JSON5_WORD.sub(lambda word: json.dumps(word[word.lastindex]) if word.lastindex else word[0], text)
    return JsonText(quoted, comments=True, trailing_commas=True)


def _text(path: Path) -> str:
    return body(files.read(path))
